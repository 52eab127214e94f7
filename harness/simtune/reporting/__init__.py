"""Pages and charts for the HTML reports. Each job builds its own page from these."""
