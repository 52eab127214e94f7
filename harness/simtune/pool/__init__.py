"""Keeps workers alive on their seats and feeds them tasks, with or without Ray."""
