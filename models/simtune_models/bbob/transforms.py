"""Steps that change the vector z, as in Hansen et al. 2009, section 0.2.

`z` points to n vectors, one for each coordinate, so each call handles one point in each lane.
Long formulas go in several short loops through `spare`: one long loop runs out of registers.
"""

import math

from simtune_models.jit import inline
from simtune_models.vector_math import exp_unchecked, log_unchecked, sin
from simtune_numba.memory import Pointer, offset
from simtune_numba.simd import Vector, floor, fma, where

# Rows of a matrix that `multiply` keeps in registers together.
ROWS = 2


@inline
def subtract(x: Pointer, offsets: Pointer, z: Pointer, n: int) -> None:
    """Write z = x − offsets."""
    for i in range(n):
        z[i] = x[i] - offsets[i]


@inline
def multiply(matrix: Pointer, z: Pointer, product: Pointer, n: int) -> None:
    """Write product = matrix·z. `matrix` and `product` are padded to a multiple of ROWS rows."""
    for i in range(0, n, ROWS):
        upper, lower = offset(matrix, i * n), offset(matrix, (i + 1) * n)
        first, second = upper[0] * z[0], lower[0] * z[0]
        for j in range(1, n):
            first = fma(upper[j], z[j], first)
            second = fma(lower[j], z[j], second)
        product[i], product[i + 1] = first, second


@inline
def stretch(z: Pointer, factors: Pointer, n: int) -> None:
    """Scale each coordinate by one factor where it is positive and by another elsewhere."""
    for i in range(n):
        z[i] *= where(z[i] > 0.0, factors[i], factors[n + i])


@inline
def _oscillation(x: Vector, logarithm: Vector) -> Vector:
    """Return ln(T_osz(x) / x), given ln |x|."""
    first = sin(where(x > 0.0, 10.0, 5.5) * logarithm)
    second = sin(where(x > 0.0, 7.9, 3.1) * logarithm)
    return 0.049 * (first + second)


@inline
def oscillated(x: Vector) -> Vector:
    """Return T_osz(x)."""
    return x * exp_unchecked(_oscillation(x, log_unchecked(abs(x))))


@inline
def oscillate(z: Pointer, spare: Pointer, n: int) -> None:
    """Apply T_osz to each coordinate."""
    for i in range(n):
        spare[i] = log_unchecked(abs(z[i]))
    for i in range(n):
        spare[i] = _oscillation(z[i], spare[i])
    for i in range(n):
        z[i] *= exp_unchecked(spare[i])


@inline
def break_symmetry(z: Pointer, betas: Pointer, spare: Pointer, n: int) -> None:
    """Apply T_asy, which turns a positive z into z^(1 + β√z)."""
    for i in range(n):
        positive = where(z[i] > 0.0, z[i], 0.0)
        spare[i] = betas[i] * math.sqrt(positive) * log_unchecked(positive)
    for i in range(n):
        z[i] *= exp_unchecked(where(spare[i] < 708.0, spare[i], 708.0))


@inline
def round_to_plateaus(z: Pointer, n: int) -> None:
    """Round to whole numbers, and to tenths between −½ and ½."""
    for i in range(n):
        z[i] = where(abs(z[i]) > 0.5, floor(z[i] + 0.5), floor(10.0 * z[i] + 0.5) / 10.0)
