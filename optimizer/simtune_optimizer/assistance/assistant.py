"""Steers one run by a model of its recent evaluations, as far as the model has predicted them."""

import contextlib
from collections.abc import Iterator

import numpy as np
from threadpoolctl import ThreadpoolController

from simtune_optimizer.assistance import limits, regression
from simtune_optimizer.assistance.guard import Guard
from simtune_optimizer.assistance.lane import Lane
from simtune_optimizer.assistance.quadratic import Frame, Quadratic
from simtune_optimizer.engine.state import INFEASIBLE, Engine, Floats

_USELESS_CORRELATION = 0.16
_EXACT = 0.99  # a correlation
_CORRELATION_RATE = 0.045  # for each new point
_STEP_POWER, _SHAPE_POWER = 1.4, 2.0  # of the trust: a wrong shape costs more than a wrong step
_RADIUS = 4.0  # of the model's reach, in radii of the newest generation
_WIDEST = 0.15  # spread in box widths, under full trust
_MOST_POINTS = 600  # unless the diagonal terms need more; a fit costs their cube
_FIRST_SUCCESS, _PROMISING = 0.3, 0.2  # how often the optimum is the best of its generation
_SUCCESS_RATE = 0.4  # for each test
_TEST_INTERVAL = 15  # candidates for each test of an optimum that has been failing
_CLOSING_IN = 0.3  # how much of the step size a whole move to a proven optimum takes away

_BLAS = ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """LAPACK rounds differently with more threads, and no result may depend on their number."""
    with _BLAS.limit(limits=1, user_api="blas"):
        yield


