"""The random numbers from which BBOB builds its instances.

An instance is defined by these exact streams, so no other generator will do.
"""

import math

import numpy as np
from numpy.typing import NDArray

from simtune_models.jit import kernel

Floats = NDArray[np.float64]

_MODULUS = 2**31 - 1


@kernel
def _fill_uniform(out: Floats, seed: int) -> None:
    """Fill `out` from Park and Miller's generator, behind a Bays–Durham shuffle of 32 entries."""
    state = max(abs(seed), 1)
    table = np.empty(32, np.int64)
    for slot in range(39, -1, -1):
        state = state * 16807 % _MODULUS
        table[slot % 32] = state
    drawn = state
    for i in range(len(out)):
        state = state * 16807 % _MODULUS
        slot = drawn // 67108865
        drawn, table[slot] = table[slot], state
        out[i] = drawn / _MODULUS


@kernel
def _box_muller(radii: Floats, angles: Floats) -> None:
    """Turn pairs of uniform numbers into standard normal ones, which overwrite `radii`."""
    for i in range(len(radii)):
        radii[i] = math.sqrt(-2.0 * math.log(radii[i])) * math.cos(2.0 * math.pi * angles[i])


@kernel
def _gram_schmidt(rows: Floats) -> None:
    """Orthonormalise in BBOB's order of operations: a QR routine differs in the 13th digit."""
    n = len(rows)
    for i in range(n):
        for j in range(i + 1):
            product = 0.0
            for k in range(n):
                product += rows[i, k] * rows[j, k]
            for k in range(n):
                if j < i:
                    rows[i, k] -= product * rows[j, k]
                else:
                    rows[i, k] /= math.sqrt(product)


def uniform(count: int, seed: int) -> Floats:
    """Return BBOB's uniform numbers for a seed."""
    out = np.empty(count)
    _fill_uniform(out, seed)
    return out


def gaussian(count: int, seed: int) -> Floats:
    """Return BBOB's standard normal numbers for a seed."""
    pairs = uniform(2 * count, seed)
    _box_muller(pairs[:count], pairs[count:])
    return pairs[:count]


def rotation(n: int, seed: int) -> Floats:
    """Return BBOB's random orthogonal matrix for a seed."""
    columns = gaussian(n * n, seed).reshape(n, n)
    _gram_schmidt(columns)
    return columns.T


def permutation(count: int, seed: int) -> NDArray[np.intp]:
    """Return BBOB's random order of range(count) for a seed."""
    return np.argsort(uniform(count, seed))
