"""Ways to compress outputs that span decades. A Gaussian process takes the likeliest of them."""

from typing import NamedTuple

import numpy as np

from simtune_optimizer.arrays import Floats

# Where compression sets in, as a multiple of the median size.
OBJECTIVE_KNEES = (3.0, 0.5, 0.08)
EXCESS_KNEES = (2.0, 0.3)
LARGEST = 1e50  # in medians; its square must not overflow


class Warp(NamedTuple):
    """Outputs after a rising transformation, with a column for each output."""

    values: Floats
    log_slope: Floats  # summed over the points, which makes likelihoods comparable


def unwarped(values: Floats) -> list[Warp]:
    """Return the outputs as they are, as the only choice."""
    return [Warp(values, np.zeros(values.shape[1]))]


def objective_warps(values: Floats) -> list[Warp]:
    """Return the heights above the lowest value, as they are and through logarithms."""
    heights = _in_medians(values - values.min(axis=0))
    return unwarped(heights) + [
        Warp(np.log1p(heights / knee), -np.log(heights + knee).sum(axis=0))
        for knee in OBJECTIVE_KNEES
    ]


def excess_warps(excesses: Floats) -> list[Warp]:
    """Return the excesses over limits, as they are and compressed on both sides. Signs stay."""
    sizes = _in_medians(excesses)
    return unwarped(sizes) + [
        Warp(np.arcsinh(sizes / knee), -np.log(np.hypot(sizes, knee)).sum(axis=0))
        for knee in EXCESS_KNEES
    ]


def typical_sizes(values: Floats) -> Floats:
    """Return each column's median size, or its largest where that is 0, or else 1."""
    median, largest = np.median(np.abs(values), axis=0), np.abs(values).max(axis=0)
    return np.where(
        median > 0, np.maximum(median, largest / LARGEST), np.where(largest, largest, 1)
    )


def _in_medians(values: Floats) -> Floats:
    return values / typical_sizes(values)
