"""Chooses the finalists: the candidates of a search that enter a validation's selection."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from simtune.core.records import Evaluation
from simtune.problem.limits import limits
from simtune.problem.margins import SEARCH_CAUTION, Margins, ranked, with_margins
from simtune.problem.scoring import loss
from simtune.study.study import Study

# How much objective each safer finalist may give up, as a share of the way from the best objective
# to a modest one. The most needed step comes first, since the selection may have few places.
STEPS_BACK = (1, 1 / 4, 1 / 10, 1 / 2)
MODEST_RANK = 0.8  # a modest objective is beaten by this share of the feasible candidates,
MODEST_LOSS = 1 / 8  # and gives up at least this share of the gain over the baseline
# That share, where fresh seeds met events that the search's own seeds never show.
MODEST_LOSS_WITH_UNSEEN_EVENTS = 1 / 2


@dataclass(frozen=True)
class SearchResults:
    """A search's evaluations on its own seeds, with the margins by which to rank them."""

    study: Study
    candidates: Sequence[Evaluation]
    baseline: Evaluation
    margins: Margins

    def ranking(self, caution: float = SEARCH_CAUTION) -> list[Evaluation]:
        """Rank the candidates as the margins judge them, the best first."""
        judged = with_margins(self.study, self.candidates, self.baseline, self.margins, caution)
        return ranked(self.study, judged)


def finalists(searched: SearchResults) -> list[Evaluation]:
    """List the candidates in the order in which they get a place. Some appear more than once.

    Without limits that is the search's ranking. Under limits the best point may still break one on
    fresh seeds: a margin is an estimate, and does not show how near a point is to a rare event. So
    the next finalists step back from the best objective, each to the safest point within its step.
    """
    study, ranking = searched.study, searched.ranking()
    feasible = [each for each in searched.ranking(caution=0) if each.feasible]
    if not (study.output_constraints and feasible):
        return ranking
    best = loss(study, feasible[0])
    way = _way_to_a_modest_objective(searched, feasible)
    safer = []
    for step in STEPS_BACK:
        allowed = [each for each in feasible if loss(study, each) - best <= step * way]
        safer.append(max(allowed, key=lambda each: _safety(searched, each)))
    return [ranking[0], *safer, *ranking]


def _way_to_a_modest_objective(searched: SearchResults, feasible: Sequence[Evaluation]) -> float:
    """Return how much objective the safest finalist may give up. `feasible` has the best first."""
    study = searched.study
    best = loss(study, feasible[0])
    has_unseen_events = any(
        margin.most is not None and margin.luck > margin.most
        for margin in searched.margins.values()
    )
    share = MODEST_LOSS_WITH_UNSEEN_EVENTS if has_unseen_events else MODEST_LOSS
    by_rank = loss(study, feasible[int(MODEST_RANK * len(feasible))]) - best
    by_gain = share * (loss(study, searched.baseline) - best)
    return max(by_rank, by_gain)


def _safety(searched: SearchResults, candidate: Evaluation) -> tuple[float, float]:
    """Rate a candidate by its room; more is safer.

    Of equals, the nearest to a feasible baseline wins, or else the one with the worst objective.
    """
    study, baseline = searched.study, searched.baseline
    if not baseline.feasible:
        return _least_room(searched, candidate), loss(study, candidate)
    shares = (
        (candidate.parameters[name] - baseline.parameters[name]) / (each.upper - each.lower)
        for name, each in study.free.items()
    )
    return _least_room(searched, candidate), -math.hypot(*shares)


def _least_room(searched: SearchResults, candidate: Evaluation) -> float:
    """Find the room to the tightest limit, in multiples of its noise where that is known."""
    found = limits(searched.study, candidate.outputs, searched.baseline.outputs)
    in_multiples = [
        (found[name].room - margin.size(0)) / margin.safety
        for name, margin in searched.margins.items()
        if margin.safety
    ]
    if in_multiples:
        return min(in_multiples)
    return min(limit.room / limit.reading.size for limit in found.values())
