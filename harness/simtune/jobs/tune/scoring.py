"""Answers an experiment's requests: from the store where it can, or else from the executor."""

import hashlib
import json
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from simtune.jobs.tune.executor import TaskExecutor
from simtune.jobs.tune.tasks import SharedRunSettings, TuningTask, join, split
from simtune.store.store import Store
from simtune_optimizer.arrays import Floats
from simtune_optimizer.tuning.runs import Experiment, RunRequest, RunsByBudget

T = TypeVar("T")

COMMIT_SECONDS = 1.0  # the most work that a kill can lose; a commit per task would cost more
STORED_TYPE = "<f8"


class Scorer:
    """Supplies the runs that an experiment requests, and stores them for a resume.

    A result is stored under its task's content, so a replay can never be given another's.
    """

    def __init__(
        self,
        store: Store,
        executor: TaskExecutor,
        on_commit: Callable[[], None] = lambda: None,
    ) -> None:
        self.store = store
        self.executor = executor
        self.on_commit = on_commit
        self.unsaved: dict[str, bytes] = {}
        self.committed_at = time.monotonic()

    def carry_out(self, experiment: Experiment[T], bench: SharedRunSettings) -> T:
        """Answer an experiment's requests until it ends, and return its result."""
        try:
            requests = next(experiment)
            while True:
                requests = experiment.send(self._answer(requests, bench))
        except StopIteration as end:
            result: T = end.value
            return result
        finally:
            self._commit()

    def _answer(self, requests: list[RunRequest], bench: SharedRunSettings) -> list[RunsByBudget]:
        parts = [{_key(task): task for task in split(request, bench)} for request in requests]
        tasks = {key: task for part in parts for key, task in part.items()}
        with self.store.transaction():
            found = {key: stored for key in tasks if (stored := self._look_up(key))}
        missing = [key for key in tasks if key not in found]
        # The longest go first, so that no worker is left with one at the end.
        missing.sort(key=lambda key: -_size(tasks[key]))
        for position, result in self.executor([tasks[key] for key in missing]):
            key = missing[position]
            found[key] = self.unsaved[key] = np.array(result, STORED_TYPE).tobytes()
            if time.monotonic() > self.committed_at + COMMIT_SECONDS:
                self._commit()
        return [
            join(request, bench, [_decode(found[key], task) for key, task in part.items()])
            for request, part in zip(requests, parts, strict=True)
        ]

    def _look_up(self, key: str) -> bytes | None:
        return self.store.tuning.task_result(key) or self.unsaved.get(key)

    def _commit(self) -> None:
        with self.store.transaction():
            for key, result in self.unsaved.items():
                self.store.tuning.add_task_result(key, result)
            self.on_commit()
        self.unsaved.clear()
        self.committed_at = time.monotonic()


def _key(task: TuningTask) -> str:
    return hashlib.blake2s(json.dumps(task).encode(), digest_size=16).hexdigest()


def _size(task: TuningTask) -> int:
    return task["budgets"][-1] * len(task["instances"])


def _decode(stored: bytes, task: TuningTask) -> Floats:
    return np.frombuffer(stored, STORED_TYPE).reshape(-1, len(task["instances"]))
