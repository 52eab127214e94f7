"""Recombination weights and textbook rates, after Hansen's tutorial and modcma's weight options.

Plain Python, so that settings can be checked without numba. The engine compiles these same
functions, because a restart changes the population in the middle of a run.
"""

import math

WEIGHTS = ("default", "equal", "halving")
_EQUAL = WEIGHTS.index("equal")
_HALVING = WEIGHTS.index("halving")


def textbook_population(dimension: int) -> int:
    """The population for a serial budget."""
    return 4 + int(3 * math.log(dimension))


def contestant_count(population: int, pairwise: bool) -> int:
    """How many candidates are ranked: all, or the better one of each pair."""
    return (population + 1) // 2 if pairwise else population


def parent_count(contestants: int, ratio: float) -> int:
    """Mu. The small addend keeps 0.7 * 90 from rounding down to 62."""
    return max(1, min(int(ratio * contestants + 1e-9), contestants - 1))


def raw_weight(scheme: int, rank: int, parents: int, contestants: int) -> float:
    """The weight of a rank (0 is the best) before scaling; `scheme` indexes WEIGHTS."""
    if scheme == _EQUAL or contestants == 1:
        return 1.0 if rank < parents else -1.0
    if scheme == _HALVING:
        if rank < parents:
            return parents * math.pow(0.5, rank + 1.0) + math.pow(0.5, float(parents)) / parents
        rest = float(contestants - parents)
        return -(math.pow(0.5, float(contestants - rank)) + math.pow(0.5, rest) / rest)
    return math.log((contestants + 1) / (2 * rank + 2))


def selection_mass(scheme: int, start: int, stop: int, parents: int, contestants: int) -> float:
    """Mu_eff of the ranks from `start` up to `stop`."""
    total = squares = 0.0
    for rank in range(start, stop):
        weight = raw_weight(scheme, rank, parents, contestants)
        total += weight
        squares += weight * weight
    return total * total / squares if squares > 0 else 0.0


def textbook_c1(dimension: int, mueff: float) -> float:
    """The rank-one learning rate."""
    return 2 / ((dimension + 1.3) * (dimension + 1.3) + mueff)


def textbook_cc(dimension: int, mueff: float) -> float:
    """The learning rate of the covariance path."""
    return (4 + mueff / dimension) / (dimension + 4 + 2 * mueff / dimension)


def textbook_csigma(dimension: int, mueff: float, cumulative: bool) -> float:
    """The learning rate of CSA's path, or else of TPA's or MSR's signal."""
    return (mueff + 2) / (dimension + mueff + 5) if cumulative else 0.3


def textbook_damping(dimension: int, mueff: float, csigma: float) -> float:
    """The damping of the step size under CSA."""
    return 1 + csigma + 2 * (math.sqrt(max((mueff - 1) / (dimension + 1), 1.0)) - 1)
