"""The backend without Ray: calls run in this process, one at a time, for debugging."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from simtune.pool.worker import Reply, Responder, Worker
from simtune.simulators.base import SimulationTimeout
from simtune_bridge import system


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


def _alarm(seconds: float | None) -> contextlib.AbstractContextManager[None]:
    """Interrupt Python code after `seconds`. Only the main thread can be interrupted."""
    if seconds is None or threading.current_thread() is not threading.main_thread():
        return contextlib.nullcontext()

    def interrupt() -> None:
        raise SimulationTimeout(f"no result after {seconds:g} s")

    return system.alarm(seconds, interrupt)
