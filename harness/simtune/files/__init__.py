"""Reads and copies the files that users bring. Nothing here knows a study."""
