"""Optuna's NSGA-II, set up for the performance front."""

import warnings
from typing import Any

import numpy as np
import optuna
from numpy.random import Generator
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import NSGAIISampler
from optuna.samplers.nsgaii import PolynomialMutation, SBXCrossover
from optuna.trial import FrozenTrial

from simtune_optimizer.tuning.plan import Plan
from simtune_optimizer.tuning.variables import Choice, Integer, Variable

POPULATION = 40
LARGEST_NICHE = 10
BUDGET = "budget"  # the variable that indexes the plan's budgets


class NichedSampler(NSGAIISampler):
    """Sorts each budget's trials apart, and mates them with those of the budgets beside it.

    Where more iterations gain little, dominance alone leaves the large budgets without parents,
    and so never finds the large populations that would gain from them.
    """

    def __init__(self, budgets: tuple[int, ...], rng: Generator, **options: Any) -> None:
        super().__init__(**options)
        self.niches, self.rng = range(len(budgets)), rng
        cheapness = 1 / np.sqrt(budgets)
        self.chances = cheapness / cheapness.sum()

    def select_parent(self, study: optuna.Study, generation: int) -> list[FrozenTrial]:
        """Return the best few trials of each budget, among the last generation and its parents."""
        before = generation - 1
        trials = self.get_population(study, before) + super().get_parent_population(study, before)
        trials.sort(key=lambda trial: trial.values)
        niche_size = min(max(2, POPULATION // len(self.niches)), LARGEST_NICHE)
        niches = ([t for t in trials if t.params[BUDGET] == niche] for niche in self.niches)
        return [trial for niche in niches for trial in niche[:niche_size]]

    def get_parent_population(self, study: optuna.Study, generation: int) -> list[FrozenTrial]:
        """Return the parents near a random budget. Smaller budgets are drawn more often."""
        parents = super().get_parent_population(study, generation)
        niche = self.rng.choice(self.niches, p=self.chances)
        reach = self.rng.integers(2)
        near = [trial for trial in parents if abs(trial.params[BUDGET] - niche) <= reach]
        return near if len(near) >= 2 else parents


def open_study(plan: Plan, rng: Generator) -> tuple[optuna.Study, NSGAIISampler]:
    """Create Optuna's study and its sampler, with Deb's own crossover and mutation.

    Optuna's default operators inherit or redraw a value, and never refine it.
    """
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        options: dict[str, Any] = {
            "population_size": POPULATION,
            "crossover": SBXCrossover(eta=2),
            "mutation": PolynomialMutation(eta=5),
            "seed": int(rng.integers(2**32)),
        }
    if plan.racing:
        sampler: NSGAIISampler = NichedSampler(plan.budgets, rng, mutation_prob=0.1, **options)
    else:
        sampler = NSGAIISampler(**options)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # it announces every new study
    study = optuna.create_study(directions=["minimize", "minimize"], sampler=sampler)
    optuna.logging.set_verbosity(verbosity)
    return study, sampler


def distribution(variable: Variable) -> BaseDistribution:
    """Return Optuna's description of a variable."""
    if isinstance(variable, Choice):
        return CategoricalDistribution(variable.options)
    if isinstance(variable, Integer):
        return IntDistribution(variable.low, variable.high)
    return FloatDistribution(variable.low, variable.high, log=variable.log)
