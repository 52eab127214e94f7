"""Linear algebra on all the lanes of a group. Matrix products sum two strips at a time."""

import math

import numpy as np
from numpy.typing import NDArray

from simtune_numba.memory import store
from simtune_numba.simd import Vector, maximum, minimum, muladd, where
from simtune_optimizer.arrays import Floats
from simtune_optimizer.kernels.jit import subroutine
from simtune_optimizer.kernels.lanes import STRIP, full, full_strip, load, load_strip, sum_strip

TINY = 1e-200  # keeps a vector of zeros from dividing by zero
_SMALLEST_PIVOT = 1e-15  # of the diagonal entry it came from: anything less is rounding error


@subroutine
def squared_length(vector: Floats, n: int) -> Vector:
    """Return the squared length of a (coordinates, LANES) array, for each run."""
    squares = full_strip(0.0)
    for i in range(0, n, STRIP):
        squares = muladd(load_strip(vector, i), load_strip(vector, i), squares)
    return sum_strip(squares)


@subroutine
def scale(vector: Floats, factor: Vector, n: int) -> None:
    """Multiply a (coordinates, LANES) array in place, by each run's own factor."""
    for i in range(0, n, STRIP):
        store(vector, i, load_strip(vector, i) * factor)


@subroutine
def orthogonalise(
    vectors: Floats, start: int, row: int, squares: Floats, projections: Floats, n: int
) -> None:
    """Make `row` orthogonal to the rows from `start` up to it, by Gram-Schmidt.

    `squares` holds the squared lengths of those rows, and `projections` is working space.
    """
    for k in range(start, row, 2):
        first = second = full_strip(0.0)
        for i in range(0, n, STRIP):
            entries = load_strip(vectors, row, i)
            first = muladd(entries, load_strip(vectors, k, i), first)
            second = muladd(entries, load_strip(vectors, k + 1, i), second)
        store(projections, k, -sum_strip(first) / maximum(load(squares, k), TINY))
        store(projections, k + 1, -sum_strip(second) / maximum(load(squares, k + 1), TINY))
    for i in range(0, n, STRIP):
        rest = load_strip(vectors, row, i)
        for k in range(start, row):
            rest = muladd(load(projections, k), load_strip(vectors, k, i), rest)
        store(vectors, row, i, rest)


@subroutine
def colour(vectors: Floats, count: int, factor: Floats, n: int) -> None:
    """Replace each row z by z @ factor. Going right to left needs no second array."""
    for row in range(0, count, 2):
        for j in range((n - 1) // STRIP * STRIP, -1, -STRIP):
            first = second = full_strip(0.0)
            for k in range(min(j + STRIP, n)):
                entries = load_strip(factor, k, j)
                first = muladd(load(vectors, row, k), entries, first)
                second = muladd(load(vectors, row + 1, k), entries, second)
            store(vectors, row, j, first)
            store(vectors, row + 1, j, second)


@subroutine
def whiten(y: Floats, factor: Floats, z: Floats, n: int) -> None:
    """Write the z that has z @ factor = y. This is the inverse of `colour`, for one vector."""
    for i in range(0, n, STRIP):
        store(z, i, load_strip(y, i))
    for i in range(n):
        solved = load(z, i) / load(factor, i, i)
        for j in range(i - i % STRIP, n, STRIP):
            store(z, j, muladd(-solved, load_strip(factor, i, j), load_strip(z, j)))
        store(z, i, solved)


@subroutine
def add_outer_products(
    matrix: Floats, decay: Vector, left: Floats, right: Floats, rows: NDArray[np.int64], n: int
) -> None:
    """Set the upper triangle of `matrix` to decay·matrix + Σ outer(left[k], right[rows[k]])."""
    for i in range(0, n, 2):
        for j in range(i - i % STRIP, n, STRIP):
            first, second = decay * load_strip(matrix, i, j), decay * load_strip(matrix, i + 1, j)
            for k in range(len(rows)):
                entries = load_strip(right, rows[k], j)
                first = muladd(load(left, k, i), entries, first)
                second = muladd(load(left, k, i + 1), entries, second)
            store(matrix, i, j, first)
            store(matrix, i + 1, j, second)


@subroutine
def cholesky(matrix: Floats, factor: Floats, n: int) -> Vector:
    """Factorise from the upper triangle. Return 1 in each positive definite lane, else 0."""
    definite = full(1.0)
    for i in range(0, n, 2):
        start = i - i % STRIP
        for j in range(start, n, STRIP):
            first, second = load_strip(matrix, i, j), load_strip(matrix, i + 1, j)
            for k in range(i):
                entries = load_strip(factor, k, j)
                first = muladd(-load(factor, k, i), entries, first)
                second = muladd(-load(factor, k, i + 1), entries, second)
            store(factor, i, j, first)
            store(factor, i + 1, j, second)
        for row in range(i, min(i + 2, n)):
            above = load(factor, i, row) if row > i else full(0.0)
            pivot = muladd(-above, above, load(factor, row, row))
            is_positive = pivot > maximum(_SMALLEST_PIVOT * load(matrix, row, row), TINY)
            definite *= is_positive
            inverse = 1.0 / math.sqrt(where(is_positive, pivot, 1.0))
            for j in range(start, n, STRIP):
                rest = muladd(-above, load_strip(factor, i, j), load_strip(factor, row, j))
                store(factor, row, j, rest * inverse)
            for j in range(start, row):
                store(factor, row, j, full(0.0))
    return definite


@subroutine
def sort_pairs(keys: Floats, labels: Floats, count: int) -> None:
    """Sort by key, then label, with Batcher's merge exchange (Knuth, algorithm 5.2.2M).

    Its comparisons do not depend on the data, so all lanes go through it together. The names
    p, q and r are Knuth's.
    """
    top = 1
    while 2 * top < count:
        top *= 2
    p = top
    while p > 0:
        q, r, distance = top, 0, p
        while distance > 0:
            i = r
            while i < count - distance:
                a, b = load(keys, i), load(keys, i + distance)
                label_a, label_b = load(labels, i), load(labels, i + distance)
                swap = where(a == b, label_a, a) > where(a == b, label_b, b)
                store(keys, i, minimum(a, b))
                store(keys, i + distance, maximum(a, b))
                store(labels, i, where(swap, label_b, label_a))
                store(labels, i + distance, where(swap, label_a, label_b))
                i += 1
                i += (i & p) ^ r  # on to the next i with i & p == r
            distance = q - p
            q //= 2
            r = p
        p //= 2
