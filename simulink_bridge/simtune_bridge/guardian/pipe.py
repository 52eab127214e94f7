"""A named pipe that never blocks for long, whether or not anyone is at the other end."""

import os
import selectors
from pathlib import Path


class NamedPipe:
    """The other end opens it by name for each message, so `fclose all` there cannot break it."""

    def __init__(self, path: Path) -> None:
        os.mkfifo(path, 0o600)
        self.path = path
        self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_NONBLOCK), "r+b", buffering=0)

    def write(self, data: bytes, timeout: float) -> bytes:
        """Write what fits, and return the rest."""
        if not self._ready(selectors.EVENT_WRITE, timeout):
            return data
        return data[self._file.write(data) or 0 :]

    def read(self, timeout: float) -> bytes:
        """Return what has arrived, which may be nothing."""
        if not self._ready(selectors.EVENT_READ, timeout):
            return b""
        return self._file.read(1 << 16) or b""

    def close(self) -> None:
        self._file.close()

    def _ready(self, event: int, timeout: float) -> bool:
        with selectors.DefaultSelector() as selector:
            selector.register(self._file, event)
            return bool(selector.select(timeout))
