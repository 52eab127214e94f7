"""The performance front of Thomaser et al. (2023): Optuna's NSGA-II on utility and iterations."""

import math
from dataclasses import dataclass

import numpy as np
import optuna

from simtune_optimizer.config import CMAConfig
from simtune_optimizer.tuning.plan import Plan, Trial, TrialLog
from simtune_optimizer.tuning.racing import RaceResult, race_incumbents
from simtune_optimizer.tuning.ranking import Ranking
from simtune_optimizer.tuning.runs import Experiment, RunRequest, Runs, Sample, together
from simtune_optimizer.tuning.sampler import BUDGET, POPULATION, distribution, open_study
from simtune_optimizer.tuning.spaces import PaperSpace
from simtune_optimizer.tuning.variables import Integer, VariableValues

CUTS = (1 / 25, 1 / 8, 1 / 3)
TINY = 1e-300  # a solved function has a utility of 0


@dataclass(frozen=True)
class _Proposal:
    trial: optuna.Trial
    config: CMAConfig
    budget: int


class FrontTuner:
    """Searches all budgets at once with NSGA-II.

    It asks for a whole generation before telling any, so that workers cannot affect its course.
    """

    def __init__(self, plan: Plan, log: TrialLog) -> None:
        self.plan, self.log = plan, log
        self.space = PaperSpace(plan.seats)
        variables = (*self.space.variables, Integer(BUDGET, 0, len(plan.budgets) - 1))
        self.distributions = {variable.name: distribution(variable) for variable in variables}
        self.rng = np.random.default_rng(plan.seed)
        self.study, self.sampler = open_study(plan, self.rng)
        self.incumbents: dict[int, Runs] = {}  # of the best configuration so far, by budget
        self.seen: set[tuple[CMAConfig, int]] = set()
        # The published rows took millions of runs to find, and span basins that a race can miss.
        self.starts = self.space.published() if plan.racing else iter(())

    def run(self) -> Experiment[None]:
        """Race the plan's trials a generation at a time, and write them to the log."""
        plan = self.plan
        # Until a trial does better, the textbook configuration is the incumbent.
        (self.incumbents,) = yield [RunRequest(CMAConfig(), plan.budgets, plan.search)]
        for generation in range(math.ceil(plan.trials / POPULATION)):
            count = min(POPULATION, plan.trials - generation * POPULATION)
            proposals = [self._propose() for _ in range(count)]
            # Each generation starts on other runs: no incumbent stays by luck on the first few.
            position = self.rng.uniform(len(plan.search.instances), len(plan.search))
            sample = plan.search.rotated(plan.search.balanced(position))
            races = yield from together(self._race(p, sample) for p in proposals)
            self._learn(proposals, races, sample, generation)

    def _propose(self) -> _Proposal:
        """Return a configuration and a budget that have not been tried together."""
        while True:
            trial = self._ask(next(self.starts, None))
            budget = self.plan.budgets[trial.params[BUDGET]]
            config = self.space.config(trial.params, budget)
            if (config, budget) not in self.seen:
                self.seen.add((config, budget))
                return _Proposal(trial, config, budget)
            self.study.tell(trial, state=optuna.trial.TrialState.PRUNED)

    def _ask(self, given: tuple[VariableValues, int] | None) -> optuna.Trial:
        """Add a trial to this generation: a child, or given values at the nearest budget."""
        if given is None:
            return self.study.ask(self.distributions)
        values, budget = given
        nearest = np.abs(np.log(np.divide(self.plan.budgets, budget))).argmin()
        self.study.enqueue_trial({**values, BUDGET: int(nearest)})
        trial = self.study.ask(self.distributions)
        # Optuna assigns a generation only when it samples, which it does not for given values.
        self.sampler.get_trial_generation(self.study, self.study.get_trials(deepcopy=False)[-1])
        return trial

    def _race(self, proposal: _Proposal, sample: Sample) -> Experiment[dict[int, RaceResult]]:
        """Race a proposal against the incumbents, at its own budget and at the smaller ones.

        The same runs give the smaller budgets' results, unless the threshold's decay ties them to
        one budget.
        """
        plan, config, budgets = self.plan, proposal.config, [proposal.budget]
        if plan.racing and not config.threshold:
            smaller = [b for b in plan.budgets if b < proposal.budget and plan.fits(config, b)]
            budgets = [b for b in smaller if (config, b) not in self.seen] + budgets
            self.seen.update((config, budget) for budget in budgets)
        return race_incumbents(
            config, budgets, sample, self.incumbents, CUTS if plan.racing else ()
        )

    def _learn(
        self,
        proposals: list[_Proposal],
        races: list[dict[int, RaceResult]],
        sample: Sample,
        generation: int,
    ) -> None:
        """Log a generation's results, tell them to Optuna, and update the incumbents."""
        told = []
        for proposal, results in zip(proposals, races, strict=True):
            number = self.log.next_number()
            for budget, result in results.items():
                if budget == proposal.budget:
                    trial = proposal.trial
                elif len(result.runs) == len(sample):
                    trial = self._ask((proposal.trial.params, budget))
                else:
                    continue
                told.append((trial, [self._log_utility(result, budget, sample), budget]))
                runs, scores = len(result.runs), result.scores
                self.log.trials.append(
                    Trial(number, generation, proposal.config, budget, runs, scores)
                )
        for trial, objectives in told:
            self.study.tell(trial, objectives)
        for results in races:
            self._update_incumbents(results, sample)

    def _update_incumbents(self, results: dict[int, RaceResult], sample: Sample) -> None:
        """Replace the incumbent at each budget where a complete race has beaten it."""
        for budget, result in results.items():
            is_complete = len(result.runs) == len(sample)
            if is_complete and result.scores.utility < _utility(self.incumbents[budget]):
                self.incumbents[budget] = result.runs.pick(np.argsort(sample.numbers))

    def _log_utility(self, result: RaceResult, budget: int, sample: Sample) -> float:
        """Return a race's log utility, corrected for the runs that it did not get.

        Few runs give too good a utility, so it is scaled by what those runs do to the incumbent's.
        """
        incumbent = self.incumbents[budget]
        shared = incumbent.pick(sample.numbers[: len(result.runs)])
        own = math.log10(result.scores.utility + TINY)
        on_all = math.log10(_utility(incumbent) + TINY)
        on_shared = math.log10(_utility(shared) + TINY)
        return own + on_all - on_shared


def _utility(runs: Runs) -> float:
    return Ranking().scores(runs).utility
