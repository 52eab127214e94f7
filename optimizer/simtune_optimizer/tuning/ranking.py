"""Scores the runs of a configuration, and orders configurations by their scores."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simtune_optimizer.arrays import Floats
from simtune_optimizer.tuning.runs import Runs

PRECISION = 1e-8  # BBOB's: a function counts as solved here


class Scores(NamedTuple):
    """The utility, expected running time and fixed-cost error of some runs (see `measures`)."""

    utility: float
    ert: float  # in evaluations; infinite unless a run reached the target
    fce: float


@dataclass(frozen=True)
class Ranking:
    """Orders by utility (Thomaser et al., Eq. 12) or, given a target, by ERT, then FCE (Lubben)."""

    target: float | None = None

    def key(self, scores: Scores) -> tuple[float, ...]:
        """Return the key to sort by, best first. Without a success, an ERT is infinite."""
        return (scores.utility,) if self.target is None else (scores.ert, scores.fce)

    def scores(self, runs: Runs) -> Scores:
        """Score runs on all their instances."""
        every_instance = np.arange(min(runs.instances, len(runs)))
        return self.resampled(runs, every_instance[np.newaxis])[0]

    def resampled(self, runs: Runs, picks: NDArray[np.int64]) -> list[Scores]:
        """Score the runs once for each row of `picks`, which lists instances by position."""
        shape = (len(runs.delta_f), -1, picks.shape[1])  # functions, runs on each, instances
        delta_f, spent = runs.delta_f.reshape(shape), runs.spent.reshape(shape)
        target = -np.inf if self.target is None else self.target

        def mean(by_run: Floats | NDArray[np.bool]) -> Floats:
            return np.asarray(by_run.mean(axis=(0, 1))[picks].mean(axis=1))

        by_instance = np.median(delta_f, axis=1) + delta_f.std(axis=1)  # Eq. 11
        utility = _across_functions(by_instance[:, picks].mean(axis=2))
        with np.errstate(divide="ignore"):
            ert = mean(spent) / mean(delta_f <= target)
        fce = mean(np.maximum(delta_f, target))
        return list(map(Scores, utility.tolist(), ert.tolist(), fce.tolist()))


def _across_functions(utilities: Floats) -> Floats:
    """Return the geometric mean of the functions' utilities.

    Functions differ in scale by many decades, so a plain mean would tune for just one.
    """
    if len(utilities) == 1:
        return np.asarray(utilities[0])
    return np.asarray(np.exp(np.log(np.maximum(utilities, PRECISION)).mean(axis=0)))
