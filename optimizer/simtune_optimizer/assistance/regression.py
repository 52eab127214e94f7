"""Bayesian regression of a full quadratic, on however few points there are.

The value at z is a sum of independent terms, each with a variance of its own: linear, round,
diagonal and full quadratic, and three kinds of noise. The variances follow the evidence (MacKay
1992), so the model grows from a sphere to a full quadratic as the data allow. It is solved in its
kernel form, whose size is the number of points and not the n²/2 coefficients.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from simtune_optimizer.arrays import Floats
from simtune_optimizer.assistance.quadratic import Frame, Quadratic

# Linear, round, diagonal and full; then noise that is constant, relative, and steeper than that.
FIRST_VARIANCES = np.array([1.0, 1.0, 0.1, 0.1, 0.1, 0.1, 0.01])
_LEAST_VARIANCE = 1e-7  # of the largest: a term that was of no use can come back
_LARGEST_CHANGE = 10.0  # of a variance in one fit
_OFFSET_SIZE = 30.0
_JITTER = 1e-9
_FAR_NOISE_POWER = 1.5
_POWERS = np.array([0.0, 0.5, 1.0, 2.0])  # of Box and Cox (1964); 0 is the logarithm
_SCALE_QUANTILE = 1 / 3  # of the newest values: how far it lies above the best is their unit
_LARGEST_GAP = 1e50  # in those units; its fourth power is still a number
_TRACE_PROBES = 7


class Fit(NamedTuple):
    """A fitted model. It and the forecast follow the values up to a monotone map."""

    quadratic: Quadratic
    variances: Floats  # to start the next fit from
    forecast: Floats  # of the newest points, from the older ones alone


def fit(
    points: Floats,
    values: Floats,
    newest: int,
    frame: Frame,
    variances: Floats,
    rng: np.random.Generator,
) -> Fit | None:
    """Fit a quadratic to points that are ordered oldest first. Return None if rounding defeats it.

    The newest points lie about 1 from the frame's centre, and their values are not all equal.
    """
    terms = _Terms(points, frame)
    factor, failed = lapack.dpotrf(terms.kernel(variances), lower=True, overwrite_a=True)
    if failed:
        return None
    innovations = _innovations(values, newest, terms.weights, factor)
    # The factor's last rows condition the newest points on the older ones.
    forecast = factor[-newest:, :-newest] @ innovations[:-newest] / terms.weights[-newest:]

    # A variance grows if its term K explains more, alpha' K alpha, than it would of random data.
    probes = np.column_stack([innovations, rng.choice([-1.0, 1.0], (len(points), _TRACE_PROBES))])
    alphas = lapack.dtrtrs(factor, probes, lower=True, trans=True)[0]
    quadratic_forms = terms.quadratic_forms(alphas)
    evidence = quadratic_forms[:, 0] / np.mean(innovations**2) / quadratic_forms[:, 1:].mean(axis=1)
    revised = variances * np.clip(evidence, 1 / _LARGEST_CHANGE, _LARGEST_CHANGE)
    revised = np.maximum(revised / revised.max(), _LEAST_VARIANCE)
    if not np.isfinite(revised).all():
        return None
    return Fit(terms.quadratic(variances, alphas[:, 0]), revised, forecast)


class _Terms:
    """The model's terms at some points, each scaled to vary by about 1 among the newest."""

    def __init__(self, points: Floats, frame: Frame) -> None:
        count, n = points.shape
        offsets = points - frame.centre
        z = offsets @ frame.inverse
        squared_radii = (z * z).sum(axis=1, keepdims=True)
        weights = 2 / (1 + squared_radii)  # brings far points and their large values down to size
        age = np.exp(np.linspace(1, 0, count))
        self.frame, self.weights = frame, weights[:, 0]
        self._gains = np.sqrt([n, 1, n * n / 2, n / 2])
        self._widths = np.linalg.norm(frame.axes, axis=0)
        explicit = z, squared_radii, (offsets / self._widths) ** 2
        self._features = [
            gain * term * weights for gain, term in zip(self._gains, explicit, strict=False)
        ]
        self._roots = z * np.sqrt(self._gains[3] * weights)
        self._noises = np.array([self.weights**2, age, age * self.weights**-_FAR_NOISE_POWER])
        self._full, self._kernel = np.empty((2, count, count))
        np.square(np.matmul(self._roots, self._roots.T.copy(), out=self._full), out=self._full)

    def kernel(self, variances: Floats) -> Floats:
        """Return the covariance of the weighted values, in its lower triangle."""
        kernel = np.multiply(self._full, variances[3], out=self._kernel)
        kernel[np.diag_indices_from(kernel)] += variances[4:] @ self._noises + _JITTER
        scaled = map(np.multiply, self._features, np.sqrt(variances))
        features = np.column_stack([_OFFSET_SIZE * self.weights, *scaled])
        total: Floats = blas.dsyrk(1, features, beta=1, c=kernel.T, lower=True, overwrite_c=True)
        return total

    def quadratic_forms(self, vectors: Floats) -> Floats:
        """Return v' K v for each term's kernel K (rows) and each column v of `vectors`."""
        explicit = (((term.T @ vectors) ** 2).sum(axis=0) for term in self._features)
        full = (vectors * (self._full @ vectors)).sum(axis=0)
        return np.vstack([*explicit, full, self._noises @ vectors**2])

    def quadratic(self, variances: Floats, alpha: Floats) -> Quadratic:
        """Return the posterior mean, where alpha is the weighted values divided by the kernel."""
        scales = variances[:4] * self._gains
        linear, round_, diagonal = (
            s * alpha @ term for s, term in zip(scales, self._features, strict=False)
        )
        parameters = self.frame.axes / self._widths
        half_hessian = (
            round_ * np.eye(len(linear))
            + (parameters * diagonal) @ parameters.T
            + scales[3] * (self._roots.T * alpha) @ self._roots
        )
        return Quadratic(self.frame, linear, 2 * half_hessian)


def _innovations(values: Floats, newest: int, weights: Floats, factor: Floats) -> Floats:
    """Transform the values by the Box-Cox power that fits best, and whiten them.

    `factor` is the kernel's Cholesky factor, so each result is what the older points leave
    unexplained of one value.
    """
    gaps = values - values.min()
    unit = np.quantile(gaps[-newest:], _SCALE_QUANTILE) or gaps[-newest:].max()
    logs = np.log1p(np.minimum(gaps / unit, _LARGEST_GAP))
    options = np.column_stack([np.expm1(p * logs) / p if p else logs for p in _POWERS])
    options = (options - np.median(options[-newest:], axis=0)) * weights[:, None]
    innovations: Floats = lapack.dtrtrs(factor, options, lower=True)[0]
    misfit = len(values) / 2 * np.log((innovations**2).sum(axis=0)) - (_POWERS - 1) * logs.sum()
    return innovations[:, np.argmin(misfit)]
