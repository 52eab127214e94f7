"""Keeps logs short while other processes are appending to them."""

import contextlib
import os
import re
from pathlib import Path

import psutil

from simtune.files.results_folder import LOGS

LONGEST_LOG = 4 * 2**20  # bytes
KEPT_BYTES = 2**20
KEPT_WORKER_LOGS = 60  # Ray's own files about workers that have ended


def take_tail(log: Path, size: int) -> bytes:
    """Empty the log in place, so that its writers carry on, and return its last `size` bytes."""
    with log.open("r+b") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - size))
        tail = stream.read(size)
        stream.truncate(0)
    return tail


def trim_logs(folder: Path) -> None:
    """Move the end of each of simtune's long `x.log` to `x.old.log`, and drop the rest."""
    own = (log for pattern in LOGS for log in folder.glob(pattern))
    for log in (log for log in own if re.fullmatch(r"[a-z]+(-\d+)?", log.stem)):
        with contextlib.suppress(OSError):
            if log.stat().st_size > LONGEST_LOG:
                log.with_suffix(".old.log").write_bytes(take_tail(log, KEPT_BYTES))


def prune_worker_logs(folder: Path) -> None:
    """Delete all but the newest of Ray's logs about workers that have ended.

    Ray rotates its logs, but keeps those of every worker that there has ever been.
    """
    with contextlib.suppress(OSError):
        ended = [
            file
            for file in folder.rglob("*")
            if (pid := re.search(r"worker.*[-_](\d+)\.", file.name, re.IGNORECASE))
            and not psutil.pid_exists(int(pid[1]))
        ]
        for file in sorted(ended, key=lambda file: -file.stat().st_mtime)[KEPT_WORKER_LOGS:]:
            file.unlink()
