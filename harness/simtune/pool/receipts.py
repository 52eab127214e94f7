"""A worker's own note of a result, which outlives a driver that dies before storing it."""

import contextlib
import json
from pathlib import Path
from typing import Any

RESULT_BYTES = 8192


def reserve_receipt(path: Path, task: Any) -> None:
    """Take the room first, so that no simulation begins whose result a full disk would lose."""
    with contextlib.suppress(FileNotFoundError):  # someone has tidied logs/ away
        path.write_bytes(b" " * (len(json.dumps(task)) + RESULT_BYTES))


def write_receipt(path: Path, task: Any, value: Any, seconds: float) -> None:
    with contextlib.suppress(OSError):  # the reply is then the only copy
        path.touch()
        with path.open("r+b") as reserved:
            reserved.write(json.dumps([task, value, seconds]).encode("ascii"))
            reserved.truncate()


def read_receipt(path: Path, task: Any) -> tuple[Any, float] | None:
    """The result and its seconds, if this very task was finished and the note is whole."""
    try:
        noted_task, value, seconds = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return (value, seconds) if noted_task == task else None


def receipts_of(folder: Path) -> Path:
    return folder / "logs" / "receipts"
