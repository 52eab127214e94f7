"""A whole tuning: the search, a final and a refinement on other instances, and a verdict on more.

The best trial of thousands is partly the luckiest. The final keeps that luck from choosing the
winner, and the validation keeps the final's own luck out of the figures that are reported.
"""

from collections.abc import Sequence

from simtune_optimizer.config import CMAConfig
from simtune_optimizer.tuning.evolution import COMMON_VARIANTS, BudgetSearch
from simtune_optimizer.tuning.nsga2 import FrontSearch
from simtune_optimizer.tuning.plan import Plan, Record
from simtune_optimizer.tuning.racing import knock_out
from simtune_optimizer.tuning.refinement import count_generations, refine
from simtune_optimizer.tuning.runs import Request, Search, together
from simtune_optimizer.tuning.spaces import PaperSpace
from simtune_optimizer.tuning.verdicts import Point, compare

FINALISTS = 7  # from a budget's own trials
FINAL_CUTS = (1 / 5, 1 / 2)
REMATCH_CUTS = (1 / 2,)

Placings = dict[int, list[CMAConfig]]  # by budget, the winner first


def find_winners(
    plan: Plan, record: Record, rivals: Sequence[CMAConfig] = ()
) -> Search[dict[int, CMAConfig]]:
    """The search, the finals and the refinement. `rivals` enter every final."""
    if plan.method == "nsga2":
        yield from FrontSearch(plan, record).run()
    else:
        yield from together(BudgetSearch(plan, record, budget).run() for budget in plan.budgets)
    finals = yield from together(
        knock_out([*_finalists(plan, record, b), *rivals], b, plan.final, plan.ranking, FINAL_CUTS)
        for b in plan.budgets
    )
    placings = {b: list(final) for b, final in zip(plan.budgets, finals, strict=True)}
    if count_generations(plan):
        placings = yield from _rematch(plan, placings, rivals)
    return {budget: placing[0] for budget, placing in placings.items()}


def tune(plan: Plan, record: Record) -> Search[list[Point]]:
    winners = yield from find_winners(plan, record, rivals=[CMAConfig()])
    default, *tuned = yield [
        Request(CMAConfig(), plan.budgets, plan.validation),
        *(Request(config, (budget,), plan.validation) for budget, config in winners.items()),
    ]
    points: list[Point] = []
    keys: list[tuple[float, ...]] = []
    for (budget, config), outcome in zip(winners.items(), tuned, strict=True):
        comparison = compare(outcome[budget], default[budget], plan.ranking)
        key = plan.ranking.key(comparison.own.value)
        points.append(Point(budget, config, comparison, any(other <= key for other in keys)))
        keys.append(key)
    return points


def count_trials(plan: Plan) -> int:
    if plan.method == "nsga2":
        return plan.trials
    return len(plan.budgets) * (len(COMMON_VARIANTS) if plan.method == "common" else plan.trials)


def _rematch(plan: Plan, placings: Placings, rivals: Sequence[CMAConfig]) -> Search[Placings]:
    """Refine each final's best trial. It must then beat the winner, and its neighbours, anew."""
    sample = plan.final.following(len(plan.final))  # a winner was picked for its luck on the old
    trials = {b: [c for c in placing if c not in rivals] for b, placing in placings.items()}
    starts = {budget: configs[0] for budget, configs in trials.items() if configs}
    refinements = yield from together(
        refine(config, budget, plan, after=sample) for budget, config in starts.items()
    )
    refined = dict(zip(starts, refinements, strict=True))

    def field(budget: int) -> list[CMAConfig]:
        near = (refined[at] for at in _around(plan, budget) if at in refined)
        return [placings[budget][0], *(config for config in near if plan.fits(config, budget))]

    races = yield from together(
        knock_out(field(budget), budget, sample, plan.ranking, REMATCH_CUTS) for budget in placings
    )
    return {budget: list(race) for budget, race in zip(placings, races, strict=True)}


def _around(plan: Plan, budget: int) -> tuple[int, ...]:
    """A budget and those beside it."""
    place = plan.budgets.index(budget)
    return plan.budgets[max(0, place - 1) : place + 2]


def _finalists(plan: Plan, record: Record, budget: int) -> list[CMAConfig]:
    """The budget's best trials, and the best of the budgets beside it."""

    def best(at: int, count: int) -> list[CMAConfig]:
        trials = [trial for trial in record.trials if trial.budget == at]
        trials.sort(key=lambda trial: (-trial.runs, plan.ranking.key(trial.scores)))
        return [trial.config for trial in trials[:count]]

    guests = [config for at in _around(plan, budget) for config in best(at, 1)]
    if plan.method == "nsga2":
        # A larger population gains on rugged functions by less than a race's first runs can show.
        guests += map(PaperSpace(plan.seats).enlarged, guests[:2])
    return [*best(budget, FINALISTS), *(guest for guest in guests if plan.fits(guest, budget))]
