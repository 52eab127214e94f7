"""Reads and writes study.sqlite: all SQL, the typed records, and the migrations."""
