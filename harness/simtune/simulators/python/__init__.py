"""The kind `python`: a user's Python function."""
