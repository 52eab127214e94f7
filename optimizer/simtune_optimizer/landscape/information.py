"""Information content: how varied the ups and downs are along a tour of the sample.

A slope counts as flat once a threshold ε exceeds it. The features describe how the entropy of
successive slopes, and the number of turns, fall as ε grows.
"""

import bisect
import math

import numpy as np
from scipy.special import entr

from simtune_optimizer.arrays import Floats
from simtune_optimizer.landscape.geometry import Geometry

EPSILONS = np.concatenate([[0.0], 10 ** np.linspace(-5, 15, 1000)])  # flacco's thresholds
SETTLED_ENTROPY = 0.05


def information_content(geometry: Geometry, y: Floats) -> dict[str, float]:
    """Return the features of the slopes along the tour."""
    slopes = np.diff(y[geometry.tour]) / geometry.tour_steps
    entropy = _entropy(slopes)
    settled = EPSILONS[entropy < SETTLED_ENTROPY]
    turns = _turns(slopes, 0.0)
    # Turns only become fewer as ε grows, so bisection finds where half of them are gone.
    halved = bisect.bisect_left(EPSILONS, True, key=lambda at: _turns(slopes, at) <= turns / 2)
    return {
        "ic.h_max": entropy.max(),
        "ic.eps_s": _decades(settled[0]) if len(settled) else math.nan,
        "ic.eps_max": float(np.median(EPSILONS[entropy == entropy.max()])),
        "ic.eps_ratio": _decades(EPSILONS[halved - 1]) if halved else math.nan,
        "ic.m0": turns / (len(slopes) - 1),
    }


def _entropy(slopes: Floats) -> Floats:
    """Return the entropy of the six unlike pairs of successive signs, at every ε at once."""
    flat_from = np.searchsorted(EPSILONS, np.abs(slopes), side="right") * (slopes != 0)
    sign = np.sign(slopes)
    first, second = flat_from[:-1], flat_from[1:]
    sooner = np.minimum(first, second)

    def flat_by(index: np.ndarray) -> np.ndarray:
        return np.bincount(index, minlength=len(EPSILONS) + 1).cumsum()[:-1]

    counts = []
    for direction in (-1, 1):
        leads, follows = sign[:-1] == direction, sign[1:] == direction
        turns = leads & (sign[1:] == -direction)
        counts += [
            turns.sum() - flat_by(sooner[turns]),
            flat_by(sooner[leads]) - flat_by(first[leads]),  # only the second slope is flat
            flat_by(sooner[follows]) - flat_by(second[follows]),  # only the first is
        ]
    return np.asarray(entr(np.array(counts) / len(first)).sum(axis=0) / math.log(6))


def _turns(slopes: Floats, epsilon: float) -> int:
    """Count how often the slopes change sign, leaving out those that are flat at `epsilon`."""
    rises = slopes[(np.abs(slopes) >= epsilon) & (slopes != 0)] > 0
    return int(np.count_nonzero(rises[1:] != rises[:-1]))


def _decades(epsilon: float) -> float:
    """Return log10 of a threshold, or NaN for 0."""
    return math.log10(epsilon) if epsilon else math.nan
