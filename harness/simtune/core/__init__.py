"""Errors, wording, and the small records that every layer shares."""
