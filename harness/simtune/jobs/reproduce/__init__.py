"""`simtune reproduce`: repeat a publication's experiments."""
