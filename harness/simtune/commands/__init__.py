"""The commands that are not jobs: they prepare a job, or act on the folder of one."""
