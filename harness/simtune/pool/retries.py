"""Whether a task that ended without a result gets another try."""

from dataclasses import dataclass
from typing import Any

FREE_EVICTIONS = 5  # beyond these, the task itself is probably what exhausts the machine


@dataclass
class Task:
    key: int
    content: Any
    crashes: int = 0
    evictions: int = 0
    has_timed_out: bool = False


class Retries:
    def __init__(self, allowed: int) -> None:
        self.allowed = allowed
        self.hangs_ahead = 0  # timeouts that a second try cured, less those that came again

    def after_crash(self, task: Task, *, evicted: bool) -> bool:
        if evicted and task.evictions < FREE_EVICTIONS:
            task.evictions += 1
        else:
            task.crashes += 1
        return task.crashes <= self.allowed

    def after_timeout(self, task: Task) -> bool:
        """A hung engine looks just like a candidate that is too slow, until it is tried again.

        That costs a whole time limit, so it is given up on a model where it mostly fails.
        """
        if task.has_timed_out:
            self.hangs_ahead -= 1
            return False
        task.has_timed_out = True
        return self.allowed > 0 and self.hangs_ahead >= 0

    def after_result(self, task: Task) -> None:
        self.hangs_ahead += task.has_timed_out
