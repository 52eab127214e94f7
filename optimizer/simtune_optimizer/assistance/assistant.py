"""Steers one run by a model of its recent evaluations, as far as the model has predicted them."""

import contextlib
from collections.abc import Iterator

import numpy as np
from threadpoolctl import ThreadpoolController

from simtune_optimizer.arrays import Floats
from simtune_optimizer.assistance import limits, regression
from simtune_optimizer.assistance.guard import Guard
from simtune_optimizer.assistance.quadratic import Frame, Quadratic
from simtune_optimizer.formulas import divide_up
from simtune_optimizer.kernels.run_view import RunView
from simtune_optimizer.kernels.state import INFEASIBLE
from simtune_optimizer.stateful import Stateful

_USELESS_CORRELATION = 0.16
_EXACT = 0.99  # a correlation
_CORRELATION_RATE = 0.045  # for each new point
_STEP_POWER, _SHAPE_POWER = 1.4, 2.0  # of the trust: a wrong shape costs more than a wrong step
_RADIUS = 4.0  # of the model's reach, in radii of the newest generation
_WIDEST = 0.15  # spread in box widths, under full trust
_MOST_POINTS = 600  # unless the diagonal terms need more; a fit costs their cube
_FIRST_SUCCESS, _PROMISING = 0.3, 0.2  # values of `Assistant.success`
_SUCCESS_RATE = 0.4  # for each test
_TEST_INTERVAL = 15  # candidates for each test of an optimum that has been failing
_SIGMA_SHRINKAGE = 0.3  # how much of the step size a whole move to a proven optimum takes away

