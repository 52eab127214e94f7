"""Chooses and tests the result of a run on a noisy model.

A search compares all its candidates on the same few seeds, so its best one is partly lucky: it
looks better than it is, and may keep a limit only on those seeds. Whatever wins a comparison has
that bias. So a validation has two stages, each on fresh seeds of its own: one to choose, and one
to measure the choice.

1. The selection simulates the search's finalists and the baseline, all on the same seeds.
2. `shortlist` names a first choice among them. If outputs have limits, it adds up to two
   fallbacks that keep further from the limits.
3. The confirmation simulates the shortlist and the baseline, on other seeds.
4. `conclude` takes the first point of the shortlist that passes `_judge`, and measures its gain.
5. `Validation.best` is that point if it beats the baseline, or if the baseline is not feasible.
   Otherwise it is the baseline, or nothing if neither of them is feasible.

A point's *room* is the distance from an output's mean to its limit. To pass, the room must cover
the uncertainty of that mean. A *caution* is a multiple of the room that is needed to pass.

For example, a distance must be at most 40 m, and its noise is such that the confirmation will need
0.5 m of room. A finalist that averages 39 m in the selection shows a caution of 2. If it averages
39.4 m in the confirmation, it passes. At 39.8 m it does not, and the next fallback is judged.

The other parts are in these files:

    finalists.py         which of the search's candidates enter the selection
    retests.py           a stage's results, and a point's gain over the baseline
    limits.py            the room to each limit, and the room that is needed
    margins.py           how the search keeps that room beforehand
    outcome.py           the stored outcome, and `best`
    verdict.py           the outcome in words
    search/retesting.py  draws the seeds, and reads each stage from the store
"""

import math
from dataclasses import dataclass, replace

from simtune.core.records import Evaluation, Point
from simtune.problem.limits import NoisyLimit, noisy_limits
from simtune.problem.outcome import Validation
from simtune.problem.retests import Retest, RetestGroup
from simtune.problem.scoring import differ, loss
from simtune.study.study import Study
from simtune_optimizer.comparison import RISK

FEWEST_SEEDS_WITH_FALLBACK = 8  # a fallback is added only if each point still gets this many
# By the length of the shortlist: the caution that the first choice and each fallback must have
# shown in the selection. The first choice may be bolder where there are fallbacks.
CAUTIONS = {1: (1.5,), 2: (1.0, 3.0), 3: (0.75, 2.0, 4.0)}


@dataclass(frozen=True)
class ConfirmationPlan:
    """How the confirmation's simulations are shared out."""

    cautions: tuple[float, ...]  # one for each place on the shortlist
    seeds: int  # for each point

    @property
    def points(self) -> int:
        """The number of points to simulate: the shortlist and the baseline."""
        return len(self.cautions) + 1


