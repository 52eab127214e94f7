"""Shows a job's progress and its warnings on the terminal."""

import contextlib
import logging
import time
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from simtune.core.errors import printable
from simtune.core.wording import duration

LINE_SECONDS = 5.0  # between progress lines, where there is no terminal to redraw


class ProgressDisplay:
    """Draws a bar on a terminal, and prints a line now and then anywhere else."""

    def __init__(self, *, visible: bool) -> None:
        self.ends_at: float | None = None  # the latest estimate, in seconds since 1970
        self._console = Console(stderr=True, quiet=not visible, markup=False, highlight=False)
        self._redraws = self._console.is_terminal or self._console.is_jupyter
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[note]}", markup=False),
            console=self._console,
            disable=not self._redraws,
            refresh_per_second=2,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._row = self._bar.add_task("starting", total=None, note="")
        self._printed_at = -LINE_SECONDS

    def show(self, unit: str, done: int, total: int, note: str, seconds_left: float | None) -> None:
        """Show how far the job has come."""
        self.ends_at = None if seconds_left is None else time.time() + seconds_left
        if seconds_left and done < total:
            note += f", {duration(seconds_left)} left"
        self._bar.update(self._row, description=unit, completed=done, total=total, note=note)
        is_due = done == total or time.monotonic() > self._printed_at + LINE_SECONDS
        if is_due and not self._redraws:
            self._printed_at = time.monotonic()
            self.say(f"{unit} {done}/{total}: {note}")

    def say(self, text: str) -> None:
        """Print a line above the bar."""
        with contextlib.suppress(OSError):  # the terminal may be gone
            self._console.print(printable(text), soft_wrap=True)

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        """Draw the bar, and print simtune's warnings above it."""
        logger, warnings = logging.getLogger("simtune"), _Warnings(self)
        logger.addHandler(warnings)
        try:
            if self._redraws:
                self._bar.start()
            yield
        finally:
            logger.removeHandler(warnings)
            if self._redraws:
                with contextlib.suppress(OSError):  # the terminal may be gone
                    self._bar.stop()


class _Warnings(logging.Handler):
    def __init__(self, display: ProgressDisplay) -> None:
        super().__init__()
        self.display = display

    def emit(self, record: logging.LogRecord) -> None:
        self.display.say(record.getMessage())
