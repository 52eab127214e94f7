"""A worker's own note of a result, which outlives a driver that dies before storing it."""

import contextlib
import json
from pathlib import Path
from typing import Any


def write_receipt(path: Path, task: Any, value: Any, seconds: float) -> None:
    # A node without the shared disk cannot write one, and its reply is then the only copy.
    with contextlib.suppress(OSError):
        path.write_text(json.dumps([task, value, seconds]), encoding="ascii")


def read_receipt(path: Path, task: Any) -> tuple[Any, float] | None:
    """The result and its seconds, if this very task was finished and the note is whole."""
    try:
        noted_task, value, seconds = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return (value, seconds) if noted_task == task else None
