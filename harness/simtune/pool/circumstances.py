"""Reads from a failure whether it speaks of the licence or the machine, and not the candidate."""

import errno
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from simtune.core.failures import SimulationFailed, SimulatorLost

FULL_DISK = 2**16  # free bytes
NO_SPACE = os.strerror(errno.ENOSPC)


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, phrases)), re.IGNORECASE)


SHORTAGES = {
    "A disk is full": _any_of(
        NO_SPACE,
        os.strerror(errno.EDQUOT),
        "ENOSPC",
        "disk full",
        "disk is full",
        "not enough space on the disk",
        "not enough disk space",
        "insufficient disk space",
    ),
    "Memory is short": _any_of(
        os.strerror(errno.ENOMEM), "MemoryError", "out of memory", "std::bad_alloc"
    ),
    "The machine is out of open files": _any_of(os.strerror(errno.EMFILE)),
    "A drive does not answer": _any_of(os.strerror(errno.ESTALE), os.strerror(errno.EIO)),
}


def full_text(error: BaseException) -> str:
    """Return all that an error says, with its notes, its cause and a failed program's output."""
    message, notes = f"{type(error).__name__}: {error}", getattr(error, "__notes__", [])
    # A command's note is its output. The message has only the end of that, out of its context.
    is_command = notes and isinstance(error, SimulationFailed | SimulatorLost)
    parts: list[object] = [*notes] if is_command else [message, *notes]
    for each in (error, error.__cause__):
        if isinstance(each, subprocess.CalledProcessError):
            parts += [each.stdout, each.stderr]
    parts.append(error.__cause__)
    return "\n".join(
        part.decode(errors="replace") if isinstance(part, bytes) else str(part)
        for part in parts
        if part
    )


def shortage_in(text: str, folders: Iterable[Path]) -> str | None:
    """Name what the machine lacks, going by a failure's text and the room in these folders."""
    if any(map(is_full, folders)):
        text = NO_SPACE
    return next((name for name, words in SHORTAGES.items() if words.search(text)), None)


def is_full(folder: Path) -> bool:
    """Say whether the disk that holds this folder has next to no room left."""
    return folder.exists() and shutil.disk_usage(folder).free < FULL_DISK
