"""Finds the values of single parameters beyond which an objective fails.

Such edges are common, as where a solver diverges above some gain. Where several meet, nearly every
candidate around the best point fails, unless they are treated like bounds.
"""

import numpy as np
from numpy.typing import NDArray

from simtune_optimizer.assistance.lane import Lane
from simtune_optimizer.assistance.limits import CLEARANCE
from simtune_optimizer.assistance.quadratic import Frame
from simtune_optimizer.engine.state import Engine, Floats

_MOST_FAILURES = 100
_MOST_UNEXPLAINED = 0.1  # of those
_DOUBTING_SHARE = 0.2  # of the candidates: they may step far over an edge, which tests it


class Edges(Lane):
    """The box around all points that worked, and the latest points that did not.

    A side of the box is an edge if a failed point lies beyond that side and no other. Points are
    held as (x, -x), so that each of the 2n sides is an upper one.
    """

    PREFIX = "edges_"
    LEARNT = ("reached", "failures")

    def __init__(self, engine: Engine, pack: int, lane: int) -> None:
        super().__init__(engine, pack, lane)
        self.reached = np.full(2 * len(self._mean), -np.inf)
        self.failures = np.zeros((0, len(self._mean)))

    def start_from(self, point: Floats) -> None:
        """Take this point for the only one that has worked."""
        self.reached = _both_ways(point)

    def add(self, points: Floats, failed: NDArray[np.bool_]) -> None:
        """Take evaluated points."""
        self.reached = np.vstack([self.reached, _both_ways(points[~failed])]).max(axis=0)
        self.failures = np.vstack([self.failures, points[failed]])[-_MOST_FAILURES:]

    def gaps(self) -> Floats:
        """How far beyond each side its nearest failure lies. Infinite where there is no edge."""
        beyond = _both_ways(self.failures) - self.reached
        sides = (beyond > 0).sum(axis=1)
        if (sides == 0).sum() > _MOST_UNEXPLAINED * len(sides):  # failures have some other cause
            return np.full_like(self.reached, np.inf)
        blamed = (beyond > 0) & (sides == 1)[:, None]
        gaps: Floats = beyond.min(axis=0, where=blamed, initial=np.inf)
        return gaps

    def hold_back(self) -> None:
        """Let each new candidate cross one edge at most, and mostly stop short of its failure."""
        gaps, run, n = self.gaps(), self._run, len(self._mean)
        if np.isinf(gaps).all():
            return
        rng = np.random.default_rng([run["seed"], run["generation"], 1])
        for point in self._offspring[: run["population"]]:
            beyond = _both_ways(point) - self.reached
            crossed = np.flatnonzero((beyond > 0) & np.isfinite(gaps))
            if crossed.size == 0:
                continue
            sides, tried = self.reached.copy(), rng.choice(crossed)
            most = np.inf if rng.random() < _DOUBTING_SHARE else rng.random() * gaps[tried]
            sides[tried] += min(beyond[tried], most)
            point[crossed % n] = np.where(crossed < n, 1, -1) * sides[crossed]

    def planes(self, frame: Frame) -> Floats:
        """The edges, in the form of `limits.fit_planes`."""
        at_centre = _both_ways(frame.centre) - self.reached + CLEARANCE
        planes: Floats = np.column_stack([at_centre, _both_ways(frame.axes).T])
        return planes[np.isfinite(self.gaps())]


def _both_ways(points: Floats) -> Floats:
    return np.concatenate([points, -points], axis=-1)
