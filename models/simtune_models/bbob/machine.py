"""The kernel that evaluates every BBOB function, and the layout of the array that drives it.

A function is a list of steps, most of them shared with other functions, so one compilation serves
all 24 and their blends. The kernel takes the points of an instance through its steps WIDTH at a
time, which keeps z and the matrices in the first-level cache.

    data    = number of segments, (first run, runs, start of the program) for each, the programs
    program = (Op, number of arguments, the arguments) for each step, up to Op.END

A segment is up to WIDTH neighbouring runs on the same instance.
"""

import math
from collections.abc import Mapping, Sequence
from enum import IntEnum, auto
from itertools import accumulate, groupby

import numpy as np
from numpy.typing import ArrayLike

from simtune_models.bbob import terms, transforms
from simtune_models.bbob.draws import Floats
from simtune_models.bbob.lanes import WIDTH, full, load, stack_vectors
from simtune_models.bbob.terms import MOST_PEAKS
from simtune_models.bbob.transforms import ROWS
from simtune_models.jit import inline, kernel
from simtune_models.vector_math import exp, log
from simtune_numba.memory import Pointer, as_numbers, offset
from simtune_numba.simd import Vector, fma, where


class Op(IntEnum):
    """What a step does."""

    END = auto()
    # These set z.
    START = auto()
    MULTIPLY = auto()
    STRETCH = auto()
    OSCILLATE = auto()
    BREAK_SYMMETRY = auto()
    ROUND = auto()
    # These add a term to the value.
    PENALTY = auto()
    SQUARES = auto()
    SLOPE = auto()
    RIPPLES = auto()
    ROSENBROCK = auto()
    GRIEWANK_ROSENBROCK = auto()
    SHARP_RIDGE = auto()
    DIFFERENT_POWERS = auto()
    WEIERSTRASS = auto()
    SCHAFFER = auto()
    SCHWEFEL = auto()
    GALLAGHER = auto()
    KATSUURA = auto()
    FUNNELS = auto()
    # These replace the value.
    COMPRESS = auto()
    BLEND_IN = auto()
    BLENDED = auto()


def step(op: Op, *arguments: ArrayLike) -> Floats:
    """Encode one step of a program."""
    flat = [np.ravel(argument) for argument in arguments]
    return np.concatenate([[op, sum(map(len, flat))], *flat], dtype=np.float64)


def multiply(matrix: Floats) -> Floats:
    """Encode the step z ← matrix·z, with the matrix padded to a multiple of ROWS rows."""
    return step(Op.MULTIPLY, matrix, np.zeros((-len(matrix) % ROWS, len(matrix))))


def link(instances: Sequence[int], programs: Mapping[int, Floats]) -> Floats:
    """Build the kernel's `data` for runs on these instances, given the program of each."""
    segments, first = [], 0
    for instance, neighbours in groupby(instances):
        end = first + len(list(neighbours))
        segments += [(run, min(WIDTH, end - run), instance) for run in range(first, end, WIDTH)]
        first = end
    starts = accumulate(map(len, programs.values()), initial=1 + 3 * len(segments))
    start_of = dict(zip(programs, starts, strict=False))
    table = [(run, runs, start_of[instance]) for run, runs, instance in segments]
    return np.concatenate([[len(segments)], np.ravel(table), *programs.values()])


@inline
def _term(op: int, arguments: Pointer, z: Pointer, spare: Pointer, n: int) -> Vector:
    """Compute the term that the step `op` adds to the value."""
    if op == Op.SQUARES:
        return terms.squares(z, arguments, n)
    if op == Op.SLOPE:
        return terms.slope(z, arguments, n)
    if op == Op.RIPPLES:
        return terms.ripples(z, n)
    if op == Op.ROSENBROCK:
        return terms.rosenbrock(z, n)
    if op == Op.GRIEWANK_ROSENBROCK:
        return terms.griewank_rosenbrock(z, n)
    if op == Op.SHARP_RIDGE:
        return terms.sharp_ridge(z, n)
    if op == Op.DIFFERENT_POWERS:
        return terms.different_powers(z, arguments, n)
    if op == Op.WEIERSTRASS:
        return terms.weierstrass(z, n)
    if op == Op.SCHAFFER:
        return terms.schaffer(z, spare, n)
    if op == Op.SCHWEFEL:
        return terms.schwefel(z, n)
    if op == Op.KATSUURA:
        return terms.katsuura(z, n)
    return terms.funnels(z, n)


