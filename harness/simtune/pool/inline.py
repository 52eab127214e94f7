"""The backend without Ray: calls run in this process, one at a time, for debugging."""

import contextlib
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from simtune.pool.worker import Reply, Responder, Worker
from simtune.simulators.base import SimulationTimeout


class InlineBackend:
    def __init__(self, time_limit: float | None) -> None:
        self.time_limit = time_limit
        self.responders: dict[int, Responder] = {}
        self.calls: deque[tuple[int, Callable[[], Reply]]] = deque()

    def start(self, worker_id: int, worker: Worker, log: Path) -> None:
        self.responders[worker_id] = Responder(worker)
        self.calls.append((worker_id, self.responders[worker_id].start))

    def run(self, worker_id: int, task: Any, receipt: Path | None) -> None:
        def call() -> Reply:
            with _alarm(self.time_limit):
                return self.responders[worker_id].run(task, receipt)

        self.calls.append((worker_id, call))

    def close(self, worker_id: int) -> None:
        self.calls.append((worker_id, self.responders.pop(worker_id).close))

    def kill(self, worker_id: int) -> None:
        self.calls = deque(call for call in self.calls if call[0] != worker_id)
        if responder := self.responders.pop(worker_id, None):
            responder.close()  # this process lives on, so nothing else would release its engine

    def replies(self, timeout: float) -> list[tuple[int, Reply]]:
        if not self.calls:
            time.sleep(timeout)
            return []
        worker_id, call = self.calls.popleft()
        return [(worker_id, call())]

    def shutdown(self) -> None:
        for worker_id in list(self.responders):
            self.kill(worker_id)


@contextlib.contextmanager
def _alarm(seconds: float | None) -> Iterator[None]:
    """Interrupt Python code after `seconds`. Only the main thread on POSIX can be interrupted."""
    can_interrupt = threading.current_thread() is threading.main_thread()
    if seconds is None or not can_interrupt or not hasattr(signal, "setitimer"):
        yield
        return

    def interrupt(*_: object) -> None:
        raise SimulationTimeout(f"no result after {seconds:g} s")

    their_handler = signal.signal(signal.SIGALRM, interrupt)
    their_timer = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *their_timer)
        signal.signal(signal.SIGALRM, their_handler)
