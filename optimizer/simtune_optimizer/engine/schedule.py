"""Step sizes that know the budget: a search should be at its finest when the budget ends."""

import math

from simtune_optimizer.engine.jit import subroutine
from simtune_optimizer.engine.state import Floats, Record

FIRST_PROGRESS = 0.5
_PROGRESS_RATE = 0.4
_STEADY_PROGRESS = 0.22  # 61% of a generation beat the median of the one before
_LATENESS_POWER = 1.65
_FINISH_SHARE = 1 / 60  # of the generations: how long the narrowing takes to grow by a factor e
_SHORTEST_FINISH, _LONGEST_FINISH = 0.35, 2.0


@subroutine
def success_signal(run: Record, keys: Floats, lane: int) -> float:
    """From -1 if no candidate beats the last generation's median, to nearly 1 if all do."""
    better = 0
    for rank in range(run.ranked):
        better += keys[rank, lane] < run.last_median
    return float((2 * better - run.ranked - 1) / run.ranked)


@subroutine
def settling(settings: Record, run: Record, keys: Floats, lane: int) -> float:
    """How far the log step size falls because the values have stopped improving.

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
    """The last generations have nothing left to learn for, so they stay close to the mean.

    The narrowing is noted, so that it is undone when a larger budget moves the end away.
    """
    each = -(-run.population // settings.seats)
    later = max((settings.iterations - run.iteration) // each - 1, 0)
    span = min(max(_FINISH_SHARE * settings.iterations / each, _SHORTEST_FINISH), _LONGEST_FINISH)
    narrowing = settings.finish * math.exp(-later / span)
    run.sigma *= math.exp(run.narrowing - narrowing)
    run.narrowing = narrowing
