"""The HTML report of each kind of job, drawn from its store alone."""
