"""A Gaussian process of one or more outputs: its predictions, and functions drawn from it."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from simtune_optimizer.arrays import Floats
from simtune_optimizer.modelling.kernel import (
    LEVEL_VARIANCE,
    Hyperparameters,
    Kernel,
    matern,
    squared_distances,
    trend_features,
)
from simtune_optimizer.modelling.warping import Warp

FIRST_STEPS, STEPS = 30, 8  # of a fit; later ones go on from the last
WAVES = 128  # that stand for the Matérn term in a drawn function

Surface = Callable[[Floats], tuple[Floats, Floats]]  # a point's outputs, and a gradient for each


class GaussianProcess:
    """Models outputs that share one kernel. Its predictions are of the warped outputs."""

    def __init__(
        self, kernel: Kernel, warps: Sequence[Warp], known: Hyperparameters | None
    ) -> None:
        """Fit the outputs, each under the likeliest of the warps, going on from an earlier fit."""
        self._kernel = kernel
        unknowns = kernel.unknowns(known)
        self._covariance = kernel.covariance(unknowns)
        self._choose(warps)
        unknowns = kernel.fit(unknowns, self._targets, STEPS if known else FIRST_STEPS)
        self._covariance = kernel.covariance(unknowns)
        self._choose(warps)
        self.hyperparameters = kernel.hyperparameters(self._covariance)
        *of_features, self._of_products, self._of_noise = self._covariance.variances
        self._of_features = np.repeat(of_features, [kernel.n, kernel.n, 1])
        self._weights = self._solve(self._targets)
        misfits = (self._weights * self._targets).mean(axis=0)
        self._amplitude: Floats = np.sqrt(np.maximum(misfits, 1e-20))

    @property
    def smoothed(self) -> Floats:
        """The outputs at the training points, less their noise."""
        smoothed: Floats = self._targets - self._of_noise * self._weights
        return smoothed * self.spread + self._level

    @property
    def noise(self) -> Floats:
        """The standard deviation of each output's noise."""
        return math.sqrt(self._of_noise) * self._amplitude * self.spread

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the standard deviation of each output at each point."""
        kernel, covariance = self._kernel, self._covariance
        u = kernel.scaled(points)
        features = trend_features(u)
        across = matern(squared_distances(u @ covariance.stretch, covariance.stretched))[0]
        across += LEVEL_VARIANCE + self._of_products * (u @ kernel.points.T) ** 2
        across += (features * self._of_features) @ kernel.features.T
        own = 1 + LEVEL_VARIANCE + self._of_products * features[:, -1] ** 2
        own += features**2 @ self._of_features
        explained = solve_triangular(covariance.cholesky, across.T, lower=True, check_finite=False)
        deviation = np.sqrt(np.maximum(own - (explained**2).sum(axis=0), 0))
        mean = across @ self._weights * self.spread + self._level
        return mean, deviation[:, None] * self._amplitude * self.spread

    def mean_surface(self) -> Surface:
        """Return the mean as a function with gradients."""
        return self._in_outer_units(self._interpolation(self._weights))

    def drawn_surface(self, rng: np.random.Generator, daring: float) -> Surface:
        """Draw a function that fits the data, with `daring` times the deviation from the mean.

        It is a function from the prior, corrected by the data (Wilson et al. 2020). The process
        must have a single output.
        """
        kernel, stretch, n = self._kernel, self._covariance.stretch, self._kernel.n
        size = daring * float(self._amplitude[0])
        frequencies = stretch @ rng.normal(size=(n, WAVES)) / np.sqrt(rng.chisquare(5, WAVES) / 5)
        phases = rng.uniform(0, 2 * math.pi, WAVES)
        heights = rng.normal(0, size * math.sqrt(2 / WAVES), WAVES)
        slopes, squares = _trend_parts(rng.normal(0, size * np.sqrt(self._of_features)))
        products = rng.normal(0, size * math.sqrt(self._of_products), (n, n))
        curvature = (products + products.T) / 2 + np.diag(squares)

        def prior(u: Floats) -> Floats:
            waves: Floats = np.cos(u @ frequencies + phases) @ heights
            trend: Floats = u @ slopes + (u @ curvature * u).sum(axis=-1)
            return waves + trend

        noise = rng.normal(0, size * math.sqrt(self._of_noise), len(kernel.points))
        misfit = self._targets - (prior(kernel.points) + noise)[:, None]
        correction = self._interpolation(self._solve(misfit))

        def drawn(u: Floats) -> tuple[Floats, Floats]:
            value, gradient = correction(u)
            of_waves = frequencies @ (np.sin(u @ frequencies + phases) * heights)
            return value + prior(u), gradient + slopes + 2 * curvature @ u - of_waves

        return self._in_outer_units(drawn)

    def _choose(self, warps: Sequence[Warp]) -> None:
        """Take each output under its likeliest warp, and standardise it."""
        losses = []
        for values, log_slope in warps:
            centred = values - values.mean(axis=0)
            misfit = np.maximum((centred * self._solve(centred)).sum(axis=0), 1e-300)
            losses.append(len(values) / 2 * np.log(misfit) - log_slope)
        likeliest = np.argmin(losses, axis=0)
        values = np.column_stack([warps[k].values[:, i] for i, k in enumerate(likeliest)])
        self._level: Floats = values.mean(axis=0)
        spread = values.std(axis=0)
        self.spread: Floats = np.where(spread > 0, spread, 1.0)  # of each output over the points
        self._targets: Floats = (values - self._level) / self.spread

    def _solve(self, right: Floats) -> Floats:
        solution: Floats = cho_solve((self._covariance.cholesky, True), right, check_finite=False)
        return solution

    def _interpolation(self, weights: Floats) -> Surface:
        """Return the weighted sum of the training points' covariances, in scaled coordinates."""
        points, covariance = self._kernel.points, self._covariance
        level = LEVEL_VARIANCE * weights.sum(axis=0)
        slopes, squares = _trend_parts(
            self._of_features[:, None] * (self._kernel.features.T @ weights)
        )

        def interpolated(u: Floats) -> tuple[Floats, Floats]:
            offsets = u @ covariance.stretch - covariance.stretched
            correlations, falls = matern(np.einsum("ij,ij->i", offsets, offsets))
            products = points @ u
            value = (correlations + self._of_products * products**2) @ weights
            by_point = falls[:, None] * offsets
            gradient = covariance.stretch @ (by_point.T @ weights)
            gradient += (points.T * (2 * self._of_products * products)) @ weights
            gradient += slopes + 2 * u[:, None] * squares
            return value + level + u @ slopes + (u * u) @ squares, gradient.T

        return interpolated

    def _in_outer_units(self, standardised: Surface) -> Surface:
        """Let a surface take points of the unit cube, and return warped outputs."""

        def surface(point: Floats) -> tuple[Floats, Floats]:
            value, gradient = standardised(self._kernel.scaled(point))
            outer_gradient = gradient @ self._kernel.scaling.T * self.spread[:, None]
            return value * self.spread + self._level, outer_gradient

        return surface


def _trend_parts(coefficients: Floats) -> tuple[Floats, Floats]:
    """Turn coefficients of `trend_features` into those of each coordinate and of its square."""
    n = len(coefficients) // 2
    return coefficients[:n], coefficients[n:-1] * math.sqrt(n / 2) + coefficients[-1]
