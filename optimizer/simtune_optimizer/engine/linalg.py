"""Linear algebra on all the lanes of a pack. Matrix products sum two strips at a time."""

import numpy as np
from numpy.typing import NDArray

from simtune_optimizer.engine.jit import step
from simtune_optimizer.engine.simd import (
    STRIP,
    Vector,
    fma,
    lanes_of,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    strip,
    strip_of,
    total,
    where,
)
from simtune_optimizer.engine.state import Floats

TINY = 1e-200  # keeps a vector of zeros from dividing by zero
_SMALLEST_PIVOT = 1e-15  # of the diagonal entry it came from: anything less is rounding error


@step
def squared_length(vector: Floats, n: int) -> Vector:
    """Of a (coordinates, LANES) array."""
    squares = strip_of(0.0)
    for i in range(0, n, STRIP):
        squares = fma(strip(vector, i), strip(vector, i), squares)
    return total(squares)


@step
def scale(vector: Floats, factor: Vector, n: int) -> None:
    """Multiply in place."""
    for i in range(0, n, STRIP):
        store(vector, i, strip(vector, i) * factor)


@step
def orthogonalise(
    vectors: Floats, start: int, row: int, squares: Floats, shares: Floats, n: int
) -> None:
    """Gram-Schmidt: make `row` orthogonal to the rows from `start`, whose lengths² are given."""
    for k in range(start, row, 2):
        first = second = strip_of(0.0)
        for i in range(0, n, STRIP):
            entries = strip(vectors, row, i)
            first = fma(entries, strip(vectors, k, i), first)
            second = fma(entries, strip(vectors, k + 1, i), second)
        store(shares, k, -total(first) / maximum(load(squares, k), TINY))
        store(shares, k + 1, -total(second) / maximum(load(squares, k + 1), TINY))
    for i in range(0, n, STRIP):
        rest = strip(vectors, row, i)
        for k in range(start, row):
            rest = fma(load(shares, k), strip(vectors, k, i), rest)
        store(vectors, row, i, rest)


@step
def colour(vectors: Floats, count: int, factor: Floats, n: int) -> None:
    """Replace each row z by z @ factor. Going right to left needs no second array."""
    for row in range(0, count, 2):
        for j in range((n - 1) // STRIP * STRIP, -1, -STRIP):
            first = second = strip_of(0.0)
            for k in range(min(j + STRIP, n)):
                entries = strip(factor, k, j)
                first = fma(load(vectors, row, k), entries, first)
                second = fma(load(vectors, row + 1, k), entries, second)
            store(vectors, row, j, first)
            store(vectors, row + 1, j, second)


@step
def whiten(y: Floats, factor: Floats, z: Floats, n: int) -> None:
    """The inverse of `colour`, for one vector: write the z that has z @ factor = y."""
    for i in range(0, n, STRIP):
        store(z, i, strip(y, i))
    for i in range(n):
        solved = load(z, i) / load(factor, i, i)
        for j in range(i - i % STRIP, n, STRIP):
            store(z, j, fma(-solved, strip(factor, i, j), strip(z, j)))
        store(z, i, solved)


@step
def add_outer_products(
    matrix: Floats, decay: Vector, left: Floats, right: Floats, rows: NDArray[np.int64], n: int
) -> None:
    """Upper triangle of matrix = decay * matrix + the sum of outer(left[k], right[rows[k]])."""
    for i in range(0, n, 2):
        for j in range(i - i % STRIP, n, STRIP):
            first, second = decay * strip(matrix, i, j), decay * strip(matrix, i + 1, j)
            for k in range(len(rows)):
                entries = strip(right, rows[k], j)
                first = fma(load(left, k, i), entries, first)
                second = fma(load(left, k, i + 1), entries, second)
            store(matrix, i, j, first)
            store(matrix, i + 1, j, second)


@step
def cholesky(matrix: Floats, factor: Floats, n: int) -> Vector:
    """Factorise from the upper triangle. Returns the mask of lanes that are positive definite."""
    definite = lanes_of(1.0)
    for i in range(0, n, 2):
        start = i - i % STRIP
        for j in range(start, n, STRIP):
            first, second = strip(matrix, i, j), strip(matrix, i + 1, j)
            for k in range(i):
                entries = strip(factor, k, j)
                first = fma(-load(factor, k, i), entries, first)
                second = fma(-load(factor, k, i + 1), entries, second)
            store(factor, i, j, first)
            store(factor, i + 1, j, second)
        for row in range(i, min(i + 2, n)):
            above = load(factor, i, row) if row > i else lanes_of(0.0)
            pivot = fma(-above, above, load(factor, row, row))
            sound = pivot > maximum(_SMALLEST_PIVOT * load(matrix, row, row), TINY)
            definite *= sound
            inverse = 1.0 / sqrt(where(sound, pivot, 1.0))
            for j in range(start, n, STRIP):
                rest = fma(-above, strip(factor, i, j), strip(factor, row, j))
                store(factor, row, j, rest * inverse)
            for j in range(start, row):
                store(factor, row, j, lanes_of(0.0))
    return definite


@step
def sort_pairs(keys: Floats, labels: Floats, count: int) -> None:
    """Sort by key, then label, with Batcher's merge exchange (Knuth, algorithm 5.2.2M).

    Its comparisons do not depend on the data, so all lanes go through it together.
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
            q, r, distance = q // 2, p, q - p
        p //= 2
