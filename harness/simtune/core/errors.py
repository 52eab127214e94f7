"""The errors a user can meet. Each prints as a message, never as a traceback."""

import re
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


def printable(text: str) -> str:
    """For a terminal, which would obey the control codes in a name or a simulator's message."""
    plain = re.sub(r"\x1b\[[\d;]*m|\r(?=\n)", "", text)  # colours and Windows line ends
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda code: ascii(code[0])[1:-1], plain)