_BLAS = ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread, because LAPACK rounds differently with more."""
    with _BLAS.limit(limits=1, user_api="blas"):
        yield


class Assistant(Stateful):
    """Fits a quadratic to one run's recent evaluations, and moves the run towards its optimum.

    Its *trust* in the model, from 0 to 1, follows how well earlier fits ranked new points.
    """

    PREFIX = "model_"
    STORED = (
        *("points", "values", "excesses", "details"),
        *("variances", "correlation", "optimum", "proposed", "success"),
    )

    def __init__(self, view: RunView) -> None:
        self._view = view
        self.guard = Guard(view) if self._view.settings["guarded"] else None
        self.details = np.zeros((0, 1))  # of this generation so far: objective, then excesses
        self._reset()

    def _reset(self) -> None:
        """Discard the data and all that was learnt from them."""
        self.points, self.values = np.zeros((0, self._view.dimension)), np.zeros(0)
        self.excesses = np.zeros((0, 0))  # of each point over each limit
        self.variances = regression.FIRST_VARIANCES
        self.correlation = 0.0  # of forecast and outcome, smoothed
        self.optimum = np.zeros(0)  # empty unless the model is trusted
        self.proposed = False  # whether the optimum has a slot in this generation
        self.success = _FIRST_SUCCESS  # how often it was its generation's best, smoothed

    def stateful_parts(self) -> list[Stateful]:
        """List this assistant and those of its parts that have a state to store."""
        return [self, self.guard, self.guard.edges] if self.guard else [self]

    def add_outputs(self, values: Floats, excesses: Floats) -> None:
        """Store what the ranking hides: the objective of infeasible points, and each excess."""
        rows = np.column_stack([values, excesses])
        rows[np.isnan(rows)] = np.inf  # unknown; unlike NaN, it lets equal states compare equal
        has_same_columns = self.details.shape[1] == rows.shape[1]
        self.details = np.vstack([self.details, rows]) if has_same_columns else rows

    def after_sampling(self) -> None:
        """Let the guard clip a new generation, and maybe make the model's optimum a candidate.

        The optimum is evaluated if the model is all but exact, or the budget is ending. Otherwise
        the slot is worth more to the search, as one of a mirrored pair. Among obstacles the optimum
        is evaluated as a test, since a good forecast does not show it to be allowed.
        """
        run, settings = self._view.record, self._view.settings
        if not run["drawing"]:
            return
        if self.guard:
            self.guard.after_sampling()
        iterations_each = divide_up(run["population"], settings["seats"])
        is_last = run["iteration"] + 2 * iterations_each > settings["iterations"]
        if run["cautious"]:
            interval = divide_up(_TEST_INTERVAL, run["population"])
            is_due = self.success > _PROMISING or run["generation"] % interval == 0
        else:
            is_due = self.correlation > _EXACT
        self.proposed = bool(self.optimum.size and (is_last or is_due))
        if self.proposed:
            self._view.set_points(0, self.optimum)

    def after_update(self) -> None:
        """Refit the model and adjust the run, once the kernels have learnt from a generation."""
        run = self._view.record
        if not run["complete"]:
            return
        ranked = self._view.values[: run["size"]]
        # Only a guarded run can afford a model that sees past limits and failures.
        has_details = self.guard is not None and len(self.details) == len(ranked)
        details = self.details if has_details else ranked[:, None]
        self.details, self.optimum = np.zeros((0, 1)), np.zeros(0)
        if self.guard:
            self.guard.after_update(details[:, 0])
        if run["updates"] == 0:  # a restart
            self._reset()
        elif self._view.settings["model_step"] or self._view.settings["model_shape"]:
            self._learn(ranked, details)
        if self.guard:
            self.guard.limit_spread()

    def _learn(self, ranked: Floats, details: Floats) -> None:
        """Fit the model anew, and follow it as far as it is trusted."""
        if self.proposed:
            has_won = ranked.argmin() == 0 and ranked[0] < min(ranked.max(), INFEASIBLE)
            self.success += _SUCCESS_RATE * (float(has_won) - self.success)
        newest = self._add_data(details[:, 0], details[:, 1:])
        with np.errstate(all="ignore"):  # wild values overflow, and the fit then says so
            model = self._fit(newest) if newest else None
            trust = (self.correlation - _USELESS_CORRELATION) / (1 - _USELESS_CORRELATION)
            if model is None or trust <= 0:
                return
            self.optimum = self._allowed_optimum(model)
        if self.optimum.size:
            self._follow(model, trust)

    def _allowed_optimum(self, model: Quadratic) -> Floats:
        """Return the model's lowest point within the limits and edges, or an empty array."""
        optimum = model.minimum(_RADIUS)
        if not self.guard:
            return optimum
        planes = limits.fit_planes(self.points, self.excesses, model.frame)
        planes = np.vstack([planes, self.guard.edges.planes(model.frame)])
        z = (optimum - model.frame.centre) @ model.frame.inverse
        if (planes @ np.append(1, z) <= 0).all():
            return optimum
        return limits.minimum_within(model, planes, _RADIUS)

    def _follow(self, model: Quadratic, trust: float) -> None:
        """Move the distribution towards the model's optimum and shape."""
        view, run, settings = self._view, self._view.record, self._view.settings
        confidence = self.success if run["cautious"] else 1.0
        share = confidence * settings["model_step"] * trust**_STEP_POWER
        view.set_mean(view.mean + share * (self.optimum - view.mean))
        if run["cautious"]:
            # Selection steps back from a limit, and the model returns the mean to it. CSA must not
            # take those repeated steps for progress, or the step size grows without end.
            view.shorten_sigma_path(1 - share)
            view.set_sigma(run["sigma"] * (1 - _SIGMA_SHRINKAGE * share))
        rate = confidence * settings["model_shape"] * trust**_SHAPE_POWER
        factor = model.stretch(rate) @ view.factor
        # Bounds would clip an overlong axis across the short ones, which blinds selection.
        _, lengths, axes = np.linalg.svd(factor)
        factor = np.minimum(lengths, _WIDEST / trust / run["sigma"])[:, None] * axes
        view.set_covariance(factor.T @ factor)

    def _add_data(self, values: Floats, excesses: Floats) -> int:
        """Add a generation to the data, and return how many of its points count as the newest."""
        count, n = len(values), self._view.dimension
        is_usable = ~self.guard.is_invalid(values) if self.guard else values < INFEASIBLE
        usable = values[is_usable]
        if usable.size == 0 or usable.min() == usable.max():
            return 0
        if self.excesses.shape != (len(self.values), excesses.shape[1]):
            self.excesses = np.full((len(self.values), excesses.shape[1]), np.inf)
        if not self.guard:  # only this keeps the model away from failures
            values = np.minimum(values, usable.max())
        values = np.concatenate([self.values, values])
        rows = np.arange(len(values))
        if self.guard:
            rows = rows[~self.guard.is_invalid(values)]
        coefficients = (n + 1) * (n + 2) // 2
        enough = coefficients + max(2 * count, 3 * n)
        kept = min(enough, max(_MOST_POINTS, 3 * n))
        rows = rows[-kept:]
        self.values = values[rows]
        self.excesses = np.concatenate([self.excesses, excesses])[rows]
        self.points = np.concatenate([self.points, self._view.points[:count]])[rows]
        return min(usable.size if self.guard else count, kept // 2)

    def _fit(self, newest: int) -> Quadratic | None:
        """Fit the quadratic and update the correlation. Return None if the fit fails."""
        mean, factor = self._view.mean, self._view.factor
        inverse = np.linalg.inv(factor)
        radius = np.linalg.norm((self.points[-newest:] - mean) @ inverse) / np.sqrt(newest)
        frame = Frame(mean.copy(), radius * factor, inverse / radius)
        rng = np.random.default_rng([self._view.record["seed"], self._view.record["generation"]])
        fit = regression.fit(self.points, self.values, newest, frame, self.variances, rng)
        if fit is None:
            self.variances = regression.FIRST_VARIANCES
            return None
        self.variances = fit.variances
        if len(self.values) > newest:
            latest = _rank_correlation(fit.forecast, self.values[-newest:])
            rate = 1 - (1 - _CORRELATION_RATE) ** newest
            self.correlation += rate * (latest - self.correlation)
        return fit.quadratic


def _rank_correlation(a: Floats, b: Floats) -> float:
    """Return Spearman's rank correlation, with ties in their given order."""
    ranks_a, ranks_b = (np.argsort(np.argsort(each, kind="stable")) for each in (a, b))
    return float(1 - 6 * np.mean((ranks_a - ranks_b) ** 2) / (len(a) ** 2 - 1))
