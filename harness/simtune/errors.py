"""The errors a user can meet. Each prints as a message, never as a traceback."""


class SimtuneError(Exception):
    """Base of every error that simtune raises on purpose."""


class StudyError(SimtuneError, ValueError):
    """The study, the call or the results folder is wrong. The command exits with 2."""


class JobError(SimtuneError):
    """The job could not go on. Its folder resumes once the cause is fixed. Exits with 1."""
