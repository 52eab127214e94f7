"""Picks a batch of candidates from the models of a region.

A few are the lowest points of the objective's model, or of functions drawn from it. The others are
random steps from the best point, each the most promising of many.
"""

from collections.abc import Callable, Iterable

import numpy as np

from simtune_optimizer.arrays import Floats
from simtune_optimizer.modelling.gaussian_process import Surface
from simtune_optimizer.modelling.history import History
from simtune_optimizer.modelling.local_models import LocalModels
from simtune_optimizer.modelling.minimising import BoxProblem
from simtune_optimizer.modelling.region import Region
from simtune_optimizer.modelling.sources import Source

MOST_SOLVED, MOST_SOLVED_IF_SLOW, SLOW_DIMENSION = 8, 3, 40  # SLSQP costs the dimension's cube
BOX = 0.6  # the half-width in which an optimum is sought, in radii
TRIALS = 40  # random steps for each candidate
STEP, NOISY_STEP = 0.5, 0.6  # standard deviations, in radii
MOST_MOVED = 20  # parameters in a step, at most, on average (Regis and Shoemaker 2013)
LEAST_NOISY_MOVED = 0.7  # of the parameters
JUMP = 0.2  # a standard deviation, in ranges
SAME_POINT = 0.02  # in radii
ALL_BUT_EQUAL = 1e-6  # a share of that, where a very short step is worth a seat

Snap = Callable[[Floats], Floats]  # moves a point to the one that would be simulated in its place


class Batch:
    """The candidates so far. It takes none that is nearly a known point."""

    def __init__(self, region: Region, history: History, running: Floats, snap: Snap) -> None:
        self.points: list[Floats] = []
        self.sources: list[Source] = []
        self._region, self.snap = region, snap
        self._whitened = np.vstack([history.points, running]) @ region.whitening
        # The optimum may lie right beside a point that has just missed a limit.
        is_infeasible = history.valid() & ~history.feasible()
        self._reach = np.append(np.where(is_infeasible, ALL_BUT_EQUAL, 1), np.ones(len(running)))

    def take_first_new(
        self, points: Iterable[Floats], source: Source, is_sure: bool = False
    ) -> bool:
        """Take the first of these points that is new, and say whether there was one."""
        least = SAME_POINT * self._region.radius * (ALL_BUT_EQUAL if is_sure else self._reach)
        for point in map(self.snap, points):
            offsets = self._whitened - point @ self._region.whitening
            if (np.square(offsets).mean(axis=1) > least**2).all():
                self.take(point, source)
                return True
        return False

    def take(self, point: Floats, source: Source) -> None:
        self._whitened = np.vstack([self._whitened, point @ self._region.whitening])
        self._reach = np.append(self._reach, 1)
        self.points.append(point)
        self.sources.append(source)


class Proposer:
    """Makes candidates from one fit of the models."""

    def __init__(
        self, region: Region, models: LocalModels, rng: np.random.Generator, is_noisy: bool
    ) -> None:
        self.region, self.models, self.rng, self.is_noisy = region, models, rng, is_noisy
        self.axes, self.n = region.axes, len(region.centre)

    def fill(self, batch: Batch, count: int, shares: Floats) -> None:
        """Add `count` candidates to an empty batch, from each source by its share."""
        is_slow = self.models.barriers and self.n >= SLOW_DIMENSION
        most = MOST_SOLVED_IF_SLOW if is_slow else MOST_SOLVED
        solved = min(int(shares[Source.OPTIMUM] * count + self.rng.random()), most)
        for number in range(solved):
            is_greedy = number == 0 and (solved > 1 or self.rng.random() < 0.5)
            point = self.optimum(self.region.radius) if is_greedy else self._drawn_optimum()
            batch.take_first_new([point], Source.OPTIMUM, is_greedy and self._is_sure_gain(point))
        leader = batch.points[0] if batch.points else self.region.centre
        jumping = shares[Source.JUMP] / (1 - shares[Source.OPTIMUM])
        while len(batch.points) < count:
            is_step = self.rng.random() > jumping
            if is_step and batch.take_first_new(self._steps(leader), Source.STEP):
                continue
            if not batch.take_first_new(self._jumps(), Source.JUMP):  # all near have been tried
                batch.take(batch.snap(self.rng.random(self.n)), Source.ELSEWHERE)

    def optimum(self, radius: float) -> Floats:
        """Return the point that the models expect to be best, within a radius of the centre."""
        problem = self._problem(self.models.objective.mean_surface(), radius)
        return problem.lowest(np.zeros(self.n), self.models, caution=1.0)

    def _is_sure_gain(self, point: Floats) -> bool:
        """Say whether the model expects a gain over the centre that is beyond its own doubt."""
        objective = self.models.objective
        mean, deviation = objective.predict(np.array([self.region.centre, point]))
        doubt = deviation[1] + objective.noise
        return bool(mean[0] - mean[1] > doubt) and self.models.failure is None

    def _drawn_optimum(self) -> Floats:
        """Return the lowest point of a function that might be the objective (Thompson sampling)."""
        rng = self.rng
        surface = self.models.objective.drawn_surface(rng, daring=rng.uniform(0.2, 1))
        problem = self._problem(surface, self._varied_radius())
        start = rng.uniform(problem.bounds[:, 0], problem.bounds[:, 1]) / 2
        return problem.lowest(start, self.models, caution=rng.uniform(0, 2))

    def _problem(self, surface: Surface, radius: float) -> BoxProblem:
        return BoxProblem(
            surface, self.region.centre, BOX * radius * np.linalg.norm(self.axes, axis=0)
        )

    def _varied_radius(self) -> float:
        return float(self.region.radius * 2 ** self.rng.uniform(-1, 1))

    def _steps(self, leader: Floats) -> Floats:
        """Return random steps from the centre or from `leader`, the most promising first."""
        rng = self.rng
        moved = min(MOST_MOVED / self.n, 1) * rng.uniform(0.5, 1)
        if self.is_noisy:
            moved = max(moved, LEAST_NOISY_MOVED)
        size = (NOISY_STEP if self.is_noisy else STEP) * self._varied_radius()
        origin = leader if rng.random() < 0.5 else self.region.centre
        return self._by_promise(origin + size * self._sparse_normal(moved) @ self.axes, daring=1)

    def _jumps(self) -> Floats:
        steps = JUMP * self._sparse_normal(self.rng.uniform(0, 2) / self.n)
        return self._by_promise(self.region.centre + steps, daring=2)

    def _sparse_normal(self, share: float) -> Floats:
        """Draw normal steps in a share of the coordinates, and in one at least."""
        is_moved = self.rng.random((TRIALS, self.n)) < share
        is_moved[np.arange(TRIALS), self.rng.integers(self.n, size=TRIALS)] = True
        return is_moved * self.rng.normal(size=(TRIALS, self.n))

    def _by_promise(self, points: Floats, daring: float) -> Floats:
        """Sort points by their predicted excesses, and then by a hopeful bound on the objective."""
        points = np.clip(points, 0, 1)
        mean, deviation = self.models.objective.predict(points)
        hope = mean[:, 0] - daring * self.rng.random() * deviation[:, 0]
        violations = np.maximum(self.models.excesses(points, caution=0.5), 0).sum(axis=1)
        return points[np.lexsort((hope, violations))]
