"""The SIMD vectors of `simtune_numba`, against numpy."""

import math
from fractions import Fraction

import numba
import numpy as np
import pytest

from simtune_numba import memory, simd

load, load_wide = memory.make_load(4), memory.make_load(16)
gather, sum_rows, full_wide = memory.make_gather(4), simd.make_sum(4), simd.make_full(16)


@numba.njit
def vector_operations(a, b, out):
    x, y = load_wide(a), load(b, 1)
    memory.store(out, 0, simd.muladd(x, y, 2) - 1.0 / x)
    memory.store(out, 1, simd.where(x > y, math.sqrt(abs(x)), -simd.floor(x)))
    memory.store(out, 2, simd.minimum(x, y) + simd.maximum(x, 0.0) * (x < 0.5))
    memory.store(out, 3, full_wide(sum_rows(x) + gather(b[:, 2])))
    memory.store(out, 4, simd.where(simd.rint(y), x, simd.polynomial(x, (1.0, 2.0, 3.0))))
    memory.store(out, 5, simd.where((x > 0.0) & (y < 0.5), 7, simd.from_bits(simd.to_bits(x) ^ 1)))
    signs = simd.any_negative(x), simd.any_negative(abs(x))
    return simd.count_nonzero(y > 0.0), simd.lane_of(y, 3), signs


def test_vectors_behave_like_arrays():
    x, b = np.random.default_rng(0).normal(size=(2, 4, 4))
    y = b[1] = np.array([-1.2, 0.3, 0.7, -0.1])
    out = np.zeros((6, 4, 4))
    assert vector_operations(x, b, out) == (2, -0.1, (True, False))
    expected = [
        x * y + 2 - 1 / x,
        np.where(x > y, np.sqrt(abs(x)), -np.floor(x)),
        np.minimum(x, y) + np.maximum(x, 0) * (x < 0.5),
        np.tile(x.sum(axis=0) + b[:, 2], (4, 1)),
        np.where(np.rint(y), x, np.polyval([3, 2, 1], x)),
    ]
    np.testing.assert_allclose(out[:5], expected)
    last_bit_flipped = (x.view(np.int64) ^ 1).view(float)
    assert np.array_equal(out[5], np.where((x > 0) & (y < 0.5), 7, last_bit_flipped))


def test_fma_rounds_once():
    fused = numba.njit(lambda a, b, c: simd.fma(a, b, c))
    assert fused(0.1, 10, -1.0) == Fraction(0.1) * 10 - 1 != 0.1 * 10 - 1


def test_an_array_with_gaps_cannot_be_loaded():
    with pytest.raises(numba.TypingError):
        numba.njit(lambda a: simd.lane_of(load(a), 0))(np.zeros(8)[::2])
