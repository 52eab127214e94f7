"""How well discriminant analysis separates the best points from the rest, by cross-validation.

Linear (LDA), quadratic (QDA) and mixture (MDA) analysis each fit all folds at once: the first
axis of every array below is the fold that is held out.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from simtune_optimizer.arrays import Floats

PERCENTS = (10, 25, 50)
FOLDS = 10
SUBCLASSES = 3  # of a class, in MDA
K_MEANS_ROUNDS = 3
EM_ROUNDS = 4
RIDGE = 1e-10  # keeps a covariance invertible when a parameter is constant within a class

# The log of a class's prior times its density, up to a constant that both classes share,
# at points (folds, points, dimension).
ClassScore = Callable[[Floats], Floats]


class FoldedClass:
    """The points on one side of a level, cut into folds as scikit-learn's StratifiedKFold does."""

    def __init__(self, points: Floats, points_before: int) -> None:
        fold = np.sort((points_before + np.arange(len(points))) % FOLDS)
        sizes = np.bincount(fold)
        self.points = points
        # With a 1 after each point, one product gives sums with counts, or scores with offsets.
        self.extended = np.column_stack([points, np.ones(len(points))])
        self.columns = np.ascontiguousarray(self.extended.T)
        self.is_training = (fold != np.arange(FOLDS)[:, None, None]).astype(float)
        self.is_point = np.arange(sizes.max()) < sizes[:, None]  # the rest of held_out is padding
        self.held_out = np.zeros((*self.is_point.shape, points.shape[1]))
        self.held_out[self.is_point] = points
        moments = self.held_out.mT @ self.held_out
        self.count = len(points) - sizes
        self.moment = moments.sum(axis=0) - moments


class Mixture:
    """Gaussian subclasses, fitted from the points' shares in them (folds, subclasses, points)."""

    def __init__(self, members: FoldedClass, shares: Floats) -> None:
        shares *= members.is_training / shares.sum(axis=1, keepdims=True)
        sums = (shares.reshape(-1, len(members.points)) @ members.extended).reshape(
            *shares.shape[:2], -1
        )
        self.counts = np.maximum(sums[..., -1], 1e-12)
        self.means = sums[..., :-1] / self.counts[..., None]
        self.moment = members.moment


def level_sets(x: Floats, y: Floats) -> dict[str, float]:
    """Return the error rates of LDA, QDA and MDA at each level, and their ratios.

    `x` must have columns of mean 0 and variance 1.
    """
    features: dict[str, float] = {}
    for percent, level in zip(PERCENTS, np.quantile(y, np.divide(PERCENTS, 100)), strict=True):
        lda, qda, mda = _errors(x, y < level)
        found = {"mmce_lda": lda, "mmce_qda": qda, "mmce_mda": mda}
        found |= {"lda_qda": lda / qda, "lda_mda": lda / mda, "qda_mda": qda / mda}
        features |= {f"ela_level.{name}_{percent}": value for name, value in found.items()}
    return features


def _errors(x: Floats, is_below: np.ndarray) -> Floats:
    """Return the error rates of LDA, QDA and MDA, with NaN where the points are too few."""
    errors = np.full(3, math.nan)
    first, second = x[is_below == is_below[0]], x[is_below != is_below[0]]
    if min(len(first), len(second)) < FOLDS:
        return errors
    classes = FoldedClass(first, 0), FoldedClass(second, len(first))
    whole = [Mixture(each, np.ones((FOLDS, 1, len(each.points)))) for each in classes]
    counts, dimension = np.array([each.count for each in classes]), x.shape[1]
    if counts.sum(axis=0).min() > dimension + 2 * SUBCLASSES:
        errors[0] = _error(classes, [_linear_score(*pair) for pair in _discriminants(whole)])
        errors[2] = _error(classes, [_linear_score(*pair) for pair in _fit_mixtures(classes)])
    if counts.min() > dimension:
        errors[1] = _error(classes, [_quadratic_score(each) for each in whole])
    return errors


