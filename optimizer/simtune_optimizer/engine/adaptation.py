"""Learning from a ranked generation. Equation numbers are those of Hansen's tutorial.

A run that is not learning this round goes through the same arithmetic and comes out unchanged.
"""

import math

import numpy as np
from numpy.typing import NDArray

from simtune_numba.memory import store
from simtune_numba.simd import Vector, count_nonzero, maximum, minimum, muladd, where
from simtune_optimizer.engine import linalg, schedule
from simtune_optimizer.engine.jit import subroutine
from simtune_optimizer.engine.lanes import STRIP, full_strip, gather, load, load_strip
from simtune_optimizer.engine.state import CSA, PROBES, TPA, Floats, Record, Records

_LARGEST_LOG_CHANGE = 1.0  # of the step size in one generation, as in pycma


@subroutine
def rows_with_a_share(shares: Floats, count: int, rows: NDArray[np.int64]) -> int:
    """List the slots that matter to at least one lane, and count them."""
    found = 0
    for slot in range(count):
        rows[found] = slot
        found += count_nonzero(load(shares, slot)) > 0
    return found


@subroutine
def move_mean(
    runs: Records,
    mean: Floats,
    mean_shift: Floats,
    points: Floats,
    shares: Floats,
    rows: NDArray[np.int64],
    n: int,
) -> None:
    """Eq. 42, on the repaired points."""
    learning = gather(runs.learning)
    for i in range(0, n, STRIP):
        old, shift = load_strip(mean, i), full_strip(0.0)
        for slot in rows:
            shift = muladd(load(shares, slot), load_strip(points, slot, i) - old, shift)
        new = minimum(maximum(old + shift, 0.0), 1.0)  # negative weights can overshoot
        store(mean, i, new)
        store(mean_shift, i, where(learning, new - old, load_strip(mean_shift, i)))


@subroutine
def extend_path(runs: Records, path: Floats, move: Floats, rate: Vector, gate: Vector) -> None:
    """Eq. 43 and 45: fade a path and, where `gate` is 1, add a move of the mean to it."""
    learning = gather(runs.learning)
    gain = gate * math.sqrt(rate * (2.0 - rate) * gather(runs.mueff)) / gather(runs.sigma)
    for i in range(0, len(path), STRIP):
        extended = muladd(gain, load_strip(move, i), (1.0 - rate) * load_strip(path, i))
        store(path, i, where(learning, extended, load_strip(path, i)))


@subroutine
def expected_length(n: int) -> float:
    """Of a standard normal vector."""
    return math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))


@subroutine
def gate_covariance_path(settings: Record, run: Record, path_length: float) -> None:
    """h_sigma: hold the covariance path while the step size is far too small."""
    n = settings.dimension
    settled = 1 - math.pow(1 - run.csigma, 2.0 * (run.updates + 1))
    run.path_gain = path_length < (1.4 + 2 / (n + 1)) * expected_length(n) * math.sqrt(settled)
    held_back = run.c1 * (1 - run.path_gain) * run.cc * (2 - run.cc)
    run.decay = max(1 - run.c1 - run.cmu - held_back, 0.0)


@subroutine
def update_covariance(
    runs: Records,
    covariance: Floats,
    path: Floats,
    steps: Floats,
    shares: Floats,
    rows: NDArray[np.int64],
    weighted: Floats,
    n: int,
) -> None:
    """Eq. 47. The path joins the steps in the spare last slot; `rows` has a spare last entry."""
    learning, spare = gather(runs.learning), len(steps) - 1
    rows[-1] = spare
    store(shares, spare, learning * gather(runs.c1))
    for i in range(0, n, STRIP):
        store(steps, spare, i, load_strip(path, i))
    for k in range(len(rows)):
        slot, share = rows[k], load(shares, rows[k])
        for i in range(0, n, STRIP):
            store(weighted, k, i, share * load_strip(steps, slot, i))
    decay = where(learning, gather(runs.decay), 1.0)
    linalg.add_outer_products(covariance, decay, weighted, steps, rows, n)


@subroutine
def _has_sampled_parent(run: Record, order: Floats, lane: int) -> bool:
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
    """CSA (Eq. 44), two-point adaptation or the median success rule."""
    n = settings.dimension
    if settings.step_size == CSA:
        change = run.csigma / run.damping * (path_length / expected_length(n) - 1)
    elif run.updates == 0:  # the other two compare with the generation before
        change = 0.0
    elif settings.step_size == TPA:
        onward = values[0, lane] < values[1, lane]
        if settings.elitist:
            # The elites' mean lags behind, so the forward probe wins at any step size. Grow only
            # while the sampled offspring are good enough to become parents.
            onward &= _has_sampled_parent(run, order, lane)
        signal = settings.tpa_alpha + settings.tpa_beta if onward else -settings.tpa_alpha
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
