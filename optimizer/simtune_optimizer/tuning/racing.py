"""Races, which give few runs to every configuration and many only to the promising ones."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from simtune_optimizer.config import CMAConfig
from simtune_optimizer.tuning.ranking import Ranking, Scores
from simtune_optimizer.tuning.runs import Experiment, RunRequest, Runs, Sample

FEWEST_RUNS = 8
SURVIVING_SHARE = 1 / 3
LEAD = 0.995  # of the incumbent's utility; a change without effect ties, and gets no more runs

Cuts = tuple[float, ...]  # the shares of a sample after which the worse ones drop out


@dataclass(frozen=True)
class RaceResult:
    """The runs that a configuration got in a race, and its scores on them."""

    runs: Runs
    scores: Scores


def rounds(sample: Sample, cuts: Cuts) -> list[tuple[int, int]]:
    """Return the start and the stop of the part of the sample that each round adds."""
    early = {sample.balanced(len(sample) * share) for share in cuts}
    ends = sorted({size for size in early if size >= FEWEST_RUNS} | {len(sample)})
    return list(zip([0, *ends], ends, strict=False))


def elimination_race(
    configs: Sequence[CMAConfig], budget: int, sample: Sample, ranking: Ranking, cuts: Cuts
) -> Experiment[dict[CMAConfig, RaceResult]]:
    """Race configurations, and keep the best third after each round, so that the cost is fixed.

    The results are in the order of merit, with the winner first.
    """
    results: dict[CMAConfig, RaceResult] = {}
    order = list(dict.fromkeys(configs))
    remaining = len(order)
    for start, stop in rounds(sample, cuts):
        part = sample.part(start, stop)
        outcomes = yield [RunRequest(config, (budget,), part) for config in order[:remaining]]
        for config, outcome in zip(order, outcomes, strict=False):
            runs = results[config].runs + outcome[budget] if start else outcome[budget]
            results[config] = RaceResult(runs, ranking.scores(runs))
        order[:remaining] = sorted(order[:remaining], key=lambda c: ranking.key(results[c].scores))
        remaining = max(2, math.ceil(remaining * SURVIVING_SHARE))
    return {config: results[config] for config in order}


def race_incumbents(
    config: CMAConfig,
    budgets: Sequence[int],
    sample: Sample,
    incumbents: Mapping[int, Runs],
    cuts: Cuts,
) -> Experiment[dict[int, RaceResult]]:
    """Race one configuration against each budget's incumbent, and return its results by budget.

    It goes on at a budget only while its utility beats the incumbent's on the very same runs. An
    incumbent's runs are in the order of their numbers; those of `sample` may be in any.
    """
    ranking = Ranking()
    results: dict[int, RaceResult] = {}

    def is_ahead(budget: int, runs_so_far: int) -> bool:
        incumbent = ranking.scores(incumbents[budget].pick(sample.numbers[:runs_so_far]))
        return results[budget].scores.utility < LEAD * incumbent.utility

    ahead = tuple(budgets)
    for start, stop in rounds(sample, cuts):
        if start:
            ahead = tuple(budget for budget in ahead if is_ahead(budget, start))
        if not ahead:
            break
        (outcome,) = yield [RunRequest(config, ahead, sample.part(start, stop))]
        for budget in ahead:
            runs = results[budget].runs + outcome[budget] if start else outcome[budget]
            results[budget] = RaceResult(runs, ranking.scores(runs))
    return results
