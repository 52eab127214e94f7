"""How a tuner gets its runs: it is a generator that yields requests, and is sent their results.

Such a generator is an `Experiment`. It does nothing else, and all of its own choices are seeded. So
sending it the same results again replays it, which is how a job resumes, and it never knows who did
the runs or in what order.
"""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self, TypeVar

import numpy as np

from simtune_optimizer.arrays import Floats
from simtune_optimizer.config import CMAConfig

T = TypeVar("T")


@dataclass(frozen=True)
class Sample:
    """The runs to do on each reference function. Run k is on instance k modulo their number.

    A run's number and instance fix its seed, so all configurations meet the same random numbers.
    """

    instances: tuple[int, ...]
    numbers: tuple[int, ...]

    @classmethod
    def of(cls, instances: Iterable[int], runs_each: int) -> Self:
        """Return the sample with `runs_each` runs on each of these instances."""
        listed = tuple(instances)
        return cls(listed, tuple(range(len(listed) * runs_each)))

    def __len__(self) -> int:
        return len(self.numbers)

    def part(self, start: int, stop: int) -> Self:
        """Return the runs from position `start` up to `stop`."""
        return replace(self, numbers=self.numbers[start:stop])

    def following(self, size: int) -> Self:
        """Return the next `size` runs on the same instances."""
        start = max(self.numbers) + 1
        return replace(self, numbers=tuple(range(start, start + size)))

    def rotated(self, start: int) -> Self:
        """Return the same runs, starting at position `start` and wrapping round."""
        return replace(self, numbers=self.numbers[start:] + self.numbers[:start])

    def balanced(self, size: float) -> int:
        """Return a number of runs near `size` that gives each instance it reaches equally many."""
        count = len(self.instances)
        whole = round(size / count) * count if size > count else max(1, round(size))
        return min(whole, len(self))


@dataclass(frozen=True)
class Runs:
    """The results of a sample's runs within one budget. The arrays are (functions, runs)."""

    delta_f: Floats  # the best value's distance to the optimum
    spent: Floats  # evaluations, up to the target where there is one
    instances: int  # how many the runs cycle through

    def __len__(self) -> int:
        return len(self.delta_f[0])

    def __add__(self, more: "Runs") -> "Runs":
        delta_f = np.hstack([self.delta_f, more.delta_f])
        return Runs(delta_f, np.hstack([self.spent, more.spent]), self.instances)

    def pick(self, positions: Iterable[int]) -> "Runs":
        """Return the results at these positions."""
        listed = list(positions)
        return Runs(self.delta_f[:, listed], self.spent[:, listed], self.instances)


@dataclass(frozen=True)
class RunRequest:
    """Asks for a sample's runs up to the last of `budgets`, and their results at each budget."""

    config: CMAConfig
    budgets: tuple[int, ...]
    sample: Sample


RunsByBudget = dict[int, Runs]
Experiment = Generator[list[RunRequest], list[RunsByBudget], T]  # T is what it returns


def together(experiments: Iterable[Experiment[T]]) -> Experiment[list[T]]:
    """Combine independent experiments into one, so that many workers have work at once."""
    running = dict(enumerate(experiments))
    results: dict[int, T] = {}
    replies: dict[int, list[RunsByBudget]] = {}
    while running:
        asked: dict[int, list[RunRequest]] = {}
        for index, experiment in list(running.items()):
            try:
                asked[index] = (
                    experiment.send(replies[index]) if index in replies else next(experiment)
                )
            except StopIteration as end:
                results[index] = end.value
                del running[index]
        if asked:
            results_in_order = yield [request for some in asked.values() for request in some]
            unread = iter(results_in_order)
            replies = {index: list(islice(unread, len(some))) for index, some in asked.items()}
    return [results[index] for index in sorted(results)]
