"""Chooses the finalists: the candidates of a search that enter a validation's selection."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from simtune.core.records import Evaluation
from simtune.problem.limits import limits
from simtune.problem.margins import SEARCH_CAUTION, Margins, ranked, with_margins
from simtune.problem.scoring import loss
from simtune.study.study import Study

# Safer finalists give up some objective for more room. Each may give up this share of the largest
# sacrifice. The most needed comes first, since the selection may have few places.
SACRIFICES = (1, 1 / 4, 1 / 10, 1 / 2)
# The largest sacrifice reaches down to the objective that this share of the feasible candidates
# beat, and is at least a share of the best one's gain over the baseline. With a best of 37 m and a
# baseline of 45 m, the safest finalist may so take at least 38 m, or 41 m if there are rare events.
BEATEN_BY = 0.8
LEAST_SHARE_OF_GAIN = 1 / 8
LEAST_SHARE_WITH_RARE_EVENTS = 1 / 2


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
    the next finalists are the safest points among those that give up at most so much objective.
    """
    study, ranking = searched.study, searched.ranking()
    feasible = [each for each in searched.ranking(caution=0) if each.feasible]
    if not (study.output_constraints and feasible):
        return ranking
    best = loss(study, feasible[0])
    largest = _largest_sacrifice(searched, feasible)
    safer = []
    for share in SACRIFICES:
        allowed = [each for each in feasible if loss(study, each) - best <= share * largest]
        safer.append(max(allowed, key=lambda each: _safety(searched, each)))
    return [ranking[0], *safer, *ranking]


def _largest_sacrifice(searched: SearchResults, feasible: Sequence[Evaluation]) -> float:
    """Return how much objective the safest finalist may give up. `feasible` has the best first."""
    study = searched.study
    best = loss(study, feasible[0])
    # If fresh seeds cost more room than any point has, they met an event, such as a locked wheel,
    # that the search's own seeds never show.
    has_rare_events = any(
        margin.cap is not None and margin.luck > margin.cap for margin in searched.margins.values()
    )
    share = LEAST_SHARE_WITH_RARE_EVENTS if has_rare_events else LEAST_SHARE_OF_GAIN
    by_rank = loss(study, feasible[int(BEATEN_BY * len(feasible))]) - best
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
