"""How well linear and quadratic models fit. Each is factorised once, for any objective."""

import math

import numpy as np
from scipy.linalg import lapack, solve_triangular

from simtune_optimizer.arrays import Floats

SAMPLES_PER_TERM = 1.1  # with fewer, a model fits anything and its adjusted R² is noise
MOST_ENTRIES = 2**27  # in a model's matrix: 1 GB
DEPENDENT = 1e-11  # the share of a term's variance left when the other terms account for it
RESOLUTION = 1e-9  # effects below this share of the objective's spread are rounding errors


class Regressions:
    """The linear and quadratic models of one set of points, with and without interactions."""

    def __init__(self, x: Floats) -> None:
        # A model spans the same functions after this change of units, and is well conditioned.
        self.centre, self.spread = x.mean(axis=0), x.std(axis=0)
        linear = ((x - self.centre) / self.spread).T
        quadratic = np.concatenate([linear, linear**2])
        self.linear, self.quadratic = LeastSquares(linear), LeastSquares(quadratic)
        self.linear_pairs = LeastSquares(linear, interactions=True)
        self.quadratic_pairs = LeastSquares(quadratic, interactions=True)

    def features(self, y: Floats) -> dict[str, float]:
        """Return the features of the models' fits to the values `y`."""
        floor = RESOLUTION * y.std()
        effects = self.linear.coefficients(y)
        slopes = np.maximum(np.abs(effects), floor) / self.spread
        bends = self.quadratic.coefficients(y)[len(effects) :]
        curvatures = np.maximum(np.abs(bends), floor) / self.spread**2
        if np.abs(bends).max() < floor:  # a plane bends alike, not at all, along every axis
            curvatures[:] = 1.0
        length, ratio = float(np.linalg.norm(slopes)), slopes.max() / slopes.min()
        return {
            "ela_meta.lin_simple.adj_r2": self.linear.adjusted_r2(y),
            "ela_meta.lin_simple.intercept": y.mean() - effects @ (self.centre / self.spread),
            "ela_meta.lin_simple.coef.min": slopes.min(),
            "ela_meta.lin_simple.coef.max": slopes.max(),
            "ela_meta.lin_simple.coef.max_by_min": ratio,
            "ela_meta.lin_w_interact.adj_r2": self.linear_pairs.adjusted_r2(y),
            "ela_meta.quad_simple.adj_r2": self.quadratic.adjusted_r2(y),
            "ela_meta.quad_simple.cond": curvatures.max() / curvatures.min(),
            "ela_meta.quad_w_interact.adj_r2": self.quadratic_pairs.adjusted_r2(y),
            # flacco fits a plane in each cell of a grid. In many dimensions there is one cell.
            "limo.avg_length.reg": length,
            "limo.avg_length.norm": float(np.linalg.norm(slopes / length)),
            "limo.length.mean": length,
            "limo.ratio.mean": ratio,
        }


class LeastSquares:
    """Least squares on a constant, the rows of `factors` and maybe the product of every two."""

    def __init__(self, factors: Floats, *, interactions: bool = False) -> None:
        count, samples = factors.shape
        self.size = count * (count + 1) // 2 if interactions else count
        self.is_supported = (
            samples > SAMPLES_PER_TERM * (self.size + 1) and samples * self.size <= MOST_ENTRIES
        )
        if not self.is_supported:
            return
        self.terms = np.empty((self.size, samples))
        self.terms[:count] = factors
        if interactions:
            end = count
            for index in range(1, count):
                np.multiply(factors[:index], factors[index], out=self.terms[end : end + index])
                end += index
        self.terms -= self.terms.mean(axis=1, keepdims=True)
        # Pivoting sets aside terms that repeat others, as x² does for a two-valued parameter.
        gram = self.terms @ self.terms.T
        factor, pivots, rank, _ = lapack.dpstrf(gram, tol=DEPENDENT * samples)
        self.factor, self.independent = np.asfortranarray(factor[:rank, :rank]), pivots[:rank] - 1

    def adjusted_r2(self, y: Floats) -> float:
        """Return the adjusted R² of the fit to `y`, or NaN if the sample cannot support it."""
        if not self.is_supported:
            return math.nan
        unexplained = max(0.0, 1 - (self._projection(y) ** 2).sum() / (len(y) * y.var()))
        return float(1 - unexplained * (len(y) - 1) / (len(y) - len(self.independent) - 1))

    def coefficients(self, y: Floats) -> Floats:
        """Return the coefficients of the fit to `y`: NaN unless the sample determines all."""
        found = np.full(self.size, np.nan)
        if self.is_supported and len(self.independent) == self.size:
            found[self.independent] = solve_triangular(self.factor, self._projection(y))
        return found

    def _projection(self, y: Floats) -> Floats:
        """Return y's coordinates in an orthonormal basis of the terms."""
        moments = (self.terms @ (y - y.mean()))[self.independent]
        return np.asarray(solve_triangular(self.factor, moments, trans="T", check_finite=False))