def _error(classes: Sequence[FoldedClass], scores: Sequence[ClassScore]) -> float:
    """Return the share of held-out points put in the wrong class, averaged over the folds."""
    wrong = sum(
        ((other(each.held_out) > own(each.held_out)) & each.is_point).sum(axis=1)
        for each, own, other in zip(classes, scores, scores[::-1], strict=True)
    )
    return float(np.mean(wrong / sum(each.is_point.sum(axis=1) for each in classes)))


def _discriminants(mixtures: Sequence[Mixture]) -> list[tuple[Floats, Floats]]:
    """Return the weights and offsets of each class's subclasses, which share one covariance."""
    counts = np.concatenate([each.counts for each in mixtures], axis=1)
    means = np.concatenate([each.means for each in mixtures], axis=1)
    covariance = _covariance([each.moment for each in mixtures], means, counts)
    weights = np.linalg.solve(covariance, means.mT).mT
    offsets = np.log(counts) - 0.5 * np.vecdot(weights, means)
    half = counts.shape[1] // 2
    return [(weights[:, :half], offsets[:, :half]), (weights[:, half:], offsets[:, half:])]


def _covariance(moments: Sequence[Floats], means: Floats, counts: Floats) -> Floats:
    """Return the covariance of points about their subclasses' means."""
    covariance: Floats = (means * -counts[..., None]).mT @ means
    for moment in moments:
        covariance += moment
    covariance *= 1 / (counts.sum(axis=1) - counts.shape[1])[:, None, None]
    diagonals = covariance.reshape(FOLDS, -1)[:, :: means.shape[2] + 1]
    diagonals += RIDGE
    return covariance


def _linear_score(weights: Floats, offsets: Floats) -> ClassScore:
    """Return the score of a class whose subclasses have these linear discriminants."""

    def score(points: Floats) -> Floats:
        return np.asarray(np.logaddexp.reduce(weights @ points.mT + offsets[..., None], axis=1))

    return score


def _quadratic_score(gaussian: Mixture) -> ClassScore:
    """Return the score of a class that is one Gaussian with a covariance of its own."""
    covariance = _covariance([gaussian.moment], gaussian.means, gaussian.counts)
    precision = np.linalg.inv(covariance)
    offset = np.log(gaussian.counts) - 0.5 * np.linalg.slogdet(covariance).logabsdet[:, None]

    def score(points: Floats) -> Floats:
        centred = points - gaussian.means
        return np.asarray(offset - 0.5 * np.vecdot(centred @ precision, centred))

    return score


def _fit_mixtures(classes: Sequence[FoldedClass]) -> list[tuple[Floats, Floats]]:
    """Fit MDA by expectation-maximisation, started from k-means, and return its discriminants."""
    mixtures = [_k_means(each) for each in classes]
    for _ in range(EM_ROUNDS):
        mixtures = [
            Mixture(each, _likelihoods(_affinities(each, *discriminant)))
            for each, discriminant in zip(classes, _discriminants(mixtures), strict=True)
        ]
    return _discriminants(mixtures)


def _k_means(members: FoldedClass) -> Mixture:
    """Split a class into subclasses by k-means."""
    # The first training points of each fold are the seeds, so no random numbers are needed.
    means = members.points[
        np.argsort(-members.is_training[:, 0], axis=1, kind="stable")[:, :SUBCLASSES]
    ]
    for _ in range(K_MEANS_ROUNDS):
        nearness = _affinities(members, means, -0.5 * np.vecdot(means, means))
        is_nearest = nearness == nearness.max(axis=1, keepdims=True)
        mixture = Mixture(members, is_nearest.astype(float))
        means = mixture.means
    return mixture


def _affinities(members: FoldedClass, weights: Floats, offsets: Floats) -> Floats:
    """Return weights @ point + offset for each subclass and each point of the class."""
    factors = np.concatenate([weights, offsets[..., None]], axis=2)
    products: Floats = factors.reshape(offsets.size, -1) @ members.columns
    return products.reshape(*offsets.shape, -1)


def _likelihoods(scores: Floats) -> Floats:
    """Turn log scores into likelihoods, in place, relative to each point's best subclass."""
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    return scores
