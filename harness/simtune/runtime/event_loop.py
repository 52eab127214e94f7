"""The job's event loop: it keeps a pool at work, and winds it down after Ctrl-C."""

import contextlib
import logging
import time
from collections.abc import Iterator
from pathlib import Path

from simtune.core.records import Attempt
from simtune.pool.pool import Pool
from simtune.runtime.activity import remove_activity, write_activity
from simtune.runtime.interrupts import Interrupts
from simtune.runtime.progress import ProgressDisplay

log = logging.getLogger(__name__)

PUBLISH_SECONDS = 0.5


class EventLoop:
    """Collects a pool's results, while it heeds Ctrl-C and keeps `simtune status` informed."""

    def __init__(self, folder: Path, progress: ProgressDisplay) -> None:
        self.folder, self.progress, self.interrupts = folder, progress, Interrupts()
        self._published_at = -PUBLISH_SECONDS

    def drain(self, pool: Pool) -> Iterator[list[Attempt]]:
        """Yield the attempts that have ended, maybe none, until no task is pending."""
        while pool.pending:
            if self.interrupts.requested:
                _wind_down(pool)
            attempts = pool.collect(PUBLISH_SECONDS)
            self.dispatch(pool)  # seats work on while these are stored; receipts cover the gap
            yield attempts
            self.publish(pool)

    def dispatch(self, pool: Pool) -> None:
        """Give idle seats their next tasks, unless the user has asked to stop."""
        if not self.interrupts.requested:
            pool.dispatch()

    def publish(self, pool: Pool | None = None) -> None:
        """Tell `simtune status` what the seats are doing, at most twice a second."""
        if time.monotonic() >= self._published_at + PUBLISH_SECONDS:
            self._published_at = time.monotonic()
            write_activity(self.folder, self.progress.ends_at, pool.seats if pool else [])


@contextlib.contextmanager
def open_event_loop(folder: Path, *, visible: bool) -> Iterator[EventLoop]:
    """Take over Ctrl-C and the terminal for a job in this folder."""
    loop = EventLoop(folder, ProgressDisplay(visible=visible))
    remove_activity(folder)
    try:
        with loop.interrupts.handled(), loop.progress.shown():
            yield loop
    finally:
        remove_activity(folder)


def _wind_down(pool: Pool) -> None:
    """Begin no more tasks, and raise `KeyboardInterrupt` once those in flight have ended."""
    if not pool.paused and pool.in_flight:
        log.warning(
            "Stopping once the %d in flight (id %s) are stored. "
            "Press Ctrl-C again to stop now and repeat them on resume.",
            len(pool.in_flight),
            ", ".join(str(task.key) for task in pool.in_flight),
        )
    pool.paused = True
    if not pool.in_flight:
        raise KeyboardInterrupt