def plan_confirmation(study: Study, evaluations: int) -> ConfirmationPlan:
    """Share the confirmation's `evaluations` equally among the shortlist and the baseline.

    One evaluation is one point on one seed. There are fallbacks only if outputs have limits.
    """
    wanted = max(CAUTIONS) if study.output_constraints else 1
    affordable = evaluations // FEWEST_SEEDS_WITH_FALLBACK - 1  # one share is the baseline's
    places = max(1, min(wanted, affordable))
    return ConfirmationPlan(CAUTIONS[places], seeds=evaluations // (places + 1))


def shortlist(selection: RetestGroup, plan: ConfirmationPlan) -> list[Point]:
    """Choose the points to confirm: for each caution, the best finalist that has shown as much.

    If none has, the place goes to the one that has shown the most. They come in the order of the
    selection's ranking, so that no fallback is taken before a better one has been judged.
    """
    ranking = _rank(selection)
    remaining = list(ranking)
    shown = {each.point.id: _caution_shown(selection, each, plan) for each in remaining}
    for caution in plan.cautions[: len(remaining)]:
        safe_enough = [each for each in remaining if shown[each.point.id] >= caution]
        safest = max(remaining, key=lambda each: shown[each.point.id])
        remaining.remove(safe_enough[0] if safe_enough else safest)
    return [each.point for each in ranking if each not in remaining]


def _rank(selection: RetestGroup) -> list[Retest]:
    """Sort the finalists by their violation, then their failures, then their objective."""

    def merit(retest: Retest) -> tuple[float, int, float]:
        summary = selection.summary(retest)
        if summary.violation is None:  # it failed on every seed
            return math.inf, 0, 0.0
        return summary.violation, len(retest.failures), loss(selection.study, summary)

    return sorted(selection.retests, key=merit)


def _caution_shown(selection: RetestGroup, retest: Retest, plan: ConfirmationPlan) -> float:
    """Return the room to the tightest limit, as a multiple of what the confirmation will need."""
    if not retest.successes:
        return -math.inf
    multiples = []
    for limit in noisy_limits(selection, retest).values():
        needed = limit.room_needed(plan.seeds, plan.points)
        if needed:
            multiples.append(limit.room / needed)
        elif limit.room < 0:  # it has no noise, and is broken on every seed
            multiples.append(-math.inf)
    return min([math.inf, *multiples])


def conclude(selection: RetestGroup, confirmation: RetestGroup) -> Validation:
    """Return the outcome of both stages.

    Its candidate is the first point of the shortlist that passes. If none does, it is the first
    choice, marked as not feasible and with the reason in its message.
    """
    pooled = _both_stages(selection, confirmation)
    judged = [
        _judge(confirmation, retest, pooled, pooled_retest)
        for retest, pooled_retest in zip(confirmation.retests, pooled.retests, strict=True)
    ]
    place = next((place for place, each in enumerate(judged) if each.feasible), 0)
    candidate, baseline = confirmation.retests[place], confirmation.baseline
    if seeds := confirmation.shared_seeds(candidate):  # so that their two means can be compared
        baseline = replace(baseline, successes={seed: baseline.successes[seed] for seed in seeds})
    validation = Validation(
        selection=[selection.summary(each) for each in [*_rank(selection), selection.baseline]],
        choice=judged[place],
        baseline=_judge(confirmation, baseline, pooled, pooled.baseline),
        gain=confirmation.gain(candidate),
        rejected=judged[:place],
        seeds_matter=seeds_matter(selection) or seeds_matter(confirmation),
    )
    if not confirmation.study.output_constraints:
        return validation
    best = pooled.retests[place] if validation.best is validation.choice else pooled.baseline
    return replace(validation, confidence=1 - RISK, unvaried=_unvaried_outputs(pooled, best))


def seeds_matter(stage: RetestGroup) -> bool:
    """Say whether a seed changed the objective or a limited output of any point."""
    for retest in [*stage.retests, stage.baseline]:
        results = [retest.mean(stage.study, [seed]) for seed in retest.successes]
        if any(differ(stage.study, results[0], each) for each in results[1:]):
            return True
    return False


def _both_stages(selection: RetestGroup, confirmation: RetestGroup) -> RetestGroup:
    """Return the confirmation's points, each with its seeds from both stages."""
    return replace(
        confirmation,
        retests=[each.pooled_with(selection.retests) for each in confirmation.retests],
        baseline=confirmation.baseline.pooled_with([selection.baseline]),
    )


def _judge(
    confirmation: RetestGroup, retest: Retest, pooled: RetestGroup, pooled_retest: Retest
) -> Evaluation:
    """Return a point's means in the confirmation, marked as feasible only if it passes three tests.

    The selection favoured the point, so that stage may count against it, but never for it.
    """
    summary = confirmation.summary(retest)
    if not retest.successes:
        return summary

    # 1. Its simulations fail no more often than the baseline's, within two standard errors.
    failed, baseline_failed = len(pooled_retest.failures), len(pooled.baseline.failures)
    if failed and failed - baseline_failed >= 2 * math.sqrt(failed + baseline_failed):
        seeds = failed + len(pooled_retest.successes)
        message = f"it failed on {failed} of {seeds} seeds, and the baseline on {baseline_failed}"
        return replace(summary, violation=failed / seeds, message=message)

    # 2. Its means keep the limits, in the confirmation and over both stages together.
    for means in (summary, pooled.summary(pooled_retest)):
        if not means.feasible:
            return replace(summary, violation=means.violation, message=means.message)

    # 3. The room to each limit covers the uncertainty of the mean, by a one-sided t-test.
    # Each point is a chance to pass by luck, so the points share the risk. The limits need not:
    # a point that breaks any of them passes only if the test of that very limit errs.
    points = len(confirmation.retests) + 1
    for limit in noisy_limits(confirmation, retest).values():
        needed = limit.room_needed(limit.seeds, points)
        if needed > limit.room:
            violation = min((needed - limit.room) / limit.reading.size, 1.0)
            return replace(summary, violation=violation, message=_too_uncertain(limit, needed))
    return summary


def _too_uncertain(limit: NoisyLimit, needed: float) -> str:
    """Say why a mean that keeps its limit does not pass."""
    reading = limit.reading
    if limit.seeds == 1:
        return f"{reading.output} has a value on one seed only, which says too little"
    return (
        f"{reading.output} is {reading.value:.6g} ± {needed:.2g}, "
        f"too uncertain to be sure that it is {reading.limits}"
    )


def _unvaried_outputs(stage: RetestGroup, retest: Retest) -> dict[str, int]:
    """Find the limited outputs that were the same on every seed, each with the number of seeds.

    The t-test sees no noise in such an output, though a rare event may still change it.
    """
    by_seed = [retest.mean(stage.study, [seed]).outputs for seed in retest.successes]
    unvaried = {}
    for limit in noisy_limits(stage, retest).values():
        name = limit.reading.output
        if len({outputs[name] for outputs in by_seed}) == 1:
            unvaried[name] = len(by_seed)
    return unvaried
