"""How good a set of runs is. An error is a run's best value minus the optimal one."""

import numpy as np
from numpy.typing import ArrayLike


def utility(errors: ArrayLike, problems: ArrayLike | None = None) -> float:
    """Return the median plus the standard deviation of the errors, averaged over the problems.

    This is Eq. 11-12 of Thomaser et al. (2023). `errors` is (problems, runs), or flat with
    `problems` naming each run's problem.
    """
    values = _at_least_one(errors)
    if problems is None:
        groups = list(np.atleast_2d(values))
    else:
        labels = _one_per_run(values, problems)
        groups = [values[labels == label] for label in np.unique(labels)]
    scores = [np.median(g) + np.std(g) if np.isfinite(g).all() else np.inf for g in groups]
    return float(np.mean(scores))


def ert(evaluations: ArrayLike, succeeded: ArrayLike) -> float:
    """Return the expected running time: all evaluations per success, or infinity with no success.

    A run that succeeded counts its evaluations up to the target, any other all that it used.
    """
    spent = _at_least_one(evaluations)
    successes = np.count_nonzero(_one_per_run(spent, succeeded))
    return float(spent.sum() / successes) if successes else np.inf


def fce(errors: ArrayLike, target: float = 0.0) -> float:
    """Return the fixed-cost error: the mean of the errors, each raised to at least `target`."""
    return float(np.maximum(_at_least_one(errors), target).mean())


def _at_least_one(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if array.size == 0:
        raise ValueError("a measure needs at least one run")
    return array


def _one_per_run(values: np.ndarray, others: ArrayLike) -> np.ndarray:
    array = np.asarray(others)
    if array.shape != values.shape:
        raise ValueError(f"expected one entry per run, {values.shape}, but got {array.shape}")
    return array
