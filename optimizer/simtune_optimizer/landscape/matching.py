"""Which reference functions a problem resembles: filter, scaling and distance (the paper's Eq. 9).

Tables here have a row for each problem: first the one to match, then the references, function by
function with `instances` rows each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.stats import rankdata

from simtune_optimizer.arrays import Floats, Indices

Scaling = Literal["rank", "minmax"]

MOST_CORRELATION = 0.99
# This share of a feature's variance counts as noise even if all instances agree, which keeps its
# weight finite.
LEAST_NOISE = 0.01


@dataclass(frozen=True)
class Similarity:
    """How far the problem lies from each reference, and by which features."""

    kept: list[str]
    dropped: dict[str, str]  # the reason, by feature
    distances: Floats  # (functions, instances)
    spreads: Floats  # the mean distance between two instances of each function

    @property
    def places(self) -> Indices:
        """Each function's place by its mean distance; 1 is the nearest."""
        return np.asarray(rankdata(self.distances.mean(axis=1), method="ordinal"), dtype=np.intp)


def compare(features: Sequence[dict[str, float]], instances: int, scaling: Scaling) -> Similarity:
    """Measure the distance from the first problem to each reference, by their features."""
    names = list(features[0])
    # Single precision makes ties of values that differ by rounding alone, like an R² of 1.
    table = np.array([list(row.values()) for row in features], dtype=np.float32).astype(float)
    dropped = _filter(names, table)
    kept = [name for name in names if name not in dropped]
    table = table[:, [name in kept for name in names]]
    scaled = _min_max(table) if scaling == "minmax" else _weighted_ranks(table, instances)
    references = _by_function(scaled, instances)
    apart = np.linalg.norm(references[:, :, None] - references[:, None], axis=3)
    spreads = apart.sum(axis=(1, 2)) / (instances * (instances - 1))
    return Similarity(kept, dropped, np.linalg.norm(references - scaled[0], axis=2), spreads)


def halves(samples: int, count: int, seed: int) -> Iterator[Indices]:
    """Yield random halves of a sample, for judging how much a result owes to chance.

    A statistic varies between halves about as much as it would between fresh samples of the full
    size. A bootstrap would repeat points, and so falsify every nearest-neighbour feature.
    """
    random = np.random.default_rng(seed)
    for _ in range(count):
        yield np.sort(random.permutation(samples)[: samples // 2])


def _filter(names: Sequence[str], table: Floats) -> dict[str, str]:
    """Return the features to drop, with the reason for each.

    Of two features that rank the problems alike, the earlier one stays.
    """
    dropped: dict[str, str] = {}
    kept: dict[str, Floats] = {}  # as centred ranks of unit length, whose products are Spearman's ρ
    for name, column in zip(names, table.T, strict=True):
        if not np.isfinite(column).all():
            dropped[name] = "undefined on this sample"
        elif np.ptp(column) == 0:
            dropped[name] = "constant"
        else:
            ranks = rankdata(column) - (len(column) + 1) / 2
            ranks /= np.linalg.norm(ranks)
            correlated = [other for other in kept if abs(kept[other] @ ranks) > MOST_CORRELATION]
            if correlated:
                dropped[name] = f"correlated with {correlated[0]}"
            else:
                kept[name] = ranks
    return dropped


def _min_max(table: Floats) -> Floats:
    return np.asarray((table - table.min(axis=0)) / np.ptp(table, axis=0))


def _weighted_ranks(table: Floats, instances: int) -> Floats:
    """Return the ranks, in units of how much they vary between instances of the same function.

    One extreme problem then cannot squeeze the others together, and a feature that is mostly
    noise counts for little.
    """
    ranks = rankdata(table, axis=0)
    noise = _by_function(ranks, instances).var(axis=1, ddof=1).mean(axis=0)
    return np.asarray(ranks / np.sqrt(noise + LEAST_NOISE * ranks.var(axis=0)))


def _by_function(table: Floats, instances: int) -> Floats:
    """Return the references' rows as (functions, instances, features)."""
    return table[1:].reshape(-1, instances, table.shape[1])
