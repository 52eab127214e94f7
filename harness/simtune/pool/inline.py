"""The backend without Ray: calls run in this process, one at a time, for debugging."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from simtune.core.failures import SimulationTimeout
from simtune.pool.worker import Reply, Responder, Worker
from simtune_bridge.processes import system


class InlineBackend:
    """A `Backend` that queues its calls, and makes one each time it is asked for replies."""

    def __init__(self, time_limit: float | None) -> None:
        self.time_limit = time_limit
        self.responders: dict[int, Responder] = {}
        self.calls: deque[tuple[int, Callable[[], Reply]]] = deque()

    def start(self, worker_id: int, worker: Worker, log: Path) -> None:
        self.responders[worker_id] = Responder(worker)
        self.calls.append((worker_id, self.responders[worker_id].start))

    def run(self, worker_id: int, task: Any, receipt: Path | None) -> None:
        self.calls.append((worker_id, lambda: self._run(worker_id, task, receipt)))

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

    def _run(self, worker_id: int, task: Any, receipt: Path | None) -> Reply:
        """Run a task, and interrupt its Python code at the limit if this is the main thread."""
        seconds, responder = self.time_limit, self.responders[worker_id]
        if seconds is None or threading.current_thread() is not threading.main_thread():
            return responder.run(task, receipt)
        message, is_late = f"no result after {seconds:g} s", False

        def interrupt() -> None:
            nonlocal is_late
            is_late = True
            raise SimulationTimeout(message)

        with contextlib.suppress(SimulationTimeout), system.alarm(seconds, interrupt):
            reply = responder.run(task, receipt)
        if not is_late:
            return reply
        if receipt:  # the model may have caught the interruption, and returned a fallback
            receipt.unlink(missing_ok=True)
        return Reply("timeout", message=message)
