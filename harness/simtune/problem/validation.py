"""The rules that end a run on a model whose results are partly luck.

Whatever wins a comparison looks better in it than it is. So there are two stages, each on fresh
seeds of its own. The selection compares the finalists, and `shortlist` names a first choice and,
under limits, more careful fallbacks. The confirmation tests those beside the baseline, and
`conclude` takes the first that is shown to keep its limits.
"""

import math
from dataclasses import dataclass, replace

from simtune.core.records import Evaluation, Point
from simtune.problem.limits import NoisyLimit, noisy_limits
from simtune.problem.outcome import Validation
from simtune.problem.retests import Retest, Stage
from simtune.problem.scoring import differ, loss
from simtune.study.study import Study
from simtune_optimizer.comparison import RISK

FEWEST_SEEDS_WITH_FALLBACK = 8
# The room that the first choice and each fallback must have shown in the selection, as multiples
# of what the confirmation asks for. The first is bolder where fallbacks stand behind it.
CAUTIONS = {1: (1.5,), 2: (1.0, 3.0), 3: (0.75, 2.0, 4.0)}


@dataclass(frozen=True)
class ConfirmationPlan:
    """How the confirmation's simulations are shared out."""

    cautions: tuple[float, ...]  # one for each point beside the baseline
    seeds: int

    @property
    def points(self) -> int:
        return len(self.cautions) + 1


def plan_confirmation(study: Study, evaluations: int) -> ConfirmationPlan:
    """Share out so many evaluations, with fallbacks if there are limits and enough seeds."""
    most = max(CAUTIONS) if study.output_constraints else 1
    choices = max(1, min(most, evaluations // FEWEST_SEEDS_WITH_FALLBACK - 1))
    return ConfirmationPlan(CAUTIONS[choices], evaluations // (choices + 1))


def rank(selection: Stage) -> list[Retest]:
    """Sort the finalists by their violation, then their failures, then their objective."""

    def merit(retest: Retest) -> tuple[float, int, float]:
        summary = selection.summary(retest)
        if summary.violation is None:
            return math.inf, 0, 0.0
        return summary.violation, len(retest.failures), loss(selection.study, summary)

    return sorted(selection.candidates, key=merit)


def shortlist(selection: Stage, plan: ConfirmationPlan) -> list[Point]:
    """Choose the points to confirm: for each caution, the best finalist with that much room.

    If none has it, the one with the most room has its chance.
    """
    left = [(each.point, _caution_shown(selection, each, plan)) for each in rank(selection)]
    chosen = []
    for caution in plan.cautions[: len(left)]:
        safest = max(left, key=lambda each: each[1])
        choice = next((each for each in left if each[1] >= caution), safest)
        left.remove(choice)
        chosen.append(choice[0])
    return chosen


def _caution_shown(selection: Stage, retest: Retest, plan: ConfirmationPlan) -> float:
    """Find the room to the tightest limit, as a multiple of what the confirmation asks for."""
    multiples = [math.inf if retest.runs else -math.inf]
    for limit in noisy_limits(selection, retest).values():
        if needed := limit.room_needed(plan.seeds, plan.points):
            multiples.append(limit.room / needed)
        elif limit.room < 0:
            multiples.append(-math.inf)
    return min(multiples)


def conclude(selection: Stage, confirmation: Stage) -> Validation:
    """Take the first point of the confirmation that passes it or, if none does, the first."""
    both = replace(
        confirmation,
        candidates=[each.joined(selection.candidates) for each in confirmation.candidates],
        baseline=confirmation.baseline.joined([selection.baseline]),
    )
    verdicts = [
        _verdict(confirmation, retest, both, pooled)
        for retest, pooled in zip(confirmation.candidates, both.candidates, strict=True)
    ]
    place = next((place for place, each in enumerate(verdicts) if each.feasible), 0)
    candidate, baseline = confirmation.candidates[place], confirmation.baseline
    if seeds := confirmation.shared_seeds(candidate):
        baseline = replace(baseline, runs={seed: baseline.runs[seed] for seed in seeds})
    validation = Validation(
        selection=[selection.summary(each) for each in [*rank(selection), selection.baseline]],
        candidate=verdicts[place],
        baseline=_verdict(confirmation, baseline, both, both.baseline),
        gain=confirmation.gain(candidate),
        rejected=verdicts[:place],
        seeds_matter=seeds_matter(selection) or seeds_matter(confirmation),
    )
    if not confirmation.study.output_constraints:
        return validation
    best = both.candidates[place] if validation.best is validation.candidate else both.baseline
    return replace(validation, confidence=1 - RISK, unvaried=_unvaried(both, best))


def seeds_matter(stage: Stage) -> bool:
    """Tell whether a seed changed the objective or a limited output of any point."""
    for retest in [*stage.candidates, stage.baseline]:
        results = [retest.mean(stage.study, [seed]) for seed in retest.runs]
        if any(differ(stage.study, results[0], each) for each in results[1:]):
            return True
    return False


def _verdict(confirmation: Stage, retest: Retest, both: Stage, pooled: Retest) -> Evaluation:
    """Judge a point. Its figures are the confirmation's, but either stage can count against it."""
    summary = confirmation.summary(retest)
    if not retest.runs:
        return summary
    failed, usually = len(pooled.failures), len(both.baseline.failures)
    if failed and failed - usually >= 2 * math.sqrt(failed + usually):  # two standard errors
        seeds = failed + len(pooled.runs)
        message = f"it failed on {failed} of {seeds} seeds, and the baseline on {usually}"
        return replace(summary, violation=failed / seeds, message=message)
    for evidence in (summary, both.summary(pooled)):
        if not evidence.feasible:
            return replace(summary, violation=evidence.violation, message=evidence.message)
    # Each point is a chance to pass by luck, so they share the risk. The limits need not: a point
    # that breaks any of them passes only if that one test errs.
    points = len(confirmation.candidates) + 1
    for limit in noisy_limits(confirmation, retest).values():
        if (needed := limit.room_needed(limit.seeds, points)) > limit.room:
            violation = min((needed - limit.room) / limit.reading.size, 1.0)
            return replace(summary, violation=violation, message=_doubt(limit, needed))
    return summary


def _doubt(limit: NoisyLimit, needed: float) -> str:
    reading = limit.reading
    if limit.seeds == 1:
        return f"{reading.output} has a value on one seed only, which says too little"
    return (
        f"{reading.output} is {reading.value:.6g} ± {needed:.2g}, "
        f"too uncertain to be sure that it is {reading.limits}"
    )


def _unvaried(stage: Stage, retest: Retest) -> dict[str, int]:
    """Find the limited outputs that were the same on every seed, which may hide a rare event."""
    outputs = [retest.mean(stage.study, [seed]).outputs for seed in retest.runs]
    limited = (limit.reading.output for limit in noisy_limits(stage, retest).values())
    return {name: len(outputs) for name in limited if len({each[name] for each in outputs}) == 1}
