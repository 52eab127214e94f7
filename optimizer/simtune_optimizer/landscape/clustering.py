"""Where the good points lie: dispersion, and nearest-better clustering."""

import numpy as np

from simtune_optimizer.arrays import Floats
from simtune_optimizer.landscape.geometry import Geometry, mean_and_median_distance

PERCENTS = (2, 5, 10, 25)


def dispersion(geometry: Geometry, y: Floats) -> dict[str, float]:
    """Compare the distances among the best few percent of the points with those among all."""
    limits = np.quantile(y, np.divide(PERCENTS, 100))
    means, medians = np.array([mean_and_median_distance(geometry.x[y <= at]) for at in limits]).T
    comparisons = {
        "ratio_mean": means / geometry.mean_distance,
        "ratio_median": medians / geometry.median_distance,
        "diff_mean": means - geometry.mean_distance,
        "diff_median": medians - geometry.median_distance,
    }
    return {
        f"disp.{name}_{percent:02}": value
        for name, values in comparisons.items()
        for percent, value in zip(PERCENTS, values, strict=True)
    }


def nearest_better_clustering(geometry: Geometry, y: Floats) -> dict[str, float]:
    """Compare the distance to each point's nearest better one with that to its nearest of all."""
    better = geometry.nearest_better(y)
    has_better = better >= 0
    to_nearest = geometry.nearest_distance
    to_better = np.where(has_better, geometry.distance(geometry.all_points, better), to_nearest)
    ratios = to_nearest / to_better
    indegrees = np.bincount(better[has_better], minlength=len(y))
    return {
        "nbc.nn_nb.sd_ratio": to_nearest.std() / to_better.std(),
        "nbc.nn_nb.mean_ratio": to_nearest.mean() / to_better.mean(),
        "nbc.nn_nb.cor": np.corrcoef(to_nearest, to_better)[0, 1],
        "nbc.dist_ratio.coeff_var": ratios.std(ddof=1) / ratios.mean(),
        "nbc.nb_fitness.cor": np.corrcoef(indegrees, y)[0, 1],
    }
