"""Ways to compress outputs that span decades. A Gaussian process takes the likeliest of them."""

from typing import NamedTuple

import numpy as np

from simtune_optimizer.arrays import Floats

# Where compression sets in, as a multiple of the median size.
OBJECTIVE_KNEES = (3.0, 0.5, 0.08)
BOTH_KNEES = (1.0,)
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
    heights = _in_medians(values - values.min(axis=0))
    logarithms = [
        Warp(np.log1p(heights / knee), -np.log(heights + knee).sum(axis=0))
        for knee in OBJECTIVE_KNEES
    ]
    offsets = (values - np.median(values, axis=0)) / typical_sizes(values - values.min(axis=0))
    both_ends = [_compressed(offsets, knee * typical_sizes(offsets)) for knee in BOTH_KNEES]
    return [*unwarped(heights), *logarithms, *both_ends]


def excess_warps(excesses: Floats) -> list[Warp]:
    """Return the excesses over limits, as they are and compressed on both sides. Signs stay."""
    sizes = _in_medians(excesses)
    return [*unwarped(sizes), *(_compressed(sizes, knee) for knee in EXCESS_KNEES)]


def _compressed(values: Floats, knee: Floats | float) -> Warp:
    return Warp(np.arcsinh(values / knee), -np.log(np.hypot(values, knee)).sum(axis=0))


def typical_sizes(values: Floats) -> Floats:
    """Return each column's median size, or its largest where that is 0, or else 1."""
    median, largest = np.median(np.abs(values), axis=0), np.abs(values).max(axis=0)
    return np.where(
        median > 0, np.maximum(median, largest / LARGEST), np.where(largest, largest, 1)
    )


def _in_medians(values: Floats) -> Floats:
    return values / typical_sizes(values)
