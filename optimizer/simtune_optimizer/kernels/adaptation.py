"""Learning from a ranked generation. Equation numbers are those of Hansen's tutorial.

A run that is not learning this time goes through the same arithmetic and comes out unchanged.
"""

import math

import numpy as np
from numpy.typing import NDArray

from simtune_numba.memory import store
from simtune_numba.simd import Vector, count_nonzero, maximum, minimum, muladd, where
from simtune_optimizer.arrays import Floats
from simtune_optimizer.kernels import linalg, schedule
from simtune_optimizer.kernels.jit import subroutine
from simtune_optimizer.kernels.lanes import STRIP, full_strip, gather, load, load_strip
from simtune_optimizer.kernels.state import CSA, PROBES, TPA, Record, Records

_LARGEST_LOG_CHANGE = 1.0  # of the step size in one generation, as in pycma


@subroutine
def list_weighted_slots(weights: Floats, count: int, rows: NDArray[np.int64]) -> int:
    """List in `rows` the slots that have a weight in at least one lane, and return their number."""
    found = 0
    for slot in range(count):
        rows[found] = slot
        found += count_nonzero(load(weights, slot)) > 0
    return found


@subroutine
def move_mean(
    runs: Records,
    mean: Floats,
    mean_shift: Floats,
    points: Floats,
    weights: Floats,
    rows: NDArray[np.int64],
    n: int,
) -> None:
    """Move the mean to the weighted mean of the points, after their repair (Eq. 42)."""
    learning = gather(runs.learning)
    for i in range(0, n, STRIP):
        old, shift = load_strip(mean, i), full_strip(0.0)
        for slot in rows:
            shift = muladd(load(weights, slot), load_strip(points, slot, i) - old, shift)
        new = minimum(maximum(old + shift, 0.0), 1.0)  # negative weights can overshoot
        store(mean, i, new)
        store(mean_shift, i, where(learning, new - old, load_strip(mean_shift, i)))


@subroutine
def extend_path(runs: Records, path: Floats, move: Floats, rate: Vector, gate: Vector) -> None:
    """Fade an evolution path and, where `gate` is 1, add a move of the mean (Eq. 43 and 45)."""
    learning = gather(runs.learning)
    gain = gate * math.sqrt(rate * (2.0 - rate) * gather(runs.mueff)) / gather(runs.sigma)
    for i in range(0, len(path), STRIP):
        extended = muladd(gain, load_strip(move, i), (1.0 - rate) * load_strip(path, i))
        store(path, i, where(learning, extended, load_strip(path, i)))


@subroutine
def expected_length(n: int) -> float:
    """Return the expected length of a standard normal vector."""
    return math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))


@subroutine
def set_h_sigma(settings: Record, run: Record, path_length: float) -> None:
    """Set h_sigma and the covariance's decay, given the length of the step size's path.

    h_sigma stalls the covariance path while the step size is far too small.
    """
    n = settings.dimension
    settled = 1 - math.pow(1 - run.csigma, 2.0 * (run.updates + 1))
    run.h_sigma = path_length < (1.4 + 2 / (n + 1)) * expected_length(n) * math.sqrt(settled)
    stall_loss = run.c1 * (1 - run.h_sigma) * run.cc * (2 - run.cc)
    run.decay = max(1 - run.c1 - run.cmu - stall_loss, 0.0)


@subroutine
def update_covariance(
    runs: Records,
    covariance: Floats,
    path: Floats,
    steps: Floats,
    weights: Floats,
    rows: NDArray[np.int64],
    weighted: Floats,
    n: int,
) -> None:
    """Apply the rank-one and the rank-mu update to the covariance (Eq. 47).

    The path joins the steps in the spare last slot, so `rows` must have a spare last entry.
    """
    learning, spare = gather(runs.learning), len(steps) - 1
    rows[-1] = spare
    store(weights, spare, learning * gather(runs.c1))
    for i in range(0, n, STRIP):
        store(steps, spare, i, load_strip(path, i))
    for k in range(len(rows)):
        slot, weight = rows[k], load(weights, rows[k])
        for i in range(0, n, STRIP):
            store(weighted, k, i, weight * load_strip(steps, slot, i))
    decay = where(learning, gather(runs.decay), 1.0)
    linalg.add_outer_products(covariance, decay, weighted, steps, rows, n)


@subroutine
def _has_sampled_parent(run: Record, order: Floats, lane: int) -> bool:
    """Say whether some parent is a sampled offspring, and not a probe or an elite."""
    found = False
    for rank in range(run.parents):
        found |= PROBES <= order[rank, lane] < run.population
    return found


@subroutine
def adapt_step_size(
    settings: Record,
    run: Record,
    path_length: float,
    values: Floats,
    keys: Floats,
    order: Floats,
    lane: int,
) -> None:
    """Adapt the step size by CSA (Eq. 44), two-point adaptation or the median success rule."""
    n = settings.dimension
    if settings.step_size == CSA:
        change = run.csigma / run.damping * (path_length / expected_length(n) - 1)
    elif run.updates == 0:  # the other two compare with the generation before
        change = 0.0
    elif settings.step_size == TPA:
        forward_wins = values[0, lane] < values[1, lane]
        if settings.elitist:
            # The elites' mean lags behind, so the forward probe wins at any step size. Grow only
            # while the sampled offspring are good enough to become parents.
            forward_wins &= _has_sampled_parent(run, order, lane)
        signal = settings.tpa_alpha + settings.tpa_beta if forward_wins else -settings.tpa_alpha
        rate = run.csigma if math.isnan(settings.tpa_rate) else settings.tpa_rate
        run.success += rate * (signal - run.success)
        change = run.success
    else:
        run.success += run.csigma * (schedule.success_signal(run, keys, lane) - run.success)
        change = run.success / max(2 - 2 / n, 1.0)
    if settings.settle and not run.cautious:
        change -= schedule.settling(settings, run, keys, lane)
    run.sigma *= math.exp(change if change < _LARGEST_LOG_CHANGE else _LARGEST_LOG_CHANGE)
    run.last_median = run.median
    run.updates += 1
