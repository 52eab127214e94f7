"""Drawing a generation: draw z, adjust it, colour it to a step y, and write the point x."""

import math

import numpy as np
from numpy.typing import NDArray

from simtune_numba.memory import store
from simtune_numba.simd import Vector, count_nonzero, floor, maximum, minimum, muladd, where
from simtune_optimizer.arrays import Floats
from simtune_optimizer.formulas import divide_up
from simtune_optimizer.kernels import draws, linalg
from simtune_optimizer.kernels.jit import subroutine
from simtune_optimizer.kernels.lanes import LANES, STRIP, full, gather, load, load_strip
from simtune_optimizer.kernels.state import PROBES, REFLECT, TPA, Record, Records

_LOOP_WIDTH = 32  # whole turns of the vectorised loops are faster than their scalar remainders


@subroutine
def first_sampled_slot(settings: Record) -> int:
    """Return the first slot that holds a sampled offspring. TPA's two probes come before it."""
    return PROBES if settings.step_size == TPA else 0


@subroutine
def draws_per_generation(settings: Record, run: Record) -> int:
    """Return how many z a generation needs."""
    count: int = run.population - first_sampled_slot(settings)
    return (count + 1) // 2 if settings.mirrored else count


@subroutine
def earlier_generations(settings: Record, run: Record) -> int:
    """Return how many earlier generations share this one's block of n orthogonal z.

    There are none without complementary sampling.
    """
    if not (settings.complementary and settings.orthogonal):
        return 0
    return int(run.generation % max(settings.dimension // draws_per_generation(settings, run), 1))


@subroutine
def draw_normals(
    settings: Record,
    run: Record,
    sequence: NDArray[np.uint32],
    words: NDArray[np.uint64],
    normals: NDArray[np.float32],
) -> int:
    """Draw one run's z end to end, from the start of its block, and return their number."""
    own, earlier = draws_per_generation(settings, run), earlier_generations(settings, run)
    count = own * (earlier + 1)
    size = divide_up(count * settings.dimension, _LOOP_WIDTH) * _LOOP_WIDTH
    if len(sequence):
        start = max(run.sequence_position - own * earlier, 0)
        draws.fill_quasi_random(sequence, run.seed, start, count, words.view(np.uint32))
        run.sequence_position += own
    else:
        key = draws.stream(run.seed, draws.FOR_STEPS, run.generation - earlier)
        draws.fill_random(key, words, size // 2)
    draws.normal_quantiles(words.view(np.int32), normals, size)
    return count


@subroutine
def interleave(normals: NDArray[np.float32], vectors: Floats, count: int, n: int) -> None:
    """Copy each run's draws into its lane of `vectors`, and pad them with zeros to whole strips."""
    for row in range(count):
        for i in range(n):
            store(vectors, row, i, gather(normals[:, np.uint64(row * n + i)]))
        for i in range(n, n + -n % STRIP):
            store(vectors, row, i, full(0.0))


@subroutine
def choose_lengths(
    settings: Record, runs: Records, vectors: Floats, lengths: Floats, count: int
) -> None:
    """Write the squared length that each z is to have.

    That is its own, unless threshold convergence lengthens it.
    """
    for row in range(count):
        store(lengths, row, linalg.squared_length(vectors[row], settings.dimension))
    if not settings.threshold:
        return
    for lane in range(LANES):
        remaining = max(1.0 - runs[lane].iteration / settings.iterations, 0.0)
        # The publications scale by the diagonal of [-5, 5]^n, whatever the problem's units.
        start = settings.threshold_start * 10.0 * math.sqrt(settings.dimension)
        lengths[count, lane] = start * math.pow(remaining, settings.threshold_decay)
    threshold = load(lengths, count)
    for row in range(count):
        length = math.sqrt(load(lengths, row))
        length = maximum(length, 2.0 * threshold - length)
        store(lengths, row, length * length)


@subroutine
def orthogonalise_and_scale(
    settings: Record, vectors: Floats, lengths: Floats, work: Floats, count: int
) -> None:
    """Make each block of n z orthogonal if the settings ask for it, and give each z its length."""
    n = settings.dimension
    for row in range(count):
        if settings.orthogonal:
            linalg.orthogonalise(vectors, row - row % n, row, lengths, work, n)
        present = maximum(linalg.squared_length(vectors[row], n), linalg.TINY)
        linalg.scale(vectors[row], math.sqrt(load(lengths, row) / present), n)


@subroutine
def drop_earlier(settings: Record, runs: Records, vectors: Floats, lengths: Floats) -> int:
    """Keep only this generation's z of each block, and return the most that any run has."""
    most = 0
    for lane in range(LANES):
        if not runs[lane].drawing:
            continue
        own = draws_per_generation(settings, runs[lane])
        first = own * earlier_generations(settings, runs[lane])
        most = max(most, own)
        for row in range(own):
            lengths[row, lane] = lengths[first + row, lane]
            for i in range(settings.dimension):
                vectors[row, i, lane] = vectors[first + row, i, lane]
    return most


@subroutine
def write_probe(
    settings: Record, runs: Records, mean_shift: Floats, factor: Floats, probe: Floats, work: Floats
) -> Vector:
    """Write TPA's step along the mean's last move, and return the squared length of its z."""
    stretch = settings.tpa_factor / gather(runs.sigma)
    for i in range(0, settings.dimension, STRIP):
        store(probe, i, stretch * load_strip(mean_shift, i))
    linalg.whiten(probe, factor, work, settings.dimension)
    return linalg.squared_length(work, settings.dimension)


@subroutine
def write_offspring(
    settings: Record,
    runs: Records,
    mean: Floats,
    vectors: Floats,
    vector_lengths: Floats,
    steps: Floats,
    points: Floats,
    lengths: Floats,
    count: int,
) -> None:
    """Fill the slots of the runs that are drawing. Row `count` of `vectors` is TPA's probe."""
    sigma = gather(runs.sigma)
    populations = gather(runs.population) * gather(runs.drawing)
    first = first_sampled_slot(settings)
    reflect = settings.bound_repair == REFLECT
    mirrored = settings.mirrored != 0
    for slot in range(first + (2 * count if mirrored else count)):
        is_probe = slot < first
        if is_probe:
            row = count
        elif mirrored:
            row = (slot - first) // 2
        else:
            row = slot - first
        is_second_of_pair = slot % 2 == 1 and (mirrored or is_probe)
        sign = -1.0 if is_second_of_pair else 1.0
        wanted = populations > slot
        everywhere = count_nonzero(wanted) == LANES
        store(lengths, slot, where(wanted, load(vector_lengths, row), load(lengths, slot)))
        for i in range(0, settings.dimension, STRIP):
            y = sign * load_strip(vectors, row, i)
            x = muladd(sigma, y, load_strip(mean, i))
            if reflect:  # fold into [-1, 1), then take the absolute value
                x -= 2.0 * floor(0.5 * x + 0.5)
                x = maximum(x, -x)
            x = minimum(maximum(x, 0.0), 1.0)
            if not everywhere:
                y = where(wanted, y, load_strip(steps, slot, i))
                x = where(wanted, x, load_strip(points, slot, i))
            store(steps, slot, i, y)
            store(points, slot, i, x)
