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
    """Join faults into one message, a line each, and only count those that are too many to show."""
    lines = list(faults[:MAX_FAULTS_SHOWN])
    if len(faults) > MAX_FAULTS_SHOWN:
        lines.append(f"... and {len(faults) - MAX_FAULTS_SHOWN:,} more")
    return "\n".join(lines)


def printable(text: str) -> str:
    """Remove colours and escape other control codes, which a terminal would obey."""
    plain = re.sub(r"\x1b\[[\d;]*m|\r(?=\n)", "", text)  # colours and Windows line ends
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda code: ascii(code[0])[1:-1], plain)
