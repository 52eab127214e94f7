"""The interface between the pool and the processes in which its workers live."""

from pathlib import Path
from typing import Any, Protocol

from simtune.pool.worker import Reply, Worker


class Backend(Protocol):
    """Makes calls to workers. Each has at most one call under way, so its id names the reply."""

    def start(self, worker_id: int, worker: Worker, log: Path) -> None:
        """Give the worker a process whose output goes to `log`, and start it."""

    def run(self, worker_id: int, task: Any, receipt: Path | None) -> None:
        """Hand a started worker a task."""

    def close(self, worker_id: int) -> None:
        """Ask the worker to release what it holds."""

    def kill(self, worker_id: int) -> None:
        """End the worker, whatever it is doing. No reply follows."""

    def replies(self, timeout: float) -> list[tuple[int, Reply]]:
        """Wait up to `timeout` seconds for a reply, and return all that have come."""

    def shutdown(self) -> None:
        """End every worker."""
