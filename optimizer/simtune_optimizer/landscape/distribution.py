"""The shape of the objective's distribution, and the principal components of the sample."""

import numpy as np

from simtune_optimizer.arrays import Floats

GRID = 512
LEAST_PEAK_MASS = 0.01
EXPLAINED_SHARE = 0.9


def distribution(y: Floats) -> dict[str, float]:
    """Return the skewness, the kurtosis and the number of peaks of the values."""
    z = (y - y.mean()) / y.std(ddof=1)
    squares = z * z
    return {
        "ela_distr.skewness": (squares * z).mean(),
        "ela_distr.kurtosis": (squares * squares).mean() - 3,
        "ela_distr.number_of_peaks": _count_peaks(z),
    }


def _count_peaks(z: Floats) -> int:
    """Count the stretches between valleys of a Gaussian kernel density that hold enough mass."""
    bandwidth = len(z) ** -0.2  # Scott's rule
    counts, edges = np.histogram(z, GRID, (z.min() - 3 * bandwidth, z.max() + 3 * bandwidth))
    offsets = np.arange(1 - GRID, GRID) * (edges[1] - edges[0])
    gaussian = np.exp(-0.5 * np.minimum(offsets / bandwidth, 30) ** 2)
    density = np.convolve(gaussian, counts, "valid")
    change = np.diff(density)
    valleys = 1 + np.flatnonzero((change[:-1] < 0) & (change[1:] >= 0))
    masses = np.add.reduceat(density, [0, *valleys]) / density.sum()
    return int(np.count_nonzero(masses > LEAST_PEAK_MASS))


def principal_components(columns: Floats, label: str) -> dict[str, float]:
    """Return the features that say how much variance the principal components explain.

    flacco takes them of the points alone (label "x"), and with the objective beside them ("init").
    """
    covariance = np.atleast_2d(np.cov(columns, rowvar=False))
    spread = np.sqrt(covariance.diagonal())
    features: dict[str, float] = {}
    for kind, matrix in (("cov", covariance), ("cor", covariance / np.outer(spread, spread))):
        shares = np.linalg.eigvalsh(matrix)[::-1].cumsum() / matrix.trace()
        needed = 1 + int(np.count_nonzero(shares < EXPLAINED_SHARE))
        features[f"pca.expl_var.{kind}_{label}"] = needed / len(shares)
        features[f"pca.expl_var_PC1.{kind}_{label}"] = shares[0]
    return features
