"""The results folder: study.sqlite, and the files derived from it."""
