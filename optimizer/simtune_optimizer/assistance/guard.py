"""Keeps one run safe among obstacles: broken limits, failures and penalty values."""

import math

import numpy as np
from numpy.typing import NDArray

from simtune_optimizer.arrays import Floats
from simtune_optimizer.assistance.edges import Edges
from simtune_optimizer.kernels.run_view import RunView
from simtune_optimizer.kernels.state import INFEASIBLE
from simtune_optimizer.stateful import Stateful

_CAUTIOUS_SHARE = 0.1  # of the candidates
_SHARE_RATE = 0.3  # for each generation
_FIRST_RETREAT, _FASTEST_RETREAT = 0.7, 1 / 3  # factors on the step size
_WIDEST = 0.5  # spread in box widths
_FAR_BEHIND = 20.0  # in ranges of a generation's values
_PENALTY_POINTS = 3
_PENALTY_BAND, _ORDINARY_BAND = 1e-3, 0.1  # the top and the bottom of the range of all values


class Guard(Stateful):
    """Makes a run cautious while it meets obstacles, and returns it to its best point if lost.

    A point is invalid if its objective says nothing: it failed, or returned a penalty.
    """

    PREFIX = "guard_"
    STORED = (
        *("best", "best_value", "is_start_best", "worst_points", "worst_value", "penalty"),
        *("blocked_share", "drawn_sigma", "retreats"),
    )

    def __init__(self, view: RunView) -> None:
        self._view = view
        self.edges = Edges(view)
        self.best, self.best_value = self._view.mean.copy(), math.inf  # as ranked
        self.is_start_best = False  # whether the best is still a point that was known beforehand
        self.worst_points, self.worst_value = np.zeros((0, self._view.dimension)), -math.inf
        self.penalty = INFEASIBLE  # objectives from here up are invalid
        self.blocked_share = 0.0  # of the candidates that were invalid or infeasible, smoothed
        self.drawn_sigma = float(self._view.record["sigma"])  # of the present generation
        self.retreats = 0  # in a row

    def add_known_point(self, point: Floats, value: float) -> None:
        """Take a point that was evaluated before the search, if it is the best so far."""
        if value < self.best_value:
            self.best, self.best_value, self.is_start_best = point, value, True
            self.edges.start_from(point)

    def is_invalid(self, objectives: Floats) -> NDArray[np.bool_]:
        """Say which of these objectives are failures or penalties."""
        return ~((objectives > -INFEASIBLE) & (objectives < self.penalty))

    def update_caution(self) -> None:
        """Switch the run to the textbook's rates while many candidates are invalid or infeasible.

        Rates that were tuned without obstacles overshoot at a limit, and take that for progress.
        """
        self._view.set_cautious(self.blocked_share > _CAUTIOUS_SHARE)

    def after_sampling(self) -> None:
        """Store the step size of a newly drawn generation, and clip its candidates at the edges."""
        self.drawn_sigma = float(self._view.record["sigma"])
        self.edges.clip_candidates()

    def after_update(self, objectives: Floats) -> None:
        """Learn from a generation's obstacles, and retreat to the best point if the run is lost."""
        count = len(objectives)
        points, ranked = self._view.points[:count], self._view.values[:count]
        if ranked.min() < self.best_value:
            self.best, self.best_value = points[ranked.argmin()].copy(), float(ranked.min())
            self.is_start_best = False
        if (penalty := self._penalty_in(points, objectives)) < self.penalty:
            self.penalty = penalty
            self.edges.start_from(self.best)  # it took the earlier penalties for results
        invalid = self.is_invalid(objectives)
        self.edges.add(points, invalid)
        blocked = invalid | (ranked >= INFEASIBLE)
        rate = max(_SHARE_RATE, 1 / self._view.record["generation"])
        self.blocked_share += rate * (blocked.mean() - self.blocked_share)
        self.update_caution()
        if math.isfinite(self.best_value) and (invalid.all() or self._is_far_behind(ranked)):
            self._retreat()
            return
        self.retreats = 0
        if 0.5 < invalid.mean() < 1:  # so some of the parents were invalid, and chosen by chance
            self._view.set_mean(np.vstack([points[~invalid], self.best]).mean(axis=0))

    def limit_spread(self) -> None:
        """Make a cautious run's step size equal its widest spread, and keep that within the box.

        At a limit the active update shrinks the covariance and CSA makes up for it, without end.
        """
        run = self._view.record
        if run["cautious"] and not run["elites"]:
            widest = math.sqrt(self._view.covariance.diagonal().max())
            self._view.move_scale_into_sigma(widest)
            largest_sigma = max(_WIDEST, self._view.settings["sigma0"])
            self._view.set_sigma(min(run["sigma"], largest_sigma))

    def _retreat(self) -> None:
        """Centre the next generation on the best point, with a smaller step size."""
        self.retreats += 1
        factor = max(_FIRST_RETREAT**self.retreats, _FASTEST_RETREAT)
        if self.is_start_best:
            factor = _FASTEST_RETREAT
        self._view.set_sigma(self.drawn_sigma * factor)
        self._view.set_mean(self.best)

    def _penalty_in(self, points: Floats, objectives: Floats) -> float:
        """Return the value from which objectives are penalties, or infinity if none is found.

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
        has_many_on_top = len(np.unique(values[on_top])) >= _PENALTY_POINTS
        if is_split and has_many_on_top and self.penalty == INFEASIBLE:
            return float(self.worst_value - span / 2)
        return math.inf

    def _is_far_behind(self, ranked: Floats) -> bool:
        """Say whether a generation's values differ too little to lead back to the best point.

        This never holds after a restart, which is meant to be elsewhere. Once the run has beaten
        its starting point, it holds only if the values are all equal.
        """
        lowest, highest = float(ranked.min()), float(ranked.max())
        if self._view.record["restarts"] or not (self.is_start_best or lowest == highest):
            return False
        return lowest - float(self.best_value) > _FAR_BEHIND * (highest - lowest)
