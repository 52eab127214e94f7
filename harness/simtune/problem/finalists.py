"""Which candidates of a search are worth simulating again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from simtune.core.records import Evaluation
from simtune.problem.limits import limits
from simtune.problem.margins import SEARCH_CAUTION, Margins, ranked, with_margins
from simtune.problem.scoring import loss
from simtune.study.study import Study

# The shares of the way from the best objective to a modest one, the most needed first.
STEPS_BACK = (1, 1 / 4, 1 / 10, 1 / 2)
MODEST_RANK = 0.8  # a modest objective is beaten by this share of the feasible candidates,
MODEST_LOSS = 1 / 8  # and gives up at least this share of the gain over the baseline
MODEST_LOSS_IF_BLIND = 1 / 2  # where fresh seeds met events that the search's seeds do not show


@dataclass(frozen=True)
class Searched:
    """What a search has simulated, on its own seeds."""

    study: Study
    candidates: Sequence[Evaluation]
    baseline: Evaluation
    margins: Margins

    def ranking(self, caution: float = SEARCH_CAUTION) -> list[Evaluation]:
        """Rank the candidates as the margins judge them, the best first."""
        judged = with_margins(self.study, self.candidates, self.baseline, self.margins, caution)
        return ranked(self.study, judged)


def finalists(searched: Searched) -> list[Evaluation]:
    """List the candidates, the most deserving first. Some appear more than once.

    Under limits the leader may still fail on fresh seeds: a margin is an estimate, and does not
    show how near a point is to a rare event. So the next finalists step back from the best
    objective, and each is the point with the most room that its step allows.
    """
    study, ranking = searched.study, searched.ranking()
    feasible = [each for each in searched.ranking(caution=0) if each.feasible]
    if not (study.output_constraints and feasible):
        return ranking
    best = loss(study, feasible[0])
    is_blind = any(m.most is not None and m.luck > m.most for m in searched.margins.values())
    share = MODEST_LOSS_IF_BLIND if is_blind else MODEST_LOSS
    way = max(
        loss(study, feasible[int(MODEST_RANK * len(feasible))]) - best,
        share * (loss(study, searched.baseline) - best),
    )
    safer = []
    for step in STEPS_BACK:
        allowed = [each for each in feasible if loss(study, each) - best <= step * way]
        safer.append(max(allowed, key=lambda each: _safety(searched, each)))
    return [ranking[0], *safer, *ranking]


def _safety(searched: Searched, candidate: Evaluation) -> tuple[float, float]:
    """Rate a candidate by its room. Of equals, the most like a feasible baseline is the safest."""
    study, baseline = searched.study, searched.baseline
    if not baseline.feasible:
        return _least_room(searched, candidate), loss(study, candidate)
    shares = (
        (candidate.parameters[name] - baseline.parameters[name]) / (each.upper - each.lower)
        for name, each in study.free.items()
    )
    return _least_room(searched, candidate), -math.hypot(*shares)


def _least_room(searched: Searched, candidate: Evaluation) -> float:
    """Find the room to the tightest limit, in multiples of its noise where that is known."""
    found = limits(searched.study, candidate.outputs, searched.baseline.outputs)
    noisy = [
        (found[name].room - margin.size(0)) / margin.safety
        for name, margin in searched.margins.items()
        if margin.safety
    ]
    return min(noisy or [each.room / each.reading.size for each in found.values()])
