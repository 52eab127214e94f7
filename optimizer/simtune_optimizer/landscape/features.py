"""The 68 features of Thomaser et al. 2023, section 4, under flacco's names."""

import math
import os
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike

from simtune_optimizer.arrays import Floats
from simtune_optimizer.landscape.clustering import dispersion, nearest_better_clustering
from simtune_optimizer.landscape.distribution import distribution, principal_components
from simtune_optimizer.landscape.geometry import Geometry
from simtune_optimizer.landscape.information import information_content
from simtune_optimizer.landscape.level_sets import level_sets
from simtune_optimizer.landscape.regression import Regressions

FEWEST_POINTS = 16
POINTS_PER_THREAD = 2000  # with fewer, numpy's calls are so short that threads wait for the GIL
MOST_THREADS = 8


class Design:
    """Distinct sample points, with all the work done that does not depend on the objective."""

    def __init__(self, x: Floats) -> None:
        self.x = x = x[:, np.ptp(x, axis=0) > 0]  # a parameter that never varies says nothing
        self.geometry = Geometry(x)
        self.regressions = Regressions(x)
        self.components = principal_components(x, "x")
        self.standard_x = (x - x.mean(axis=0)) / x.std(axis=0)

    def features(self, y: Floats) -> dict[str, float]:
        """Return the features of the values `y`, which must not be constant.

        A feature that this sample cannot support is NaN.
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            found = {
                **distribution(y),
                **level_sets(self.standard_x, y),
                **self.regressions.features(y),
                **information_content(self.geometry, y),
                **dispersion(self.geometry, y),
                **nearest_better_clustering(self.geometry, y),
                **self.components,
                **principal_components(np.column_stack([self.x, y]), "init"),
            }
        return {name: float(v) if math.isfinite(v) else math.nan for name, v in found.items()}

    def features_of_each(
        self, problems: Iterable[Floats]
    ) -> Generator[dict[str, float], None, None]:
        """Yield the features of each array of values, in order. Close the generator to stop early.

        It uses several cores where that pays.
        """
        threads = min(len(self.x) // POINTS_PER_THREAD, os.cpu_count() or 1, MOST_THREADS)
        if threads < 2:
            yield from map(self.features, problems)
        else:
            with ThreadPoolExecutor(threads) as executor:
                yield from executor.map(self.features, problems)


def standardised(y: Floats) -> Floats:
    """Return the values in standard deviations above the best, which is the same in any unit."""
    gaps = (y - y.min()) / np.ptp(y)  # first to [0, 1], where squares cannot overflow
    return np.asarray(gaps / gaps.std())


def usable_sample(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    """Leave out points without a finite value, and average the values of a repeated point."""
    points, values = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if points.ndim != 2 or values.shape != points.shape[:1]:
        raise ValueError(
            "x must be (samples, parameters) and y (samples,), "
            f"not {points.shape} and {values.shape}"
        )
    if not np.isfinite(points).all():
        raise ValueError("x must hold finite numbers only")
    points, values = points[np.isfinite(values)], values[np.isfinite(values)]
    _, first, group = np.unique(points, axis=0, return_index=True, return_inverse=True)
    if len(first) < FEWEST_POINTS:
        raise ValueError(f"{FEWEST_POINTS} distinct points must have a value, but {len(first)} do")
    group, order = group.ravel(), np.argsort(first)
    # Averaging the departures from a point's first value keeps equal values exactly equal.
    means = values[first] + np.bincount(group, values - values[first][group]) / np.bincount(group)
    if np.ptp(means) == 0:
        raise ValueError(f"every sample has the same value, {means[0]:g}")
    return points[first[order]], means[order]


def landscape_features(
    x: ArrayLike, y: ArrayLike, *, standardise: bool = False
) -> dict[str, float]:
    """Return the features of values `y`, to be minimised, at points `x` (samples, parameters).

    They are in the units of `x` and `y`, as in flacco, unless `standardise` removes those of `y`.
    Samples whose value is NaN or infinite are left out. A feature that the rest cannot support
    is NaN.
    """
    points, values = usable_sample(x, y)
    return Design(points).features(standardised(values) if standardise else values)
