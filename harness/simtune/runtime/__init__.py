"""Opens a job in its folder, drives its pool, and shows its progress."""
