"""The (1,12) strategies of Lubben (2017), and the common variants that they are compared with."""

import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from simtune_optimizer.config import CMAConfig
from simtune_optimizer.tuning.mutation import Individual, first_individual, mutate_ga, mutate_mies
from simtune_optimizer.tuning.plan import Plan, Trial, TrialLog
from simtune_optimizer.tuning.racing import Cuts, elimination_race
from simtune_optimizer.tuning.runs import Experiment
from simtune_optimizer.tuning.spaces import ThesisSpace
from simtune_optimizer.tuning.variables import Choice, Variable, VariableValues

OFFSPRING = 12
CUTS = (1 / 16, 1 / 4)
REDRAWS = 1000  # before a repeat is let through; only a nearly exhausted space needs that many

COMMON_VARIANTS = {
    "00000000000": "plain",
    "10000000000": "active",
    "01000000000": "elitist",
    "00100001000": "mirrored pairwise",
    "00000000001": "IPOP",
    "10000000001": "active IPOP",
    "11000000001": "elitist active IPOP",
    "00000000002": "BIPOP",
    "10000000002": "active BIPOP",
    "11000000002": "elitist active BIPOP",
}

Candidate = TypeVar("Candidate", bound=Hashable)
Mutation = Callable[[Individual, Sequence[Variable], Generator], Individual]


def evolve(
    parent: Individual,
    mutate: Callable[[Individual], Individual],
    decode: Callable[[VariableValues], Candidate],
    select: Callable[[list[Candidate]], Experiment[Candidate]],
    trials: int,
) -> Experiment[dict[Candidate, Individual]]:
    """Run a (1,12) strategy for `trials` children, and return all that were tried.

    `decode` turns a child's values into a candidate. `select` picks each generation's best
    candidate, whose individual replaces the parent.
    """
    tried: dict[Candidate, Individual] = {}
    for done in range(0, trials, OFFSPRING):
        children = []
        for _ in range(min(OFFSPRING, trials - done)):
            for _ in range(REDRAWS):
                child = mutate(parent)
                candidate = decode(child.values)
                if candidate not in tried:
                    break
            tried[candidate] = child
            children.append(candidate)
        winner = yield from select(children)
        parent = tried[winner]
    return tried


class BudgetTuner:
    """Looks for the best configuration at one budget."""

    def __init__(self, plan: Plan, log: TrialLog, budget: int) -> None:
        self.plan, self.log, self.budget = plan, log, budget
        self.space = ThesisSpace(plan, budget)
        self.rng: Generator = np.random.default_rng([plan.seed, budget])
        self.generations = itertools.count()
        self.winners: list[Trial] = []  # of each generation

    def run(self) -> Experiment[None]:
        """Run the plan's method, and write its trials to the log."""
        plan, space = self.plan, self.space
        if plan.method == "common":
            variants = [space.textbook.with_structure(digits) for digits in COMMON_VARIANTS]
            yield from self._select(variants, cuts=())
            return
        choices = [v for v in space.variables if isinstance(v, Choice)]
        start = dict(space.start)
        start |= {c.name: c.options[self.rng.integers(len(c.options))] for c in choices}
        if plan.method == "two-stage":
            tried = yield from self._evolve(start, mutate_ga, choices, (plan.trials + 1) // 2)
            best = min(self.winners, key=lambda trial: plan.ranking.key(trial.scores))
            numbers = [v for v in space.variables if v not in choices]
            best_values = tried[best.config].values
            yield from self._evolve(best_values, mutate_mies, numbers, plan.trials // 2)
        else:
            mutate = mutate_ga if plan.method == "ga" else mutate_mies
            yield from self._evolve(start, mutate, space.variables, plan.trials)

    def _evolve(
        self, start: VariableValues, mutate: Mutation, variables: Sequence[Variable], trials: int
    ) -> Experiment[dict[CMAConfig, Individual]]:
        """Evolve these variables from `start`, and leave the others as they are."""
        return evolve(
            first_individual(variables, start),
            lambda parent: mutate(parent, variables, self.rng),
            self.space.config,
            lambda configs: self._select(configs, CUTS if self.plan.racing else ()),
            trials,
        )

    def _select(self, configs: list[CMAConfig], cuts: Cuts) -> Experiment[CMAConfig]:
        """Race one generation, log its trials, and return the winner."""
        plan, generation = self.plan, next(self.generations)
        results = yield from elimination_race(configs, self.budget, plan.search, plan.ranking, cuts)
        trials = {}
        for config in configs:
            runs, scores = len(results[config].runs), results[config].scores
            trials[config] = Trial(
                self.log.next_number(), generation, config, self.budget, runs, scores
            )
        self.log.trials += trials.values()
        winner = next(iter(results))
        self.winners.append(trials[winner])
        return winner
