"""Writes simtune's own warnings to a job's logs/simtune.log."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path


class _LogFile(logging.Handler):
    """Appends records to a file. On a full disk it loses a line rather than stop the job."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self.file = file.absolute()

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError), self.file.open("a", encoding="utf-8") as stream:
            print(self.format(record), file=stream)


@contextlib.contextmanager
def logging_to(file: Path) -> Iterator[None]:
    """Append simtune's log messages to the file, within the block."""
    file.parent.mkdir(exist_ok=True)
    handler = _LogFile(file)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logging.getLogger("simtune").addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger("simtune").removeHandler(handler)
        handler.close()
