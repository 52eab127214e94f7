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
    """Return the values as they are, with the high ones compressed, and with both ends compressed.

    The last shows the faint slope of a plain that has one deep hole.
    """
    above_lowest = values - values.min(axis=0)
    unit = typical_sizes(above_lowest)
    heights = above_lowest / unit
    logarithms = [
        Warp(np.log1p(heights / knee), -np.log(heights + knee).sum(axis=0))
        for knee in OBJECTIVE_KNEES
    ]
    offsets = (values - np.median(values, axis=0)) / unit
    return [*unwarped(heights), *logarithms, _compressed(offsets, typical_sizes(offsets))]


def excess_warps(excesses: Floats) -> list[Warp]:
    """Return the excesses over limits, as they are and compressed on both sides. Signs stay."""
    sizes = excesses / typical_sizes(excesses)
    return [*unwarped(sizes), *(_compressed(sizes, knee) for knee in EXCESS_KNEES)]


def _compressed(values: Floats, knee: Floats | float) -> Warp:
    return Warp(np.arcsinh(values / knee), -np.log(np.hypot(values, knee)).sum(axis=0))


def typical_sizes(values: Floats) -> Floats:
    """Return each column's median size, or its largest where that is 0, or else 1."""
    median, largest = np.median(np.abs(values), axis=0), np.abs(values).max(axis=0)
    return np.where(
        median > 0, np.maximum(median, largest / LARGEST), np.where(largest, largest, 1)
    )
