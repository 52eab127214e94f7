"""One run of a peer: it simulates the peer's points, and charges them by iterations."""

import contextlib
from collections.abc import Callable, Iterable

import numpy as np

from benchmarks.race.problem import Array, Problem
from benchmarks.race.scoring import Curve, Score, best_so_far, score_of


class OutOfIterations(Exception):
    """Ends a peer's search."""


class Trial:
    """The results so far. As in a study, the start is iteration 0 and costs nothing."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem = problem
        self.seed = seed
        self.start = problem.start(seed)
        self.random = np.random.default_rng([seed, 1])
        self.iteration = 0
        self.points: list[Array] = []
        self.outputs: list[Array] = []
        self.scores: list[Score] = []
        self.recommended: Array | None = None  # under noise, in place of the best that was seen
        self._iterations: list[int] = []
        self._free_seats = 1
        self._noise = np.random.default_rng([seed, 2])
        self.simulate_alongside(self.start)

    def simulate(self, points: Iterable[Array]) -> Array:
        """Simulate points that depend on all earlier results, so they begin a new iteration."""
        self._free_seats = 0
        return np.array([self.simulate_alongside(point) for point in points])

    def simulate_alongside(self, point: Array) -> Array:
        """Simulate a point that could have been chosen with the last, on a free seat if any."""
        if self._free_seats == 0:
            if self.iteration == self.problem.iterations:
                raise OutOfIterations
            self.iteration += 1
            self._free_seats = self.problem.seats
        self._free_seats -= 1
        outputs = self.problem.observe(point, self._noise)
        self.points.append(np.clip(point, 0, 1))
        self.outputs.append(outputs)
        self.scores.append(score_of(outputs))
        self._iterations.append(self.iteration)
        return outputs

    def best(self, since: int = 0) -> int:
        """Return the index of the best result, among those from an index on."""
        return min(range(since, len(self.scores)), key=self.scores.__getitem__)

    def without_failures(self, outputs: Array) -> Array:
        """Replace failed outputs by the worst seen, for peers that take only numbers."""
        if np.isfinite(outputs).all():
            return outputs
        return np.where(np.isfinite(outputs), outputs, np.nanmax(self.outputs, axis=0))

    def run(self, search: Callable[["Trial"], None]) -> Curve:
        """Let a peer search until its iterations are spent, and return its curve."""
        with contextlib.suppress(OutOfIterations):
            search(self)
        if not self.problem.is_noisy:
            return best_so_far(zip(self._iterations, self.scores, strict=True))
        choice = self.points[self.best()] if self.recommended is None else self.recommended
        return noisy_curve(self.problem, self.start, choice, self.iteration)


def noisy_curve(problem: Problem, start: Array, recommended: Array, iteration: int) -> Curve:
    """Score a noisy run by the true values of its start and of the point that it recommends."""
    return [(0, score_of(problem.truth(start))), (iteration, score_of(problem.truth(recommended)))]