@inline
def _run(
    program: Pointer, x: Pointer, z: Pointer, spare: Pointer, peak_order: Pointer, n: int
) -> Vector:
    """Run a program on the points in `x`, one in each lane, and return their values."""
    value = blend = full(0.0)
    while int(program[0]) != Op.END:
        op, arguments = int(program[0]), offset(program, 2)
        program = offset(arguments, int(program[1]))
        if op == Op.START:
            transforms.subtract(x, arguments, z, n)
        elif op == Op.MULTIPLY:
            transforms.multiply(arguments, z, spare, n)
            z, spare = spare, z
        elif op == Op.STRETCH:
            transforms.stretch(z, arguments, n)
        elif op == Op.OSCILLATE:
            transforms.oscillate(z, spare, n)
        elif op == Op.BREAK_SYMMETRY:
            transforms.break_symmetry(z, arguments, spare, n)
        elif op == Op.ROUND:
            transforms.round_to_plateaus(z, n)
        elif op == Op.PENALTY:
            value = fma(arguments[n], terms.penalty(x, arguments, n), value)
        elif op == Op.GALLAGHER:
            value += terms.gallagher(z, arguments, peak_order)
        elif op == Op.COMPRESS:
            value = exp(0.9 * log(transforms.oscillated(value)))
        elif op == Op.BLEND_IN:
            clipped = where(value < 1e-12, 1e-12, where(value > 1e20, 1e20, value))
            blend = fma(arguments[0], log(1e8 * clipped), blend)
            value = full(0.0)
        elif op == Op.BLENDED:
            value = exp(blend - 8.0 * math.log(10.0)) - arguments[0]
        else:
            value += _term(op, arguments, z, spare, n)
    return value


@inline
def _load_points(
    segment: Pointer, stride: int, runs: int, cases: range, x: Pointer, n: int
) -> None:
    """Copy up to WIDTH points of a segment into the lanes of `x`.

    `cases` numbers the segment's points: all its runs' first points, then their second, and so on.
    `stride` is the number of runs in the whole array.
    """
    for case in cases:
        row, run = case // runs, case % runs
        point = offset(segment, row * n * stride + run)
        if runs == WIDTH:
            for i in range(n):
                x[i] = load(offset(point, i * stride))
            return
        if case == cases.start:  # Lanes beyond the last case repeat the first.
            for i in range(n):
                x[i] = full(point[i * stride])
        else:
            for i in range(n):
                as_numbers(x)[i * WIDTH + case - cases.start] = point[i * stride]


@kernel
def evaluate(data: Floats, x: Floats, out: Floats) -> None:
    """Write f − f_opt at `x` (points, n, runs) into `out` (points, runs)."""
    points, n, all_runs = x.shape
    gathered = stack_vectors(n)
    z, spare = stack_vectors(n + ROWS), stack_vectors(n + ROWS)
    peak_order = as_numbers(stack_vectors(MOST_PEAKS // WIDTH + 1))
    for peak in range(MOST_PEAKS):
        peak_order[peak] = peak
    for segment in range(int(data[0])):
        first, runs = int(data[3 * segment + 1]), int(data[3 * segment + 2])
        program = offset(as_numbers(data), int(data[3 * segment + 3]))
        for start in range(0, points * runs, WIDTH):
            cases = range(start, min(start + WIDTH, points * runs))
            _load_points(offset(as_numbers(x), first), all_runs, runs, cases, gathered, n)
            z[0] = _run(program, gathered, z, spare, peak_order, n)
            point, run = divmod(start, runs)
            for lane in range(cases.stop - start):
                out[point, first + run] = as_numbers(z)[lane]
                run += 1
                if run == runs:
                    point, run = point + 1, 0
