"""Under constraints, a second point for the confirmation, in case the winner breaks a limit there.

It is the best point that keeps further from every limit than the noise reaches, as the selection
has measured it. Distances are a `Reading`'s `excess`, with one column for each limited output.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simtune.problems.finalists import safest
from simtune.problems.scoring import loss, readings
from simtune.store.evaluations import Evaluation, Result
from simtune.study.study import Study

STANDARD_ERRORS = 2  # that a finalist's mean must have to spare


@dataclass(frozen=True)
class Selection:
    """What the first stage of a validation has shown."""

    ranked: Sequence[Evaluation]  # the means of the finalists, the winner first
    baseline: Evaluation
    seeds: int
    scatter: NDArray[np.float64]  # the standard deviation from seed to seed


def excesses(study: Study, result: Result, baseline: Result) -> NDArray[np.float64]:
    return np.array([each.excess for each in readings(study, result.outputs, baseline.outputs)])


def with_reserve(
    study: Study, selection: Selection, searched: Sequence[Evaluation], baseline: Evaluation
) -> list[Evaluation]:
    """The winner and a reserve, the preferred one first. `baseline` is as in the search."""
    winner, *others = selection.ranked
    in_search = {each.id: each for each in searched if each.feasible}

    def promise(each: Evaluation) -> float:
        """Only the search has compared them all, except for its mean."""
        return loss(study, in_search[each.id]) if each.id in in_search else -math.inf

    tried = _worthwhile(study, others, selection.baseline)
    enough = STANDARD_ERRORS * selection.scatter / math.sqrt(selection.seeds)
    safe = [each for each in tried if all(excesses(study, each, selection.baseline) <= -enough)]
    untried = _safe_in_the_search(study, selection, in_search, baseline)
    reserve = min(safe + untried, key=promise, default=None)
    if reserve is None:
        return [winner, *safest(study, tried, selection.baseline)]
    # A winner that is only the last one standing may be far more careful than it has to be.
    won_by_default = any(loss(study, each) < loss(study, winner) for each in others)
    if won_by_default and reserve in untried and promise(reserve) < promise(winner):
        return [reserve, winner]
    return [winner, reserve]


def _safe_in_the_search(
    study: Study, selection: Selection, in_search: dict[int, Evaluation], baseline: Evaluation
) -> list[Evaluation]:
    """Those that were no finalists, and would keep to the limits after a finalist's worst luck."""
    setbacks = [
        excesses(study, each, selection.baseline) - excesses(study, in_search[each.id], baseline)
        for each in selection.ranked
        if each.id in in_search and each.status == "ok"
    ]
    enough = selection.scatter + (np.max(setbacks, axis=0).clip(min=0) if setbacks else 0.0)
    finalists = {each.id for each in selection.ranked}
    rest = [each for id, each in in_search.items() if id not in finalists]
    return [
        each
        for each in _worthwhile(study, rest, baseline)
        if all(excesses(study, each, baseline) <= -enough)
    ]


def _worthwhile(
    study: Study, candidates: Sequence[Evaluation], baseline: Evaluation
) -> list[Evaluation]:
    return [
        each
        for each in candidates
        if each.feasible and (not baseline.feasible or loss(study, each) < loss(study, baseline))
    ]
