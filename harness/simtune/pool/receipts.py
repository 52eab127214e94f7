"""A worker's own record of a result, which outlives a driver that dies before storing it."""

import contextlib
import json
from pathlib import Path
from typing import Any

RESULT_BYTES = 8192


def reserve_receipt(path: Path, task: Any) -> None:
    """Take the disk space for a receipt, so that a full disk cannot lose the coming result."""
    with contextlib.suppress(FileNotFoundError):  # someone has tidied logs/ away
        path.write_bytes(b" " * (len(json.dumps(task)) + RESULT_BYTES))


def write_receipt(path: Path, task: Any, value: Any, seconds: float) -> None:
    """Write a task's result into the space that was taken for it."""
    with contextlib.suppress(OSError):  # the reply is then the only copy
        path.touch()
        with path.open("r+b") as reserved:
            reserved.write(json.dumps([task, value, seconds]).encode("ascii"))
            reserved.truncate()


def read_receipt(path: Path, task: Any) -> tuple[Any, float] | None:
    """Return the result and its seconds, if the receipt is whole and is for this very task."""
    try:
        finished_task, value, seconds = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return (value, seconds) if finished_task == task else None


def receipts_of(folder: Path) -> Path:
    """Name the folder of receipts within a results folder."""
    return folder / "logs" / "receipts"
