"""A whole tuning: the search, a final among its best on other instances, and a verdict on more.

The best trial of thousands is partly the luckiest. The final keeps that luck from choosing the
winner, and the validation keeps the final's own luck out of the figures that are reported.
"""

from collections.abc import Sequence

from simtune_optimizer.config import CMAConfig
from simtune_optimizer.tuning.evolution import COMMON_VARIANTS, BudgetSearch
from simtune_optimizer.tuning.nsga2 import FrontSearch
from simtune_optimizer.tuning.plan import Plan, Record
from simtune_optimizer.tuning.racing import knock_out
from simtune_optimizer.tuning.runs import Request, Search, together
from simtune_optimizer.tuning.spaces import PaperSpace
from simtune_optimizer.tuning.verdicts import Point, compare

FINALISTS = 7  # from a budget's own trials
FINAL_CUTS = (1 / 5, 1 / 2)


def find_winners(
    plan: Plan, record: Record, rivals: Sequence[CMAConfig] = ()
) -> Search[dict[int, CMAConfig]]:
    """The search and the finals. `rivals` enter every final."""
    if plan.method == "nsga2":
        yield from FrontSearch(plan, record).run()
    else:
        yield from together(BudgetSearch(plan, record, budget).run() for budget in plan.budgets)
    finals = yield from together(
        knock_out([*_finalists(plan, record, b), *rivals], b, plan.final, plan.ranking, FINAL_CUTS)
        for b in plan.budgets
    )
    return {b: next(iter(final)) for b, final in zip(plan.budgets, finals, strict=True)}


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


def _finalists(plan: Plan, record: Record, budget: int) -> list[CMAConfig]:
    """The budget's best trials, and the best of the budgets beside it."""

    def best(at: int, count: int) -> list[CMAConfig]:
        trials = [trial for trial in record.trials if trial.budget == at]
        trials.sort(key=lambda trial: (-trial.runs, plan.ranking.key(trial.scores)))
        return [trial.config for trial in trials[:count]]

    place = plan.budgets.index(budget)
    guests = [
        config for at in plan.budgets[max(0, place - 1) : place + 2] for config in best(at, 1)
    ]
    if plan.method == "nsga2":
        # A larger population gains on rugged functions by less than a race's first runs can show.
        guests += map(PaperSpace(plan.seats).enlarged, guests[:2])
    return [*best(budget, FINALISTS), *(guest for guest in guests if plan.fits(guest, budget))]
