"""Shows a running job: a progress bar here, and a small file for `simtune status` elsewhere."""

import contextlib
import json
import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from simtune.errors import printable
from simtune.jobs.interrupts import Interrupts
from simtune.jobs.wording import duration
from simtune.pool.pool import Attempt, Pool

log = logging.getLogger(__name__)

PUBLISH_SECONDS = 0.5
LINE_SECONDS = 5.0  # between progress lines, where there is no terminal to redraw


def activity_file(folder: Path) -> Path:
    return folder / "logs" / "activity.json"


class Monitor(logging.Handler):
    """Also prints simtune's warnings, above the bar."""

    def __init__(self, folder: Path, *, visible: bool) -> None:
        super().__init__()
        self.file = activity_file(folder)
        self.interrupts = Interrupts()
        self.console = Console(stderr=True, quiet=not visible, markup=False, highlight=False)
        self.redraws = self.console.is_terminal or self.console.is_jupyter
        self.bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[note]}", markup=False),
            console=self.console,
            disable=not self.redraws,
            refresh_per_second=2,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self.task = self.bar.add_task("starting", total=None, note="")
        self.ends_at: float | None = None
        self.published_at = self.printed_at = -LINE_SECONDS

    def emit(self, record: logging.LogRecord) -> None:
        self.say(record.getMessage())

    def show(self, unit: str, done: int, total: int, note: str, seconds_left: float | None) -> None:
        self.ends_at = None if seconds_left is None else time.time() + seconds_left
        if seconds_left and done < total:
            note += f", {duration(seconds_left)} left"
        self.bar.update(self.task, description=unit, completed=done, total=total, note=note)
        if not self.redraws and (
            done == total or time.monotonic() > self.printed_at + LINE_SECONDS
        ):
            self.printed_at = time.monotonic()
            self.say(f"{unit} {done}/{total}: {note}")

    def drain(self, pool: Pool) -> Iterator[list[Attempt]]:
        """Yield the attempts that have ended, maybe none, until no task is pending."""
        while pool.pending:
            if self.interrupts.requested:
                if not pool.paused and pool.in_flight:
                    keys = ", ".join(str(task.key) for task in pool.in_flight)
                    log.warning(
                        "Stopping once the %d in flight (id %s) are stored. "
                        "Press Ctrl-C again to stop now and repeat them on resume.",
                        len(pool.in_flight),
                        keys,
                    )
                pool.paused = True
                if not pool.in_flight:
                    raise KeyboardInterrupt
            attempts = pool.collect(PUBLISH_SECONDS)
            self.dispatch(pool)  # seats work on while these are stored; receipts cover the gap
            yield attempts
            self.publish(pool)

    def dispatch(self, pool: Pool) -> None:
        if not self.interrupts.requested:
            pool.dispatch()

    def publish(self, pool: Pool | None = None) -> None:
        if time.monotonic() < self.published_at + PUBLISH_SECONDS:
            return
        self.published_at = time.monotonic()
        seats: list[dict[str, Any]] = [
            {
                "seat": seat.number,
                "state": seat.phase,
                "id": seat.task and seat.task.key,
                "since": time.time() - (time.monotonic() - seat.since),
                "note": seat.note,
            }
            for seat in (pool.seats if pool else [])
        ]
        draft = self.file.with_suffix(".draft")
        with contextlib.suppress(OSError):  # only a view; the job goes on without it
            draft.write_text(json.dumps({"ends_at": self.ends_at, "seats": seats}), "ascii")
            draft.replace(self.file)

    def stop_bar(self) -> None:
        with contextlib.suppress(OSError):  # the terminal may be gone
            self.bar.stop()

    def say(self, text: str) -> None:
        with contextlib.suppress(OSError):  # the terminal may be gone
            self.console.print(printable(text), soft_wrap=True)


@contextlib.contextmanager
def open_monitor(folder: Path, *, visible: bool) -> Iterator[Monitor]:
    monitor = Monitor(folder, visible=visible)
    with contextlib.ExitStack() as stack:
        logging.getLogger("simtune").addHandler(monitor)
        stack.callback(logging.getLogger("simtune").removeHandler, monitor)
        monitor.file.unlink(missing_ok=True)
        stack.callback(monitor.file.unlink, missing_ok=True)
        stack.enter_context(monitor.interrupts.handled())
        if monitor.redraws:
            monitor.bar.start()
            stack.callback(monitor.stop_bar)
        yield monitor