class Assistant(Lane):
    """Works on one lane of an engine, between its generations."""

    PREFIX = "model_"
    LEARNT = (
        *("points", "values", "excesses", "details"),
        *("variances", "correlation", "optimum", "proposed", "success"),
    )

    def __init__(self, engine: Engine, pack: int, lane: int) -> None:
        super().__init__(engine, pack, lane)
        self.guard = Guard(engine, pack, lane) if self._settings["guarded"] else None
        self.details = np.zeros((0, 1))  # of this generation so far: objective, then excesses
        self._forget()

    def _forget(self) -> None:
        self.points, self.values = np.zeros((0, len(self._mean))), np.zeros(0)
        self.excesses = np.zeros((0, 0))  # of each point over each limit
        self.variances = regression.FIRST_VARIANCES
        self.correlation = 0.0  # of forecast and outcome, smoothed
        self.optimum = np.zeros(0)  # empty unless the model is trusted
        self.proposed = False  # whether the optimum has a place in this generation
        self.success = _FIRST_SUCCESS  # how often it was its generation's best, smoothed

    def parts(self) -> list[Lane]:
        """All that has something to store."""
        return [self, self.guard, self.guard.edges] if self.guard else [self]

    def note(self, values: Floats, excesses: Floats) -> None:
        """Take what a ranking hides: the objective of infeasible points, and each excess."""
        rows = np.column_stack([values, excesses])
        rows[np.isnan(rows)] = np.inf  # unknown; unlike NaN, it lets equal states compare equal
        is_same = self.details.shape[1] == rows.shape[1]
        self.details = np.vstack([self.details, rows]) if is_same else rows

    def propose(self) -> None:
        """Simulate the model's optimum if the model is all but exact, or the budget is ending.

        Otherwise the place is worth more to the search, as one of a mirrored pair. Among obstacles
        the optimum is simulated as a test, since a good forecast does not show it to be allowed.
        """
        run, settings = self._run, self._settings
        if not run["drawing"]:
            return
        if self.guard:
            self.guard.inspect()
        each = -(-run["population"] // settings["seats"])
        is_last = run["iteration"] + 2 * each > settings["iterations"]
        if run["cautious"]:
            interval = -(-_TEST_INTERVAL // run["population"])
            is_due = self.success > _PROMISING or run["generation"] % interval == 0
        else:
            is_due = self.correlation > _EXACT
        self.proposed = bool(self.optimum.size and (is_last or is_due))
        if self.proposed:
            self._offspring[0] = self.optimum

    def steer(self) -> None:
        """Follow a generation's update. The engine must factorise the covariance afterwards."""
        run = self._run
        if not run["complete"]:
            return
        ranked = self._offspring_values[: run["size"]]
        # Only a guarded run can afford a model that sees past limits and failures.
        has_details = self.guard is not None and len(self.details) == len(ranked)
        details = self.details if has_details else ranked[:, None]
        self.details, self.optimum = np.zeros((0, 1)), np.zeros(0)
        if self.guard:
            self.guard.review(details[:, 0])
        if run["updates"] == 0:  # a restart
            self._forget()
        elif self._settings["model_step"] or self._settings["model_shape"]:
            self._learn(ranked, details)
        if self.guard:
            self.guard.rein_in()

    def _learn(self, ranked: Floats, details: Floats) -> None:
        """Fit the model anew, and follow it as far as it has earned."""
        if self.proposed:
            has_won = ranked.argmin() == 0 and ranked[0] < min(ranked.max(), INFEASIBLE)
            self.success += _SUCCESS_RATE * (float(has_won) - self.success)
        newest = self._remember(details[:, 0], details[:, 1:])
        with np.errstate(all="ignore"):  # wild values overflow, and the fit then says so
            model = self._fit(newest) if newest else None
            trust = (self.correlation - _USELESS_CORRELATION) / (1 - _USELESS_CORRELATION)
            if model is None or trust <= 0:
                return
            self.optimum = self._allowed_optimum(model)
        if self.optimum.size:
            self._follow(model, trust)

    def _allowed_optimum(self, model: Quadratic) -> Floats:
        """The model's lowest point within the limits and edges. Empty if it knows of none."""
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
        run = self._run
        heed = self.success if run["cautious"] else 1.0
        share = heed * self._settings["model_step"] * trust**_STEP_POWER
        self._mean += share * (self.optimum - self._mean)
        if run["cautious"]:
            # Selection steps back from a wall, and the model returns the mean to it. CSA must not
            # take those ever equal steps for a journey, or the step size grows without end.
            self._sigma_path *= 1 - share
            run["sigma"] *= 1 - _CLOSING_IN * share
        rate = heed * self._settings["model_shape"] * trust**_SHAPE_POWER
        factor = model.stretch(rate) @ self._factor
        # Bounds would clip an overlong axis across the short ones, which blinds selection.
        _, lengths, axes = np.linalg.svd(factor)
        factor = np.minimum(lengths, _WIDEST / trust / run["sigma"])[:, None] * axes
        self._covariance[...] = factor.T @ factor

    def _remember(self, values: Floats, excesses: Floats) -> int:
        """Add a generation to the data, and say how many of its points stay."""
        count, n = len(values), len(self._mean)
        is_usable = ~self.guard.is_void(values) if self.guard else values < INFEASIBLE
        usable = values[is_usable]
        if usable.size == 0 or usable.min() == usable.max():
            return 0
        if self.excesses.shape != (len(self.values), excesses.shape[1]):
            self.excesses = np.full((len(self.values), excesses.shape[1]), np.inf)
        if not self.guard:  # only this keeps the model away from failures
            values = np.minimum(values, usable.max())
        values = np.concatenate([self.values, values])
        rows = np.flatnonzero(~self.guard.is_void(values)) if self.guard else np.arange(len(values))
        enough = (n + 1) * (n + 2) // 2 + max(2 * count, 3 * n)
        kept = min(enough, max(_MOST_POINTS, 3 * n))
        rows = rows[-kept:]
        self.values = values[rows]
        self.excesses = np.concatenate([self.excesses, excesses])[rows]
        self.points = np.concatenate([self.points, self._offspring[:count]])[rows]
        return min(usable.size if self.guard else count, kept // 2)

    def _fit(self, newest: int) -> Quadratic | None:
        inverse = np.linalg.inv(self._factor)
        radius = np.linalg.norm((self.points[-newest:] - self._mean) @ inverse) / np.sqrt(newest)
        frame = Frame(self._mean.copy(), radius * self._factor, inverse / radius)
        rng = np.random.default_rng([self._run["seed"], self._run["generation"]])
        fit = regression.fit(self.points, self.values, newest, frame, self.variances, rng)
        if fit is None:
            self.variances = regression.FIRST_VARIANCES
            return None
        self.variances = fit.variances
        if len(self.values) > newest:
            latest = _rank_correlation(fit.forecast, self.values[-newest:])
            self.correlation += (1 - (1 - _CORRELATION_RATE) ** newest) * (
                latest - self.correlation
            )
        return fit.quadratic


def _rank_correlation(a: Floats, b: Floats) -> float:
    """Spearman's, with ties in their given order."""
    ranks_a, ranks_b = (np.argsort(np.argsort(each, kind="stable")) for each in (a, b))
    return float(1 - 6 * np.mean((ranks_a - ranks_b) ** 2) / (len(a) ** 2 - 1))
