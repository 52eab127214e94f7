"""Steers one run by a model of its recent evaluations, as far as the model has predicted them."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import ThreadpoolController

from simtune_optimizer.assistance import regression
from simtune_optimizer.assistance.quadratic import Frame, Quadratic
from simtune_optimizer.engine.state import INFEASIBLE, Engine, Floats

_USELESS_CORRELATION = 0.16
_EXACT = 0.99  # a correlation
_CORRELATION_RATE = 0.045  # for each new point
_STEP_POWER, _SHAPE_POWER = 1.4, 2.0  # of the trust: a wrong shape costs more than a wrong step
_RADIUS = 4.0  # of the model's reach, in radii of the newest generation
_WIDEST = 0.15  # spread in box widths, under full trust
_MOST_POINTS = 600  # unless the diagonal terms need more; a fit costs their cube

_BLAS = ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """LAPACK rounds differently with more threads, and no result may depend on their number."""
    with _BLAS.limit(limits=1, user_api="blas"):
        yield


class Assistant:
    """Works on one lane of an engine, between its generations."""

    def __init__(self, engine: Engine, pack: int, lane: int) -> None:
        packs, n = engine.packs, engine.lower.size
        self._settings, self._run = engine.settings[0], packs.runs[pack, lane]
        self._mean = packs.mean[pack, :n, lane]
        self._covariance = packs.covariance[pack, :n, :n, lane]
        self._factor = packs.factor[pack, :n, :n, lane]
        self._offspring = packs.points[pack, :, :n, lane]
        self._offspring_values = packs.values[pack, :, lane]
        self._forget()

    def _forget(self) -> None:
        self.points, self.values = np.zeros((0, len(self._mean))), np.zeros(0)
        self.variances = regression.FIRST_VARIANCES
        self.correlation = 0.0  # of forecast and outcome, smoothed
        self.optimum = np.zeros(0)  # empty unless the model is trusted

    def state(self) -> dict[str, NDArray[Any]]:
        """A copy of what the model has learnt."""
        names = "points", "values", "variances", "correlation", "optimum"
        return {f"model_{name}": np.array(getattr(self, name)) for name in names}

    def restore(self, state: Mapping[str, ArrayLike]) -> None:
        """Go on from `state()`. Without the model's entries, start it afresh."""
        for key in self.state().keys() & state.keys():
            setattr(self, key.removeprefix("model_"), np.array(state[key], dtype=float))

    def propose(self) -> None:
        """Simulate the model's optimum if the model is all but exact, or the budget is ending.

        Otherwise the place is worth more to the search, as one of a mirrored pair.
        """
        run, settings = self._run, self._settings
        each = -(-run["population"] // settings["seats"])
        is_last = run["iteration"] + 2 * each > settings["iterations"]
        if self.optimum.size and run["drawing"] and (is_last or self.correlation > _EXACT):
            self._offspring[0] = self.optimum

    def steer(self) -> None:
        """Follow a generation's update. The engine must factorise the covariance afterwards."""
        run = self._run
        if not run["complete"]:
            return
        self.optimum = np.zeros(0)
        if run["updates"] == 0:  # a restart
            self._forget()
            return
        newest = self._remember(int(run["size"]))
        with np.errstate(all="ignore"):  # wild values overflow, and the fit then says so
            model = self._fit(newest) if newest else None
        trust = (self.correlation - _USELESS_CORRELATION) / (1 - _USELESS_CORRELATION)
        if model is None or trust <= 0:
            return
        self.optimum = model.minimum(_RADIUS)
        share = self._settings["model_step"] * trust**_STEP_POWER
        self._mean += share * (self.optimum - self._mean)
        factor = model.stretch(self._settings["model_shape"] * trust**_SHAPE_POWER) @ self._factor
        # Bounds would clip an overlong axis across the short ones, which blinds selection.
        _, lengths, axes = np.linalg.svd(factor)
        factor = np.minimum(lengths, _WIDEST / trust / run["sigma"])[:, None] * axes
        self._covariance[...] = factor.T @ factor

    def _remember(self, count: int) -> int:
        """Add a generation to the data, and say how many of its points stay."""
        values = self._offspring_values[:count]
        usable = values[values < INFEASIBLE]
        if usable.size == 0 or usable.min() == usable.max():
            return 0
        n = len(self._mean)
        enough = (n + 1) * (n + 2) // 2 + max(2 * count, 3 * n)
        kept = min(enough, max(_MOST_POINTS, 3 * n))
        # A failure counts as the worst of its generation, which keeps the model away from it.
        self.values = np.concatenate([self.values, np.minimum(values, usable.max())])[-kept:]
        self.points = np.concatenate([self.points, self._offspring[:count]])[-kept:]
        return min(count, kept // 2)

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
