"""Measures what one seat uses of this machine."""

import contextlib
import time
from pathlib import Path

import psutil

from simtune.pool.scratch import PREFIX

SAMPLE_SECONDS = 1.0


class Footprint:
    """The peak memory and disk space of one seat.

    A seat's processes are those that write to its log, since engines are nobody's children.
    """

    def __init__(self, log: Path) -> None:
        self.log = str(log.resolve())
        self.memory = self.disk = 0  # bytes, at the peak
        self.sampled_at = -SAMPLE_SECONDS

    def sample(self, *, now: bool = False) -> None:
        """Update the peaks, at most once in `SAMPLE_SECONDS` unless `now` is set."""
        if not now and time.monotonic() < self.sampled_at + SAMPLE_SECONDS:
            return
        self.sampled_at = time.monotonic()
        with contextlib.suppress(psutil.Error, OSError):  # things come and go while we look
            writers = [
                process
                for process in psutil.process_iter(["open_files"])
                if any(file.path == self.log for file in process.info["open_files"] or [])
            ]
            family = {
                member
                for writer in writers
                for member in [writer, *writer.children(recursive=True)]
            }
            self.memory = max(self.memory, sum(member.memory_info().rss for member in family))
            folders = {Path(member.cwd()) for member in family if PREFIX in member.cwd()}
            files = {file for folder in folders for file in folder.rglob("*") if file.is_file()}
            self.disk = max(self.disk, sum(file.stat().st_size for file in files))
