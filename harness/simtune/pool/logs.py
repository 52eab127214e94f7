"""Keeps logs short while other processes are appending to them."""

import contextlib
import os
from pathlib import Path

LONGEST_LOG = 4 * 2**20  # bytes
KEPT_BYTES = 2**20


def take_tail(log: Path, size: int) -> bytes:
    """Empty the log in place, so that its writers carry on, and return its last `size` bytes."""
    with log.open("r+b") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - size))
        tail = stream.read(size)
        stream.truncate(0)
    return tail


def trim_logs(folder: Path) -> None:
    """Move the end of each long `x.log` to `x.old.log`, and drop the rest."""
    for log in folder.glob("*.log"):
        with contextlib.suppress(OSError):
            if log.stat().st_size > LONGEST_LOG:
                log.with_suffix(".old.log").write_bytes(take_tail(log, KEPT_BYTES))
