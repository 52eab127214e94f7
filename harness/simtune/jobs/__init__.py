"""The jobs behind the commands, and what they share: folder, resume and progress."""
