"""Self-adaptive mutations: the MIES of Lubben (2017), section 3.3, and van Rijn's GA."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from simtune_optimizer.tuning.variables import Choice, Integer, Real, Variable, VariableValues

FIRST_STEP = 0.2  # a choice's chance to change, or a real's step as a share of its range
SMALLEST_STEP = 0.005  # with one parent, steps drift, and a real would freeze where it stands
LARGEST_CHANCE = 0.5
GA_LEARNING_RATE = 0.22


@dataclass(frozen=True)
class Individual:
    """The values of a candidate, with the strengths of their mutations."""

    values: VariableValues
    steps: dict[str, float]  # how strongly each variable mutates; inherited and mutated too


def first_individual(variables: Sequence[Variable], values: VariableValues) -> Individual:
    """Return the individual that an evolution starts from, with the first mutation strengths."""
    steps = {v.name: v.first_step if isinstance(v, Integer) else FIRST_STEP for v in variables}
    return Individual(values, steps)


def mutate_mies(parent: Individual, variables: Sequence[Variable], rng: Generator) -> Individual:
    """Return a child by the mixed-integer evolution strategy (Algorithms 2 to 4).

    Choices go first, since they decide which reals have an effect.
    """
    values, steps = dict(parent.values), dict(parent.steps)

    choices = [v for v in variables if isinstance(v, Choice)]
    for choice, factor in zip(choices, _step_factors(len(choices), rng), strict=True):
        chance = _scale_odds(steps[choice.name], factor)
        steps[choice.name] = reflect(chance, 1 / (3 * len(choices)), LARGEST_CHANCE)
        values[choice.name] = _maybe_change(choice, values[choice.name], steps[choice.name], rng)

    integers = [v for v in variables if isinstance(v, Integer)]
    for integer, factor in zip(integers, _step_factors(len(integers), rng), strict=True):
        widest = len(integers) * (integer.high - integer.low)
        steps[integer.name] = max(1.0, min(steps[integer.name] * factor, widest))
        moved = values[integer.name] + _geometric_step(steps[integer.name] / len(integers), rng)
        values[integer.name] = round(reflect(moved, integer.low, integer.high))

    reals = [v for v in variables if isinstance(v, Real)]
    for real, factor in zip(reals, _step_factors(len(reals), rng), strict=True):
        if real.is_active(values):  # conditional mutation: without feedback it would only drift
            steps[real.name] = min(max(steps[real.name] * factor, SMALLEST_STEP), 1.0)
            unit = real.to_unit(values[real.name]) + steps[real.name] * rng.standard_normal()
            values[real.name] = real.from_unit(reflect(unit, 0.0, 1.0))
    return Individual(values, steps)


def mutate_ga(parent: Individual, variables: Sequence[Variable], rng: Generator) -> Individual:
    """Return a child in which only choices have changed, all with one self-adapted chance."""
    choices = [v for v in variables if isinstance(v, Choice)]
    factor = math.exp(GA_LEARNING_RATE * rng.standard_normal())
    chance = _scale_odds(parent.steps[choices[0].name], factor)
    chance = min(max(chance, 1 / len(choices)), LARGEST_CHANCE)
    changed = {c.name: _maybe_change(c, parent.values[c.name], chance, rng) for c in choices}
    return Individual({**parent.values, **changed}, parent.steps | dict.fromkeys(changed, chance))


def reflect(value: float, low: float, high: float) -> float:
    """Fold a value back into its range (Algorithm 1)."""
    if low == high:
        return low
    turns, share = divmod((value - low) / (high - low), 1)
    return low + (high - low) * (1 - share if turns % 2 else share)


def _step_factors(count: int, rng: Generator) -> list[float]:
    """Draw log-normal factors for several variables, from one shared draw and one each."""
    if not count:
        return []
    shared = rng.standard_normal() / math.sqrt(2 * count)
    own = rng.standard_normal(count) / math.sqrt(2 * math.sqrt(count))
    return [float(factor) for factor in np.exp(shared + own)]


def _scale_odds(chance: float, factor: float) -> float:
    """Return the chance whose odds are `factor` times those of `chance`."""
    return 1 / (1 + (1 - chance) / chance / factor)


def _maybe_change(choice: Choice, current: object, chance: float, rng: Generator) -> object:
    """Return another option with the given chance, and otherwise the current one."""
    others = [option for option in choice.options if option != current]
    return others[rng.integers(len(others))] if others and rng.random() < chance else current


def _geometric_step(mean_length: float, rng: Generator) -> int:
    """Draw a whole step in either direction, as the difference of two geometric draws."""
    success = 1 - mean_length / (1 + math.hypot(1, mean_length))
    return rng.geometric(success) - rng.geometric(success)
