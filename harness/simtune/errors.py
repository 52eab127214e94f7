"""The errors a user can meet. Each prints as a message, never as a traceback."""

from collections.abc import Sequence

MAX_FAULTS_SHOWN = 40


class SimtuneError(Exception):
    """Base of every error that simtune raises on purpose."""


class StudyError(SimtuneError, ValueError):
    """The study, the call or the results folder is wrong. The command exits with 2."""


class JobError(SimtuneError):
    """The job could not go on. Its folder resumes once the cause is fixed. Exits with 1."""


def list_faults(faults: Sequence[str]) -> str:
    """One message for many faults, a line each."""
    more = len(faults) - MAX_FAULTS_SHOWN
    return "\n".join(
        [*faults[:MAX_FAULTS_SHOWN], *([f"... and {more:,} more"] if more > 0 else [])]
    )
