"""The covariance function of the Gaussian processes, and its fit by marginal likelihood.

It is a Matérn 5/2 term, a quadratic trend and noise. The Matérn term measures distance through a
learnt matrix, so it finds parameters that do nothing, and valleys that run across parameters.
Equation numbers are those of Rasmussen and Williams (2006).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from simtune_optimizer.arrays import Floats

LEVEL_VARIANCE = 10.0  # of the constant term. All variances are in units of the Matérn term's.
VARIANCES = 5  # of the slopes, squares, sum of squares, all products, and the noise
MOST_MIXED = 16  # parameters; beyond that, n² more unknowns would only fit chance
MIXING_SPREAD = 0.8  # of each column of the mixing, in its prior

# Each logarithm has a normal prior, and bounds.
LENGTH_MEAN, LENGTH_BOUNDS = 0.3, (-4.0, 5.0)
TREND_MEANS, TREND_SPREAD, TREND_BOUNDS = (-2.0, -2.0, -2.0, -3.0), 3.0, (-12.0, 12.0)
NOISE_BOUNDS = (-23.0, 3.0)
NOISE_PRIORS = {False: (-9.0, 5.0), True: (-3.0, 2.0)}  # mean and spread, by whether it is noisy


class Hyperparameters(NamedTuple):
    """What a fit has learnt, in a form that outlasts its points."""

    metric: Floats  # a step d in the unit cube has the squared length d @ metric @ d
    log_variances: Floats


def matern(squared_distances: Floats) -> tuple[Floats, Floats]:
    """Return the correlations of (4.17), and their slopes by half the squared distance."""
    r = np.sqrt(5 * np.maximum(squared_distances, 0))
    decay = np.exp(-r)
    first_terms = (1 + r) * decay
    return first_terms + r * r / 3 * decay, -5 / 3 * first_terms


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Return the squared distance of each row of `a` from each row of `b`."""
    distances: Floats = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    return distances


def trend_features(u: Floats) -> Floats:
    """Return each coordinate, each square and the sum of the squares, as columns."""
    squares = u * u
    return np.hstack([u, squares * math.sqrt(u.shape[1] / 2), squares.sum(axis=1, keepdims=True)])


def symmetric_power(matrix: Floats, power: float) -> Floats:
    """Raise a symmetric, positive matrix to a power."""
    values, axes = np.linalg.eigh(matrix)
    powered: Floats = (axes * np.maximum(values, 1e-14 * values[-1]) ** power) @ axes.T
    return powered


@dataclass(frozen=True)
class Covariance:
    """The covariance of the training points under one choice of hyperparameters."""

    inverse_lengths: Floats  # as a column
    stretch: Floats  # turns scaled coordinates into those of the Matérn term
    variances: Floats
    stretched: Floats  # the training points
    slopes: Floats  # of the Matérn term, between each two of them
    cholesky: Floats


