"""Keeps one run safe among obstacles: broken limits, failures and penalty values."""

import math

import numpy as np
from numpy.typing import NDArray

from simtune_optimizer.assistance.edges import Edges
from simtune_optimizer.assistance.lane import Lane
from simtune_optimizer.engine.state import INFEASIBLE, Engine, Floats

_CAUTIOUS_SHARE = 0.1  # of the candidates
_SHARE_RATE = 0.3  # for each generation
_FIRST_RETREAT, _FASTEST_RETREAT = 0.7, 1 / 3  # factors on the step size
_WIDEST = 0.5  # spread in box widths
_FAR_BEHIND = 20.0  # in ranges of a generation's values
_PENALTY_POINTS = 3
_PENALTY_BAND, _ORDINARY_BAND = 1e-3, 0.1  # the top and the bottom of the range of all values


class Guard(Lane):
    """Makes a run cautious while it meets obstacles, and brings it back when it is lost.

    A point is void if its objective says nothing: it failed, or returned a penalty.
    """

    PREFIX = "guard_"
    LEARNT = (
        *("best", "best_value", "is_start_best", "worst_points", "worst_value", "penalty"),
        *("blocked_share", "drawn_sigma", "retreats"),
    )

    def __init__(self, engine: Engine, pack: int, lane: int) -> None:
        super().__init__(engine, pack, lane)
        self.edges = Edges(engine, pack, lane)
        self.best, self.best_value = self._mean.copy(), math.inf  # as ranked
        self.is_start_best = False  # whether the best is still a point that was known beforehand
        self.worst_points, self.worst_value = np.zeros((0, len(self._mean))), -math.inf
        self.penalty = INFEASIBLE  # objectives from here up are void
        self.blocked_share = 0.0  # of the candidates that were void or infeasible, smoothed
        self.drawn_sigma = float(self._run["sigma"])  # of the present generation
        self.retreats = 0  # in a row

    def know(self, point: Floats, value: float) -> None:
        """Take a point that was evaluated before the search."""
        if value < self.best_value:
            self.best, self.best_value, self.is_start_best = point, value, True
            self.edges.start_from(point)

    def is_void(self, objectives: Floats) -> NDArray[np.bool_]:
        """Which of these are failures or penalties."""
        return ~((objectives > -INFEASIBLE) & (objectives < self.penalty))

    def set_caution(self) -> None:
        """Have the engine use the textbook's rates while many candidates are blocked.

        Rates that were tuned in the open overshoot at a wall, and take that for progress.
        """
        self._run["cautious"] = self.blocked_share > _CAUTIOUS_SHARE

    def inspect(self) -> None:
        """Go over a generation that has just been drawn."""
        self.drawn_sigma = float(self._run["sigma"])
        self.edges.hold_back()

    def review(self, objectives: Floats) -> None:
        """Follow a generation's update."""
        count = len(objectives)
        points, ranked = self._offspring[:count], self._offspring_values[:count]
        if ranked.min() < self.best_value:
            self.best, self.best_value = points[ranked.argmin()].copy(), float(ranked.min())
            self.is_start_best = False
        if (penalty := self._penalty_in(points, objectives)) < self.penalty:
            self.penalty = penalty
            self.edges.start_from(self.best)  # it took the earlier penalties for results
        void = self.is_void(objectives)
        self.edges.add(points, void)
        blocked = void | (ranked >= INFEASIBLE)
        rate = max(_SHARE_RATE, 1 / self._run["generation"])
        self.blocked_share += rate * (blocked.mean() - self.blocked_share)
        self.set_caution()
        if math.isfinite(self.best_value) and (void.all() or self._is_far_behind(ranked)):
            self._retreat()
            return
        self.retreats = 0
        if 0.5 < void.mean() < 1:  # so some of the parents were void, and chosen by chance
            self._mean[:] = np.vstack([points[~void], self.best]).mean(axis=0)

    def rein_in(self) -> None:
        """While cautious, make the step size the widest spread, and keep that within the box.

        At a wall the active update shrinks the covariance and CSA makes up for it, without end.
        """
        run = self._run
        if run["cautious"] and not run["elites"]:
            widest = math.sqrt(self._covariance.diagonal().max())
            self._covariance /= widest**2
            self._covariance_path /= widest
            run["sigma"] = min(run["sigma"] * widest, max(_WIDEST, self._settings["sigma0"]))

    def _retreat(self) -> None:
        """Draw the next generation closer around the best point."""
        self.retreats += 1
        factor = max(_FIRST_RETREAT**self.retreats, _FASTEST_RETREAT)
        self._run["sigma"] = self.drawn_sigma * (_FASTEST_RETREAT if self.is_start_best else factor)
        self._mean[:] = self.best

    def _penalty_in(self, points: Floats, objectives: Floats) -> float:
        """From which value up the objectives are penalties, or infinity.

        A penalty is the worst value so far, from several points: equal, or far from all the rest.
        """
        is_number = np.abs(objectives) < INFEASIBLE
        points, values = points[is_number], objectives[is_number]
        if values.max(initial=-math.inf) > self.worst_value:
            self.worst_points, self.worst_value = points[:0], float(values.max())
        if (is_worst := values == self.worst_value).any():
            repeats = np.vstack([self.worst_points, points[is_worst]])
            self.worst_points = np.unique(repeats, axis=0)[:_PENALTY_POINTS]
        span = float(self.worst_value - self.best_value)
        if span <= 0:
            return math.inf
        if len(self.worst_points) == _PENALTY_POINTS:
            return float(self.worst_value)
        on_top = values >= self.worst_value - _PENALTY_BAND * span
        is_split = (on_top | (values <= self.best_value + _ORDINARY_BAND * span)).all()
        if is_split and len(np.unique(values[on_top])) >= _PENALTY_POINTS:
            return float(self.worst_value - span / 2) if self.penalty == INFEASIBLE else math.inf
        return math.inf

    def _is_far_behind(self, ranked: Floats) -> bool:
        """Whether a generation's own ranking is too slight to lead back to the best point.

        A restart is meant to be elsewhere, and so may a search be that has left its start behind.
        """
        lowest, highest = float(ranked.min()), float(ranked.max())
        if self._run["restarts"] or not (self.is_start_best or lowest == highest):
            return False
        return lowest - float(self.best_value) > _FAR_BEHIND * (highest - lowest)
