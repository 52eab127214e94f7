"""Intervals and paired tests for comparing optimisers over repeated runs."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

RISK = 0.05

Verdict = Literal["better", "worse", "no measurable difference"]


@dataclass(frozen=True)
class Estimate:
    """A mean with its interval, and the p-value against a mean of zero."""

    mean: float
    low: float
    high: float
    p_value: float

    @property
    def verdict(self) -> Verdict:
        """Whether the interval lies above or below zero. It suits gains, where more is better."""
        if self.low > 0:
            return "better"
        if self.high < 0:
            return "worse"
        return "no measurable difference"


def one_sided_reach(deviation: float, count: int, comparisons: int = 1) -> float:
    """Compute how far above the mean of `count` samples the true mean may lie, by Student's t.

    With Bonferroni's correction, all of `comparisons` such bounds hold together at 95%.
    """
    if count < 2:
        return math.inf
    return deviation / math.sqrt(count) * float(stdtrit(count - 1, 1 - RISK / comparisons))


def estimate(samples: ArrayLike, comparisons: int = 1) -> Estimate:
    """Return the mean with Student's t interval. On paired differences, this is the paired t-test.

    With Bonferroni's correction, all of `comparisons` such intervals hold together at 95%.
    """
    values = np.asarray(samples, dtype=float)
    mean, freedom = float(values.mean()), values.size - 1
    if freedom < 1:
        return Estimate(mean, -math.inf, math.inf, 1.0)
    error = float(values.std(ddof=1)) / math.sqrt(values.size)
    if error == 0:
        return Estimate(mean, mean, mean, float(mean == 0))
    reach = error * float(stdtrit(freedom, 1 - RISK / comparisons / 2))
    p_value = 2 * float(stdtr(freedom, -abs(mean) / error))
    return Estimate(mean, mean - reach, mean + reach, min(1.0, comparisons * p_value))
