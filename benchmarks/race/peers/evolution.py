"""pycma: lq-CMA-ES, or under limits CMA-ES on an augmented Lagrangian."""

import math

import cma
import numpy as np
from cma.constraints_handler import AugmentedLagrangian
from cma.fitness_models import LQModel, SurrogatePopulationSettings

from benchmarks.race.problem import Array
from benchmarks.race.trial import Trial


def search(trial: Trial) -> None:
    problem, start = trial.problem, trial.start
    usual = 4 + int(3 * math.log(problem.parameters))
    population = problem.seats * max(1, round(usual / problem.seats))
    np.random.seed(trial.seed)  # noqa: NPY002 (pycma draws from the global generator)
    options = {"bounds": [0, 1], "popsize": population, "seed": np.nan, "verbose": -9}
    options |= {"tolflatfitness": 10, "tolfun": 0, "tolfunhist": 0}  # values may be tiny
    while True:
        strategy = cma.CMAEvolutionStrategy(start, 0.2, options)
        (_with_limits if problem.limits else _with_model)(trial, strategy)
        start = trial.random.uniform(0.1, 0.9, problem.parameters)


def _with_model(trial: Trial, strategy: cma.CMAEvolutionStrategy) -> None:
    model = LQModel()
    model.settings.max_absolute_size = strategy.popsize  # as pycma's own loop sets it
    while not strategy.stop():
        candidates = strategy.ask()
        strategy.tell(candidates, _rank(trial, model, candidates).tolist())
        if model.size > 2:
            strategy.inject([np.clip(model.xopt, 0, 1)])
        trial.recommended = strategy.result.xfavorite


def _rank(trial: Trial, model: LQModel, candidates: list[Array]) -> Array:
    """Simulate the likeliest candidates until the model ranks well, and let it judge the rest.

    This is pycma's `SurrogatePopulation`, with a whole iteration's seats in each step.
    """
    rules, seats = SurrogatePopulationSettings, trial.problem.seats
    values, waiting = np.full(len(candidates), np.nan), list(range(len(candidates)))
    while waiting:
        if model.size > 2 and len(waiting) > seats:
            waiting.sort(key=lambda i: model.eval(candidates[i]))
        chosen, waiting = waiting[:seats], waiting[seats:]
        values[chosen] = trial.without_failures(trial.simulate(candidates[i] for i in chosen))[:, 0]
        for i in chosen:
            model.add_data_row(candidates[i], values[i])
        done = len(candidates) - len(waiting)
        model.sort(done)
        agreement = model.kendall(rules.n_for_tau(len(candidates), done))
        if model.size > 3 and agreement >= rules.tau_truth_threshold:
            break
    model.adapt_max_relative_size(agreement)
    if not waiting:
        return values
    forecasts = np.array([model.eval(candidate) for candidate in candidates])
    return forecasts - forecasts.min() + np.nanmin(values)


def _with_limits(trial: Trial, strategy: cma.CMAEvolutionStrategy) -> None:
    lagrangian = AugmentedLagrangian(trial.problem.parameters)
    lagrangian.logging = 0
    while not strategy.stop():
        candidates = strategy.ask()
        outputs = trial.without_failures(trial.simulate(candidates))
        values, limits = outputs[:, 0], outputs[:, 1:]
        lagrangian.set_coefficients(values, limits)
        if trial.scores[trial.best()].excess:  # pycma's `find_feasible_first`
            merits = np.sum(np.maximum(limits, 0) ** 2, axis=1)
        else:
            merits = values + [sum(lagrangian(row)) for row in limits]
        strategy.tell(candidates, merits.tolist())
        best = np.argmin(merits)
        lagrangian.update(values[best], limits[best])
