"""Which parameters decided the ranking of a run's candidates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simtune_optimizer.arrays import Floats

SAMPLES_PER_TERM = 3


@dataclass(frozen=True)
class Influence:
    """How much of the fitted effect on the ranks each parameter accounts for."""

    shares: Floats  # one for each parameter, summing to 1
    explained: float  # adjusted R² of the whole fit


def influence(x: Floats, values: Floats, generations: NDArray[np.int_]) -> Influence | None:
    """Fit each generation's ranks with one parabola per parameter. Return None on too few data.

    Working within generations keeps the search's drift from passing for an effect.
    """
    groups = [np.flatnonzero(generations == generation) for generation in np.unique(generations)]
    groups = [rows for rows in groups if rows.size > 1]
    freedom = sum(rows.size - 1 for rows in groups)
    if not groups or freedom < SAMPLES_PER_TERM * 2 * x.shape[1]:
        return None
    terms = np.concatenate([_parabola_terms(x[rows]) for rows in groups])  # (samples, n, 2)
    ranks = np.concatenate([_centred_ranks(values[rows]) for rows in groups])
    design = terms.reshape(len(terms), -1)
    coefficients = np.linalg.lstsq(design, ranks)[0]
    variances = (terms * coefficients.reshape(-1, 2)).sum(axis=2).var(axis=0)
    if not variances.any():
        return None
    residual = np.sum((ranks - design @ coefficients) ** 2) / (freedom - design.shape[1])
    explained = 1 - residual / (np.sum(ranks**2) / freedom)
    return Influence(variances / variances.sum(), max(0.0, float(explained)))


def _parabola_terms(x: Floats) -> Floats:
    """Return each standardised parameter and its centred square, as (samples, n, 2)."""
    spread = x.std(axis=0)
    z = (x - x.mean(axis=0)) / np.where(np.ptp(x, axis=0) > 0, spread, np.inf)
    return np.stack([z, z**2 - (z**2).mean(axis=0)], axis=2)


def _centred_ranks(values: Floats) -> Floats:
    """Return the ranks scaled to lie between -1 and 1, with ties sharing a rank."""
    ranks: Floats = np.sign(values[:, None] - values).mean(axis=1)
    return ranks
