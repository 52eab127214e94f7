"""Whether a task that ended without a result gets another try."""

from dataclasses import dataclass
from typing import Any

FREE_EVICTIONS = 5  # beyond these, the task itself is probably what exhausts the machine
NOTABLY_LONGER = 1.1  # a limit that has grown by less is not worth another try


@dataclass(eq=False)
class Task:
    """A piece of work for one worker, with the history of its failures."""

    key: int
    content: Any
    crashes: int = 0
    evictions: int = 0
    timeouts: int = 0
    refusals: int = 0  # of a licence, since the task was last set aside
    controls_passed: int = 0  # in a row, each after this task had been turned away
    runs_alone: bool = False  # so that no neighbour uses up the disk or the memory


class Retries:
    """Decides on another try, from the task's own history and so not from the order of arrival."""

    def __init__(self, allowed: int) -> None:
        self.allowed = allowed

    def after_crash(self, task: Task, *, evicted: bool) -> bool:
        """Count a crash or an eviction, and say whether the task gets another try."""
        if evicted and task.evictions < FREE_EVICTIONS:
            task.evictions += 1
            task.runs_alone |= task.evictions == FREE_EVICTIONS
        else:
            task.crashes += 1
        return task.crashes <= self.allowed

    def after_timeout(self, task: Task, *, growth: float = 1.0) -> bool:
        """Say whether a task that timed out gets another try.

        It gets a second, as a hung engine looks just like a candidate that is too slow, and one
        more whenever the limit has grown. `growth` is the limit now over the one that cut the task
        off.
        """
        return growth > NOTABLY_LONGER or (self.allowed > 0 and task.timeouts == 1)
