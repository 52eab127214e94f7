"""Searches for good CMA-ES settings. Each one asks for runs and is sent what they reached."""
