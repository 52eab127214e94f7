"""Finds the values of single parameters beyond which an objective fails.

Such edges are common, as where a solver diverges above some gain. Where several meet, nearly every
candidate around the best point fails, unless they are treated like bounds.
"""

import numpy as np
from numpy.typing import NDArray

from simtune_optimizer.arrays import Floats
from simtune_optimizer.assistance.limits import CLEARANCE
from simtune_optimizer.assistance.quadratic import Frame
from simtune_optimizer.kernels.run_view import RunView
from simtune_optimizer.stateful import Stateful

_MOST_FAILURES = 100
_MOST_UNEXPLAINED = 0.1  # of those
_PROBING_SHARE = 0.2  # of the candidates: they may step far over an edge, which tests it


class Edges(Stateful):
    """The box around all points that worked, and the latest points that did not.

    A side of the box is an edge if a failed point lies beyond that side and no other. Points are
    held as (x, -x), so that each of the 2n sides is an upper one.
    """

    PREFIX = "edges_"
    STORED = ("reached", "failures")

    def __init__(self, view: RunView) -> None:
        self._view = view
        self.reached = np.full(2 * self._view.dimension, -np.inf)
        self.failures = np.zeros((0, self._view.dimension))

    def start_from(self, point: Floats) -> None:
        """Shrink the box to this point, as if no other had worked."""
        self.reached = _both_ways(point)

    def add(self, points: Floats, failed: NDArray[np.bool_]) -> None:
        """Widen the box to the points that worked, and keep the latest failures."""
        self.reached = np.vstack([self.reached, _both_ways(points[~failed])]).max(axis=0)
        self.failures = np.vstack([self.failures, points[failed]])[-_MOST_FAILURES:]

    def gaps(self) -> Floats:
        """Return how far beyond each side its nearest failure lies: infinity if it is no edge."""
        beyond = _both_ways(self.failures) - self.reached
        sides = (beyond > 0).sum(axis=1)
        if (sides == 0).sum() > _MOST_UNEXPLAINED * len(sides):  # failures have some other cause
            return np.full_like(self.reached, np.inf)
        is_only_cause = (beyond > 0) & (sides == 1)[:, None]
        gaps: Floats = beyond.min(axis=0, where=is_only_cause, initial=np.inf)
        return gaps

    def clip_candidates(self) -> None:
        """Clip each new candidate, so that it crosses one edge at most.

        Most candidates also stop short of the nearest failure beyond that edge.
        """
        gaps, run, n = self.gaps(), self._view.record, self._view.dimension
        if np.isinf(gaps).all():
            return
        rng = np.random.default_rng([run["seed"], run["generation"], 1])
        for slot, point in enumerate(self._view.points[: run["population"]]):
            beyond = _both_ways(point) - self.reached
            crossed = np.flatnonzero((beyond > 0) & np.isfinite(gaps))
            if crossed.size == 0:
                continue
            sides, tried = self.reached.copy(), rng.choice(crossed)
            longest_step = np.inf if rng.random() < _PROBING_SHARE else rng.random() * gaps[tried]
            sides[tried] += min(beyond[tried], longest_step)
            clipped = point.copy()
            clipped[crossed % n] = np.where(crossed < n, 1, -1) * sides[crossed]
            self._view.set_points(slot, clipped)

    def planes(self, frame: Frame) -> Floats:
        """Return the edges as planes, in the form of `limits.fit_planes`."""
        at_centre = _both_ways(frame.centre) - self.reached + CLEARANCE
        planes: Floats = np.column_stack([at_centre, _both_ways(frame.axes).T])
        return planes[np.isfinite(self.gaps())]


def _both_ways(points: Floats) -> Floats:
    """Return each point x as (x, -x)."""
    return np.concatenate([points, -points], axis=-1)