class Kernel:
    """The covariance function on one set of points.

    Its unknowns are one vector: log lengths, log variances and, with few parameters, a mixing.
    """

    def __init__(self, points: Floats, whitening: Floats, is_noisy: bool) -> None:
        """Centre and scale the points. `whitening` is the best guess at a metric's square root."""
        self.n = n = points.shape[1]
        self.origin = points.mean(axis=0)
        spread = math.sqrt(np.square((points - self.origin) @ whitening).sum(axis=1).mean())
        self.scaling = whitening / max(spread, 1e-12)
        self.points = self.scaled(points)
        self.features = trend_features(self.points)
        slopes, squares, bowl = (f @ f.T for f in np.split(self.features, [n, 2 * n], axis=1))
        self._trends = slopes, squares, bowl, slopes**2
        self._mixed = n * n if 1 < n <= MOST_MIXED and not is_noisy else 0
        self._mixing_unit = MIXING_SPREAD / math.sqrt(n)
        noise, self._noise_spread = NOISE_PRIORS[is_noisy]
        self._prior = np.array([*[LENGTH_MEAN] * n, *TREND_MEANS, noise, *[0.0] * self._mixed])

    def scaled(self, points: Floats) -> Floats:
        """Return points in the coordinates in which the training points are about 1 apart."""
        scaled: Floats = (points - self.origin) @ self.scaling
        return scaled

    def unknowns(self, known: Hyperparameters | None) -> Floats:
        """Express an earlier fit in these coordinates, or return the prior's mean."""
        if known is None:
            return self._prior.copy()
        inverse = np.linalg.inv(self.scaling)
        stretch = symmetric_power(inverse @ known.metric @ inverse.T, 0.5)
        mixing = (stretch / stretch.diagonal()[:, None] - np.eye(self.n)) / self._mixing_unit
        lengths = np.clip(-np.log(stretch.diagonal()), *LENGTH_BOUNDS)
        return np.concatenate([lengths, known.log_variances, mixing.ravel()[: self._mixed]])

    def hyperparameters(self, covariance: Covariance) -> Hyperparameters:
        """Express a fit in the unit cube, for the next one to start from."""
        root = self.scaling @ covariance.stretch
        return Hyperparameters(root @ root.T, np.log(covariance.variances))

    def covariance(self, unknowns: Floats) -> Covariance:
        """Build and factor the training points' covariance."""
        n = self.n
        variances, stretch = np.exp(unknowns[n : n + VARIANCES]), np.eye(n)
        if self._mixed:
            stretch += self._mixing_unit * unknowns[n + VARIANCES :].reshape(n, n)
        inverse_lengths = np.exp(-unknowns[:n, None])
        stretch *= inverse_lengths
        stretched = self.points @ stretch
        matrix, slopes = matern(squared_distances(stretched, stretched))
        matrix += LEVEL_VARIANCE
        for variance, trend in zip(variances[:-1], self._trends, strict=True):
            matrix += variance * trend
        cholesky = _factor(matrix, variances[-1])
        return Covariance(inverse_lengths, stretch, variances, stretched, slopes, cholesky)

    def fit(self, unknowns: Floats, targets: Floats, steps: int) -> Floats:
        """Improve the unknowns for these standardised outputs, which all share them."""
        bounds: list[tuple[float, float]] = [LENGTH_BOUNDS] * self.n
        bounds += [TREND_BOUNDS] * len(TREND_MEANS) + [NOISE_BOUNDS]
        bounds += [(-math.inf, math.inf)] * self._mixed
        options = {"maxfun": steps, "maxiter": steps, "ftol": 1e-4}
        found: Floats = minimize(
            self.loss, unknowns, (targets,), "L-BFGS-B", jac=True, bounds=bounds, options=options
        ).x
        return found

    def loss(self, unknowns: Floats, targets: Floats) -> tuple[float, Floats]:
        """Return minus the log posterior, by (5.8), and its gradient, by (5.9).

        Each output's amplitude is set to its likeliest value, and the outputs count as one.
        """
        covariance, (count, outputs) = self.covariance(unknowns), targets.shape
        inverse = lapack.dpotri(covariance.cholesky, lower=1)[0]
        inverse = inverse + inverse.T - np.diag(inverse.diagonal())
        weights = inverse @ targets
        misfits = np.maximum((weights * targets).sum(axis=0), 1e-12)
        value = count / 2 * np.log(misfits).mean() + np.log(covariance.cholesky.diagonal()).sum()
        weights *= np.sqrt(count / misfits / outputs)
        gradient = self._chain(covariance, (inverse - weights @ weights.T) / 2)
        offsets = unknowns - self._prior
        pull = self._pull_of_prior(offsets)
        return float(value + pull @ offsets / 2), gradient + pull

    def _chain(self, covariance: Covariance, by_entry: Floats) -> Floats:
        """Turn a gradient by the covariance's entries into one by the unknowns."""
        by_variance = [*(np.vdot(by_entry, trend) for trend in self._trends), np.trace(by_entry)]
        pairs, z = by_entry * covariance.slopes, covariance.stretched
        by_stretch = 2 * self.points.T @ (pairs.sum(axis=1)[:, None] * z - pairs @ z)
        by_length = -(by_stretch * covariance.stretch).sum(axis=1)
        by_mixing = (covariance.inverse_lengths * by_stretch * self._mixing_unit).ravel()
        by_log_variance = covariance.variances * by_variance
        return np.concatenate([by_length, by_log_variance, by_mixing[: self._mixed]])

    def _pull_of_prior(self, offsets: Floats) -> Floats:
        """Return the gradient of the prior's loss. The lengths vary around their own mean."""
        n, pull = self.n, offsets.copy()
        pull[:n] -= offsets[:n].mean() * (1 - 1 / n)
        pull[n : n + VARIANCES] /= np.square(
            [TREND_SPREAD] * len(TREND_MEANS) + [self._noise_spread]
        )
        return pull


def _factor(matrix: Floats, noise: float) -> Floats:
    """Add the noise to a covariance, and as much more as its Cholesky factor needs to exist."""
    diagonal = np.diag_indices(len(matrix))
    matrix[diagonal] += noise
    for share in 10.0 ** np.arange(-13, 2, 2):
        matrix[diagonal] += share * matrix[diagonal].max()
        cholesky: Floats
        cholesky, has_failed = lapack.dpotrf(matrix, lower=1, clean=1)
        if not has_failed:
            return cholesky
    raise np.linalg.LinAlgError("the covariance is not finite")
