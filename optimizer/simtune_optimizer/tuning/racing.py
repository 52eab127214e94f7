"""Races, which give few runs to every configuration and many only to the promising ones."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from simtune_optimizer.config import CMAConfig
from simtune_optimizer.tuning.ranking import Ranking, Scores
from simtune_optimizer.tuning.runs import Request, Runs, Sample, Search

FEWEST_RUNS = 8
SURVIVING_SHARE = 1 / 3
LEAD = 0.995  # of the leader's utility; a change without effect ties, and deserves no more runs

Cuts = tuple[float, ...]  # the shares of a sample after which the field is thinned


@dataclass(frozen=True)
class Finish:
    """Where a configuration left a race."""

    runs: Runs
    scores: Scores


def rounds(sample: Sample, cuts: Cuts) -> list[tuple[int, int]]:
    """The stretch of the sample that each round adds."""
    early = {sample.balanced(len(sample) * share) for share in cuts}
    ends = sorted({size for size in early if size >= FEWEST_RUNS} | {len(sample)})
    return list(zip([0, *ends], ends, strict=False))


def knock_out(
    configs: Sequence[CMAConfig], budget: int, sample: Sample, ranking: Ranking, cuts: Cuts
) -> Search[dict[CMAConfig, Finish]]:
    """Keep the best third after each round, so that the cost is fixed. The winner comes first."""
    finishes: dict[CMAConfig, Finish] = {}
    order = list(dict.fromkeys(configs))
    racers = len(order)
    for start, stop in rounds(sample, cuts):
        part = sample.part(start, stop)
        outcomes = yield [Request(config, (budget,), part) for config in order[:racers]]
        for config, outcome in zip(order, outcomes, strict=False):
            runs = finishes[config].runs + outcome[budget] if start else outcome[budget]
            finishes[config] = Finish(runs, ranking.scores(runs))
        order[:racers] = sorted(order[:racers], key=lambda c: ranking.key(finishes[c].scores))
        racers = max(2, math.ceil(racers * SURVIVING_SHARE))
    return {config: finishes[config] for config in order}


def challenge(
    config: CMAConfig,
    budgets: Sequence[int],
    sample: Sample,
    leaders: Mapping[int, Runs],
    cuts: Cuts,
) -> Search[dict[int, Finish]]:
    """Go on at each budget only while the utility beats its leader's on the very same runs.

    A leader's runs are in the order of their numbers; those of `sample` may be in any.
    """
    ranking = Ranking()
    finishes: dict[int, Finish] = {}
    ahead = tuple(budgets)
    for start, stop in rounds(sample, cuts):
        if start:
            shared = sample.numbers[:start]
            ahead = tuple(
                budget
                for budget in ahead
                if finishes[budget].scores.utility
                < LEAD * ranking.scores(leaders[budget].pick(shared)).utility
            )
        if not ahead:
            break
        (outcome,) = yield [Request(config, ahead, sample.part(start, stop))]
        for budget in ahead:
            runs = finishes[budget].runs + outcome[budget] if start else outcome[budget]
            finishes[budget] = Finish(runs, ranking.scores(runs))
    return finishes
