"""A whole tuning: a search, a final race and a refinement on other instances, and a validation.

The best trial of thousands is partly the luckiest. The final keeps that luck from choosing the
winner, and the validation, on yet other instances, keeps the final's own luck out of the figures
that are reported.
"""

from collections.abc import Sequence

from simtune_optimizer.config import CMAConfig
from simtune_optimizer.tuning.evolution import COMMON_VARIANTS, BudgetTuner
from simtune_optimizer.tuning.nsga2 import FrontTuner
from simtune_optimizer.tuning.plan import Plan, TrialLog
from simtune_optimizer.tuning.racing import RaceResult, elimination_race
from simtune_optimizer.tuning.refinement import count_generations, refine
from simtune_optimizer.tuning.runs import Experiment, RunRequest, together
from simtune_optimizer.tuning.spaces import PaperSpace
from simtune_optimizer.tuning.verdicts import BudgetWinner, compare

FINALISTS = 7  # from a budget's own trials
FINAL_CUTS = (1 / 5, 1 / 2)
REFINED_CUTS = (1 / 2,)

# The configurations of each budget's race, the winner first.
RankedConfigs = dict[int, list[CMAConfig]]


def find_winners(
    plan: Plan, log: TrialLog, baselines: Sequence[CMAConfig] = ()
) -> Experiment[dict[int, CMAConfig]]:
    """Return each budget's best configuration, after the search, the finals and the refinement.

    `baselines` take part in every final.
    """
    if plan.method == "nsga2":
        yield from FrontTuner(plan, log).run()
    else:
        yield from together(BudgetTuner(plan, log, budget).run() for budget in plan.budgets)

    def final_at(budget: int) -> Experiment[dict[CMAConfig, RaceResult]]:
        configs = [*_finalists(plan, log, budget), *baselines]
        return elimination_race(configs, budget, plan.final, plan.ranking, FINAL_CUTS)

    finals = yield from together(map(final_at, plan.budgets))
    standings = {b: list(final) for b, final in zip(plan.budgets, finals, strict=True)}
    if count_generations(plan):
        standings = yield from _refine_and_race(plan, standings, baselines)
    return {budget: ranked[0] for budget, ranked in standings.items()}


def tune(plan: Plan, log: TrialLog) -> Experiment[list[BudgetWinner]]:
    """Find each budget's winner, and compare it with the default on the validation sample."""
    winners = yield from find_winners(plan, log, baselines=[CMAConfig()])
    default, *tuned = yield [
        RunRequest(CMAConfig(), plan.budgets, plan.validation),
        *(RunRequest(config, (budget,), plan.validation) for budget, config in winners.items()),
    ]
    front: list[BudgetWinner] = []
    keys: list[tuple[float, ...]] = []
    for (budget, config), outcome in zip(winners.items(), tuned, strict=True):
        comparison = compare(outcome[budget], default[budget], plan.ranking)
        key = plan.ranking.key(comparison.own.value)
        is_dominated = any(other <= key for other in keys)
        front.append(BudgetWinner(budget, config, comparison, is_dominated))
        keys.append(key)
    return front


def count_trials(plan: Plan) -> int:
    """Return how many trials the plan's search makes in all."""
    if plan.method == "nsga2":
        return plan.trials
    return len(plan.budgets) * (len(COMMON_VARIANTS) if plan.method == "common" else plan.trials)


def _refine_and_race(
    plan: Plan, standings: RankedConfigs, baselines: Sequence[CMAConfig]
) -> Experiment[RankedConfigs]:
    """Refine each final's best trial, and race the results against the final's winner.

    A budget's race also takes the refined configurations of the budgets beside it.
    """
    sample = plan.final.following(len(plan.final))  # new runs: a winner was lucky on the old
    trials = {b: [c for c in ranked if c not in baselines] for b, ranked in standings.items()}
    starts = {budget: configs[0] for budget, configs in trials.items() if configs}
    refinements = yield from together(
        refine(config, budget, plan, after=sample) for budget, config in starts.items()
    )
    refined = dict(zip(starts, refinements, strict=True))

    def configs_at(budget: int) -> list[CMAConfig]:
        near = (refined[at] for at in _around(plan, budget) if at in refined)
        return [standings[budget][0], *(config for config in near if plan.fits(config, budget))]

    races = yield from together(
        elimination_race(configs_at(budget), budget, sample, plan.ranking, REFINED_CUTS)
        for budget in standings
    )
    return {budget: list(race) for budget, race in zip(standings, races, strict=True)}


def _around(plan: Plan, budget: int) -> tuple[int, ...]:
    """Return a budget and those beside it."""
    place = plan.budgets.index(budget)
    return plan.budgets[max(0, place - 1) : place + 2]


def _finalists(plan: Plan, log: TrialLog, budget: int) -> list[CMAConfig]:
    """Return the budget's best trials, and the best one of each budget beside it."""

    def best(at: int, count: int) -> list[CMAConfig]:
        trials = [trial for trial in log.trials if trial.budget == at]
        trials.sort(key=lambda trial: (-trial.runs, plan.ranking.key(trial.scores)))
        return [trial.config for trial in trials[:count]]

    extras = [config for at in _around(plan, budget) for config in best(at, 1)]
    if plan.method == "nsga2":
        # A larger population gains on rugged functions by less than a race's first runs can show.
        extras += map(PaperSpace(plan.seats).enlarged, extras[:2])
    return [*best(budget, FINALISTS), *(extra for extra in extras if plan.fits(extra, budget))]
