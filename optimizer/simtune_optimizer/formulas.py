"""Recombination weights and textbook rates, after Hansen's tutorial and modcma's weight options.

Plain Python, so that settings can be checked without numba. The kernels compile these same
functions, because a restart changes the population in the middle of a run.
"""

import math

WEIGHTS = ("default", "equal", "halving")
_EQUAL = WEIGHTS.index("equal")
_HALVING = WEIGHTS.index("halving")


def divide_up(count: int, size: int) -> int:
    """Divide whole numbers, and round up."""
    return -(-count // size)


def textbook_population(dimension: int) -> int:
    """Return the default population for a serial budget."""
    return 4 + int(3 * math.log(dimension))


def rank_count(population: int, pairwise: bool) -> int:
    """Return how many candidates are ranked: all, or the better one of each pair."""
    return (population + 1) // 2 if pairwise else population


def parent_count(ranks: int, ratio: float) -> int:
    """Return mu, the number of parents. The 1e-9 keeps 0.7 * 90 from rounding down to 62."""
    return max(1, min(int(ratio * ranks + 1e-9), ranks - 1))


def raw_weight(scheme: int, rank: int, parents: int, ranks: int) -> float:
    """Return the weight of a rank (0 is the best) before scaling. `scheme` indexes WEIGHTS."""
    if scheme == _EQUAL or ranks == 1:
        return 1.0 if rank < parents else -1.0
    if scheme == _HALVING:
        if rank < parents:
            return parents * math.pow(0.5, rank + 1.0) + math.pow(0.5, float(parents)) / parents
        rest = float(ranks - parents)
        return -(math.pow(0.5, float(ranks - rank)) + math.pow(0.5, rest) / rest)
    return math.log((ranks + 1) / (2 * rank + 2))


def selection_mass(scheme: int, start: int, stop: int, parents: int, ranks: int) -> float:
    """Return mu_eff of the ranks from `start` up to `stop`."""
    total = squares = 0.0
    for rank in range(start, stop):
        weight = raw_weight(scheme, rank, parents, ranks)
        total += weight
        squares += weight * weight
    return total * total / squares if squares > 0 else 0.0


def textbook_c1(dimension: int, mueff: float) -> float:
    """Return the rank-one learning rate."""
    return 2 / ((dimension + 1.3) * (dimension + 1.3) + mueff)


def textbook_cc(dimension: int, mueff: float) -> float:
    """Return the learning rate of the covariance path."""
    return (4 + mueff / dimension) / (dimension + 4 + 2 * mueff / dimension)


def textbook_csigma(dimension: int, mueff: float, cumulative: bool) -> float:
    """Return the learning rate of CSA's path, or else of TPA's or MSR's signal."""
    return (mueff + 2) / (dimension + mueff + 5) if cumulative else 0.3


def textbook_damping(dimension: int, mueff: float, csigma: float) -> float:
    """Return the damping of the step size under CSA."""
    return 1 + csigma + 2 * (math.sqrt(max((mueff - 1) / (dimension + 1), 1.0)) - 1)
