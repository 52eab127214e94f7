"""How good a set of runs is. An error is a run's best value minus the optimal one."""

import numpy as np
from numpy.typing import ArrayLike


def utility(errors: ArrayLike, problems: ArrayLike | None = None) -> float:
    """Thomaser et al. (2023), Eq. 11-12: median plus standard deviation, averaged over problems.

    `errors` is (problems, runs), or flat with `problems` naming each run's problem.
    """
    values = _some(errors)
    if problems is None:
        groups = list(np.atleast_2d(values))
    else:
        labels = _matching(values, problems)
        groups = [values[labels == label] for label in np.unique(labels)]
    scores = [np.median(g) + np.std(g) if np.isfinite(g).all() else np.inf for g in groups]
    return float(np.mean(scores))


def ert(evaluations: ArrayLike, succeeded: ArrayLike) -> float:
    """Expected running time: all evaluations per success; infinite if there is none.

    A run that succeeded counts its evaluations up to the target, any other all that it used.
    """
    spent = _some(evaluations)
    successes = np.count_nonzero(_matching(spent, succeeded))
    return float(spent.sum() / successes) if successes else np.inf


def fce(errors: ArrayLike, target: float = 0.0) -> float:
    """Fixed-cost error: the mean error. A run that passes `target` counts as just reaching it."""
    return float(np.maximum(_some(errors), target).mean())


def _some(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if array.size == 0:
        raise ValueError("a measure needs at least one run")
    return array


def _matching(values: np.ndarray, others: ArrayLike) -> np.ndarray:
    array = np.asarray(others)
    if array.shape != values.shape:
        raise ValueError(f"expected one entry per run, {values.shape}, but got {array.shape}")
    return array
