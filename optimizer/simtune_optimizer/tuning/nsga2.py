"""The performance front of Thomaser et al. (2023): Optuna's NSGA-II on utility and iterations."""

import math
from dataclasses import dataclass

import numpy as np
import optuna

from simtune_optimizer.config import CMAConfig
from simtune_optimizer.tuning.plan import Plan, Record, Trial
from simtune_optimizer.tuning.racing import Finish, challenge
from simtune_optimizer.tuning.ranking import Ranking
from simtune_optimizer.tuning.runs import Request, Runs, Sample, Search, together
from simtune_optimizer.tuning.sampler import BUDGET, POPULATION, distribution, open_study
from simtune_optimizer.tuning.spaces import PaperSpace
from simtune_optimizer.tuning.variables import Integer, Values

CUTS = (1 / 25, 1 / 8, 1 / 3)
TINY = 1e-300  # a solved function has a utility of 0


@dataclass(frozen=True)
class _Proposal:
    trial: optuna.Trial
    config: CMAConfig
    budget: int


class FrontSearch:
    """Asks for a whole generation before telling any, so that workers cannot affect its course."""

    def __init__(self, plan: Plan, record: Record) -> None:
        self.plan, self.record = plan, record
        self.space = PaperSpace(plan.seats)
        variables = (*self.space.variables, Integer(BUDGET, 0, len(plan.budgets) - 1))
        self.distributions = {variable.name: distribution(variable) for variable in variables}
        self.rng = np.random.default_rng(plan.seed)
        self.study, self.sampler = open_study(plan, self.rng)
        self.leaders: dict[int, Runs] = {}  # of the best configuration so far, by budget
        self.seen: set[tuple[CMAConfig, int]] = set()
        # The published rows took millions of runs to find, and span basins that a race can miss.
        self.starts = self.space.published() if plan.racing else iter(())

    def run(self) -> Search[None]:
        plan = self.plan
        # Until a trial does better, the textbook configuration sets the pace of the races.
        (self.leaders,) = yield [Request(CMAConfig(), plan.budgets, plan.search)]
        for generation in range(math.ceil(plan.trials / POPULATION)):
            count = min(POPULATION, plan.trials - generation * POPULATION)
            proposals = [self._propose() for _ in range(count)]
            # Each generation starts on other runs: no leader stays by its luck on the first few.
            start = plan.search.balanced(
                self.rng.uniform(len(plan.search.instances), len(plan.search))
            )
            sample = plan.search.rotated(start)
            races = yield from together(self._race(p, sample) for p in proposals)
            self._learn(proposals, races, sample, generation)

    def _propose(self) -> _Proposal:
        while True:
            trial = self._ask(next(self.starts, None))
            budget = self.plan.budgets[trial.params[BUDGET]]
            config = self.space.config(trial.params, budget)
            if (config, budget) not in self.seen:
                self.seen.add((config, budget))
                return _Proposal(trial, config, budget)
            self.study.tell(trial, state=optuna.trial.TrialState.PRUNED)

    def _ask(self, given: tuple[Values, int] | None) -> optuna.Trial:
        """A member of the current generation: a child, or given values at the nearest budget."""
        if given is None:
            return self.study.ask(self.distributions)
        values, budget = given
        nearest = np.abs(np.log(np.divide(self.plan.budgets, budget))).argmin()
        self.study.enqueue_trial({**values, BUDGET: int(nearest)})
        trial = self.study.ask(self.distributions)
        self.sampler.get_trial_generation(self.study, self.study.get_trials(deepcopy=False)[-1])
        return trial

    def _race(self, proposal: _Proposal, sample: Sample) -> Search[dict[int, Finish]]:
        """A pass also shows each smaller budget, unless the threshold's decay ties it to one."""
        plan, config, budgets = self.plan, proposal.config, [proposal.budget]
        if plan.racing and not config.threshold:
            smaller = [b for b in plan.budgets if b < proposal.budget and plan.fits(config, b)]
            budgets[:0] = [b for b in smaller if (config, b) not in self.seen]
            self.seen.update((config, budget) for budget in budgets)
        return challenge(config, budgets, sample, self.leaders, CUTS if plan.racing else ())

    def _learn(
        self,
        proposals: list[_Proposal],
        races: list[dict[int, Finish]],
        sample: Sample,
        generation: int,
    ) -> None:
        told = []
        for proposal, finishes in zip(proposals, races, strict=True):
            number = self.record.next_number()
            for budget, finish in finishes.items():
                if budget == proposal.budget:
                    trial = proposal.trial
                elif len(finish.runs) == len(sample):
                    trial = self._ask((proposal.trial.params, budget))
                else:
                    continue
                told.append((trial, [self._log_utility(finish, budget, sample), budget]))
                self.record.trials.append(
                    Trial(
                        number, generation, proposal.config, budget, len(finish.runs), finish.scores
                    )
                )
        for trial, objectives in told:
            self.study.tell(trial, objectives)
        for budget, finish in (item for finishes in races for item in finishes.items()):
            is_complete = len(finish.runs) == len(sample)
            if is_complete and finish.scores.utility < _utility(self.leaders[budget]):
                self.leaders[budget] = finish.runs.pick(np.argsort(sample.numbers))

    def _log_utility(self, finish: Finish, budget: int, sample: Sample) -> float:
        """Few runs flatter a utility, so scale it by what those runs do to the leader's."""
        leader = self.leaders[budget]
        shared = leader.pick(sample.numbers[: len(finish.runs)])
        own, on_all, on_shared = (
            math.log10(utility + TINY)
            for utility in (finish.scores.utility, _utility(leader), _utility(shared))
        )
        return own + on_all - on_shared


def _utility(runs: Runs) -> float:
    return Ranking().scores(runs).utility
