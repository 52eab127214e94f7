"""Curves, their medians over seeds, and what counts as being as good."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from statistics import median_high
from typing import NamedTuple

import numpy as np

TIE = 1e-3


class Score(NamedTuple):
    """How good a point is. Lower is better, and any excess over the limits counts first."""

    excess: float
    value: float

    def __str__(self) -> str:
        return f"over by {self.excess:.2g}" if self.excess else f"{self.value:.5g}"


# Each iteration at which the result changed, with its score. Iteration 0 is the start.
Curve = list[tuple[int, Score]]


def score_of(outputs: np.ndarray) -> Score:
    """Score a value that is followed by its limits. A failure ranks behind all else."""
    if not np.isfinite(outputs).all():
        return Score(math.inf, math.inf)
    return Score(float(np.maximum(outputs[1:], 0).sum()), float(outputs[0]))


def best_so_far(results: Iterable[tuple[int, Score]]) -> Curve:
    """Keep the best result of each iteration that improved on all before it."""
    curve: Curve = []
    for iteration, score in sorted(results):
        if not curve or score < curve[-1][1]:
            curve.append((iteration, score))
    return curve


def median_at(curves: Sequence[Curve], iteration: float = math.inf) -> Score:
    """Return the median run's score after an iteration; of two in the middle, the worse."""
    return median_high([score for at, score in curve if at <= iteration][-1] for curve in curves)


def is_as_good(ours: Score, theirs: Score, start: Score) -> bool:
    """Say whether a score is better than another, or ties with it.

    A tie is within 0.1% of their value and of their gain. The value alone would be lenient where
    it has a large offset, and the gain alone where the start is worse by decades.
    """
    if ours.excess or theirs.excess:
        return ours <= theirs
    gain = math.inf if start.excess else abs(start.value - theirs.value)
    return ours.value <= theirs.value + TIE * min(abs(theirs.value), gain)


def shortfall(ours: Score, theirs: Score, start: Score) -> float:
    """Return by how much a score is behind another, as a share of the larger value or gain."""
    if ours.excess or theirs.excess:
        return float((ours > theirs) - (ours < theirs))
    best = min(ours.value, theirs.value)
    gain = math.inf if start.excess else abs(start.value - best)
    size = min(max(abs(ours.value), abs(theirs.value)), gain)
    return (ours.value - theirs.value) / size if size else 0.0


def iterations_to_reach(curves: Sequence[Curve], target: Score) -> float:
    """Return the first iteration at which the median run is as good as a target, or infinity."""
    start = median_at(curves, 0)
    changes = sorted({iteration for curve in curves for iteration, _ in curve})
    first = bisect_left(
        changes, True, key=lambda at: is_as_good(median_at(curves, at), target, start)
    )
    return changes[first] if first < len(changes) else math.inf
