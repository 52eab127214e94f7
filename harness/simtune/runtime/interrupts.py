"""Ctrl-C asks a job to wind down, and a second one or a termination signal stops it at once."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator

ECHO_SECONDS = 0.2  # a launcher such as uv may pass on a signal that we also got directly


class Interrupts:
    """Remembers whether the user has asked the job to stop."""

    def __init__(self) -> None:
        self.first_at: float | None = None

    @property
    def requested(self) -> bool:
        return self.first_at is not None

    @contextlib.contextmanager
    def handled(self) -> Iterator[None]:
        """Handle Ctrl-C and the termination signals within the block.

        A signal that is ignored or handled already is left alone, so that `nohup` holds.
        """
        handlers = {"SIGINT": self._ctrl_c, "SIGTERM": self._terminate, "SIGHUP": self._hang_up}
        defaults = (signal.SIG_DFL, signal.default_int_handler)
        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for name, handler in handlers.items():
                    number = getattr(signal, name, None)
                    if number and signal.getsignal(number) in defaults:
                        previous = signal.signal(number, handler)
                        stack.callback(signal.signal, number, previous)
            yield

    def _ctrl_c(self, *_: object) -> None:
        if self.first_at is None:
            self.first_at = time.monotonic()
        elif time.monotonic() - self.first_at > ECHO_SECONDS:
            raise KeyboardInterrupt

    def _terminate(self, *_: object) -> None:
        raise KeyboardInterrupt

    def _hang_up(self, *_: object) -> None:
        """Stop at once, and discard output to a closed terminal, where writing would fail."""
        for stream in (1, 2):
            try:
                os.write(stream, b"")
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        raise KeyboardInterrupt
