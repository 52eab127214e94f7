"""The commands that are no jobs: they prepare one, or act on the folder of any."""
