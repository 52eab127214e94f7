"""Rules that lower the step size with the budget, so that a search is finest at its end."""

import math

from simtune_optimizer.arrays import Floats
from simtune_optimizer.formulas import divide_up
from simtune_optimizer.kernels.jit import subroutine
from simtune_optimizer.kernels.state import Record

FIRST_PROGRESS = 0.5
_PROGRESS_RATE = 0.4
_STEADY_PROGRESS = 0.22  # 61% of a generation beat the median of the one before
_LATENESS_POWER = 1.65
_FINISH_SHARE = 1 / 60  # of the generations: how long the narrowing takes to grow by a factor e
_SHORTEST_FINISH, _LONGEST_FINISH = 0.35, 2.0


@subroutine
def success_signal(run: Record, keys: Floats, lane: int) -> float:
    """Return how well the generation did against the median of the one before.

    The signal is -1 if no candidate beats that median, and nearly 1 if all do.
    """
    better = 0
    for rank in range(run.ranked):
        better += keys[rank, lane] < run.last_median
    return float((2 * better - run.ranked - 1) / run.ranked)


@subroutine
def settling(settings: Record, run: Record, keys: Floats, lane: int) -> float:
    """Return how far the log step size is to fall because the values have stopped improving.

    Where ripples hide the trend, selection is blind and CSA leaves the step size as it is.
    """
    if run.updates > 0:
        signal = success_signal(run, keys, lane) + 1 / run.ranked
        run.progress += _PROGRESS_RATE * (signal - run.progress)
    stall = min(max(1 - run.progress / _STEADY_PROGRESS, 0.0), 1.0)
    lateness = math.pow(run.iteration / settings.iterations, _LATENESS_POWER)
    return float(settings.settle * stall * lateness)


@subroutine
def narrow_for_finish(settings: Record, run: Record) -> None:
    """Lower the step size in the last generations, which have nothing left to learn for.

    The narrowing is stored, so that it is undone when a larger budget moves the end away.
    """
    iterations_each = divide_up(run.population, settings.seats)
    generations_left = max((settings.iterations - run.iteration) // iterations_each - 1, 0)
    span = _FINISH_SHARE * settings.iterations / iterations_each
    span = min(max(span, _SHORTEST_FINISH), _LONGEST_FINISH)
    narrowing = settings.finish * math.exp(-generations_left / span)
    run.sigma *= math.exp(run.narrowing - narrowing)
    run.narrowing = narrowing
