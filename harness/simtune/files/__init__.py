"""Reads tables, freezes models and writes result files. Nothing here knows a study."""
