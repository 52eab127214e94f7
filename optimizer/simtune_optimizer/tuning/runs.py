"""How a search gets its runs: it yields a list of requests, and is sent their outcomes.

A search does nothing else, and all of its own choices are seeded. So sending it the same outcomes
again replays it, which is how a job resumes, and it never knows who did the runs or in what order.
"""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from simtune_optimizer.config import CMAConfig

T = TypeVar("T")
Array = NDArray[np.float64]


@dataclass(frozen=True)
class Sample:
    """Runs on each reference function. Run k is on instance k modulo their number.

    A run's number and instance fix its seed, so all configurations meet the same random numbers.
    """

    instances: tuple[int, ...]
    numbers: tuple[int, ...]

    @classmethod
    def of(cls, instances: Iterable[int], runs_each: int) -> Self:
        listed = tuple(instances)
        return cls(listed, tuple(range(len(listed) * runs_each)))

    def __len__(self) -> int:
        return len(self.numbers)

    def part(self, start: int, stop: int) -> Self:
        return replace(self, numbers=self.numbers[start:stop])

    def following(self, size: int) -> Self:
        """The next runs on the same instances."""
        start = max(self.numbers) + 1
        return replace(self, numbers=tuple(range(start, start + size)))

    def rotated(self, start: int) -> Self:
        return replace(self, numbers=self.numbers[start:] + self.numbers[:start])

    def balanced(self, size: float) -> int:
        """A number of runs near `size` that gives each instance it reaches equally many."""
        count = len(self.instances)
        whole = round(size / count) * count if size > count else max(1, round(size))
        return min(whole, len(self))


@dataclass(frozen=True)
class Runs:
    """What a sample reached within one budget. The arrays are (functions, runs)."""

    delta_f: Array  # the best value's distance to the optimum
    spent: Array  # evaluations, up to the target where there is one
    instances: int  # how many the runs cycle through

    def __len__(self) -> int:
        return len(self.delta_f[0])

    def __add__(self, more: "Runs") -> "Runs":
        delta_f = np.hstack([self.delta_f, more.delta_f])
        return Runs(delta_f, np.hstack([self.spent, more.spent]), self.instances)

    def pick(self, positions: Iterable[int]) -> "Runs":
        listed = list(positions)
        return Runs(self.delta_f[:, listed], self.spent[:, listed], self.instances)


@dataclass(frozen=True)
class Request:
    """One pass up to the last of `budgets`, read at each of them."""

    config: CMAConfig
    budgets: tuple[int, ...]
    sample: Sample


Outcome = dict[int, Runs]  # by budget
Search = Generator[list[Request], list[Outcome], T]


def together(searches: Iterable[Search[T]]) -> Search[list[T]]:
    """Carry independent searches on side by side, so that many workers have work."""
    running = dict(enumerate(searches))
    results: dict[int, T] = {}
    replies: dict[int, list[Outcome]] = {}
    while running:
        asked: dict[int, list[Request]] = {}
        for index, search in list(running.items()):
            try:
                asked[index] = search.send(replies[index]) if index in replies else next(search)
            except StopIteration as end:
                results[index] = end.value
                del running[index]
        if asked:
            outcomes = iter((yield [request for some in asked.values() for request in some]))
            replies = {index: [next(outcomes) for _ in some] for index, some in asked.items()}
    return [results[index] for index in sorted(results)]
