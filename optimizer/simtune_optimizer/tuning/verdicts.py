"""Compares two configurations on the same runs, with intervals."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from simtune_optimizer.comparison import RISK, Verdict
from simtune_optimizer.config import CMAConfig
from simtune_optimizer.tuning.ranking import Ranking, Scores
from simtune_optimizer.tuning.runs import Runs

RESAMPLES = 2000


@dataclass(frozen=True)
class Interval:
    """Scores, with the ends of their 95% intervals."""

    value: Scores
    low: Scores
    high: Scores


@dataclass(frozen=True)
class Comparison:
    """The scores of a configuration and of its baseline, and whether it is better."""

    own: Interval
    rival: Interval
    verdict: Verdict


@dataclass(frozen=True)
class BudgetWinner:
    """A budget's winner, and how it compares with the default on instances that neither has met."""

    budget: int
    config: CMAConfig
    against_default: Comparison
    dominated: bool  # a smaller budget's winner is at least as good


def compare(own: Runs, rival: Runs, ranking: Ranking) -> Comparison:
    """Compare two results of one sample by a paired bootstrap over its instances, at 95%."""
    picks = np.random.default_rng(0).integers(own.instances, size=(RESAMPLES, own.instances))
    ours, theirs = ranking.resampled(own, picks), ranking.resampled(rival, picks)
    pairs = list(zip(map(ranking.key, ours), map(ranking.key, theirs), strict=True))
    tail = _tail(own.instances)
    enough = RESAMPLES * (1 - tail)
    verdict: Verdict = "no measurable difference"
    if sum(a < b for a, b in pairs) >= enough:
        verdict = "better"
    elif sum(a > b for a, b in pairs) >= enough:
        verdict = "worse"
    return Comparison(
        _interval(ranking.scores(own), ours, tail),
        _interval(ranking.scores(rival), theirs, tail),
        verdict,
    )


def _tail(instances: int) -> float:
    """Return the share of the resamples that an interval leaves out at each end.

    Plain percentiles are too narrow on few instances, so they are widened to Student's t.
    """
    reach = math.sqrt(instances / (instances - 1)) * stdtrit(instances - 1, RISK / 2)
    return float(ndtr(reach))


def _interval(value: Scores, resamples: list[Scores], tail: float) -> Interval:
    # "nearest", because an ERT may be infinite, and no interpolation reaches that.
    low, high = np.quantile(resamples, [tail, 1 - tail], axis=0, method="nearest").tolist()
    return Interval(value, Scores(*low), Scores(*high))
