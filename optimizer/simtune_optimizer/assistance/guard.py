"""Keeps one run safe among obstacles: broken limits, failures and penalty values."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simtune_optimizer.assistance.lane import Lane
from simtune_optimizer.engine.state import INFEASIBLE, Engine, Floats

_CAUTIOUS_SHARE = 0.1
_SHARE_RATE = 0.3  # for each generation
_FIRST_RETREAT, _LATER_RETREAT = 1 / 3, 0.7  # of the step size
_FAR_BEHIND = 20.0  # in ranges of a generation's values
_PENALTY_BAND = 1e-3  # of the range of all values so far
_PENALTY_COUNT = 3
_CROWDED = 0.5


class Guard(Lane):
    """Makes a run cautious while it meets obstacles, and brings it back when it is lost."""

    PREFIX = "guard_"
    LEARNT = ("best", "best_value", "at_start", "worst_value", "penalty", "blocked_share")

    def __init__(self, engine: Engine, pack: int, lane: int) -> None:
        super().__init__(engine, pack, lane)
        self.best, self.best_value = self._mean.copy(), math.inf
        self.at_start = False  # whether the best is still a point that was known beforehand
        self.worst_value = -math.inf  # of the feasible ones
        self.penalty = math.inf  # feasible values from here up say nothing about the objective
        self.blocked_share = 0.0  # of the candidates, smoothed

    def restore(self, state: Mapping[str, ArrayLike]) -> None:
        """Go on from `state()`. Whatever it lacks starts afresh."""
        super().restore(state)
        self._run["cautious"] = self.blocked_share > _CAUTIOUS_SHARE

    def know(self, point: Floats, value: float) -> None:
        """Take a point that was evaluated before the search."""
        if value < self.best_value:
            self.best, self.best_value, self.at_start = point, value, True

    def is_void(self, values: Floats) -> NDArray[np.bool_]:
        """Which values are failures or penalties."""
        return np.isinf(values) | ((values >= self.penalty) & (values < INFEASIBLE))

    def review(self) -> None:
        """Follow a generation's update."""
        run = self._run
        if not run["complete"]:
            return
        points, values = self._offspring[: run["size"]], self._offspring_values[: run["size"]]
        if values.min() < self.best_value:
            self.best, self.best_value = points[values.argmin()].copy(), float(values.min())
            self.at_start = False
        self._look_for_penalty(points, values)
        void = self.is_void(values)
        blocked = void | (values >= INFEASIBLE)
        self.blocked_share += _SHARE_RATE * (blocked.mean() - self.blocked_share)
        run["cautious"] = self.blocked_share > _CAUTIOUS_SHARE
        if math.isinf(self.best_value):
            return
        if void.all() or self._is_lost(values):
            self._mean[:] = self.best
            run["sigma"] *= _FIRST_RETREAT if self.at_start else _LATER_RETREAT
            if not run["learning"] and run["level_generations"]:
                run["sigma"] /= 1.5
        elif void.mean() > _CROWDED:
            self._mean[:] = np.vstack([points[~void], self.best]).mean(axis=0)

    def _look_for_penalty(self, points: Floats, values: Floats) -> None:
        """A penalty is the worst value so far, from several points: equal, or far from the rest."""
        feasible = values[values < INFEASIBLE]
        self.worst_value = float(feasible.max(initial=self.worst_value))
        span = float(self.worst_value) - float(self.best_value)
        if not 0 < span < math.inf:
            return
        on_top = (values >= self.worst_value - _PENALTY_BAND * span) & (values < INFEASIBLE)
        if on_top.sum() < _PENALTY_COUNT or len(np.unique(points[on_top], axis=0)) < _PENALTY_COUNT:
            return
        top = values[on_top]
        is_apart = (feasible[feasible < top.min()] < self.best_value + 0.1 * span).all()
        if (top == self.worst_value).sum() >= _PENALTY_COUNT:
            self.penalty = min(self.penalty, self.worst_value)
        elif is_apart:
            self.penalty = self.worst_value - 0.5 * span

    def _is_lost(self, values: Floats) -> bool:
        """Whether a generation is so far behind the best that its own ranking leads nowhere."""
        lowest, highest = float(values.min()), float(values.max())
        if self._run["restarts"] or not (self.at_start or lowest == highest):
            return False
        return bool(lowest - self.best_value > _FAR_BEHIND * (highest - lowest))
