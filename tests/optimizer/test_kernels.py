"""The numerical building blocks, against numpy and scipy."""

import numba
import numpy as np
import pytest
from scipy.special import ndtri

from simtune_numba import simd
from simtune_optimizer.kernels import draws, linalg
from simtune_optimizer.kernels.lanes import LANES


def test_normal_quantiles_match_scipy():
    tail = np.geomspace(1, 2**31 - 1, 100_000).astype(np.int64) - 1
    bits = np.concatenate([tail, 2**32 - 1 - tail, np.arange(0, 2**32, 2**16)])
    out = np.zeros(len(bits), np.float32)
    call = numba.njit(lambda u, z: draws.normal_quantiles(u, z, len(u)))
    call(bits.astype(np.uint32).view(np.int32), out)
    np.testing.assert_allclose(out, ndtri((bits + 0.5) / 2**32), rtol=0, atol=1e-4)


def test_words_are_splitmix64():
    call = numba.njit(lambda index: draws.word(np.uint64(0), index))
    assert [call(0), call(1)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@numba.njit
def factorise(matrix, factor, n):
    return simd.count_nonzero(linalg.cholesky(matrix, factor, n))


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 9, 30])
def test_cholesky_matches_numpy_and_flags_a_bad_lane(n):
    roots = np.random.default_rng(n).normal(size=(LANES, n, n + 2))
    matrices = roots @ roots.transpose(0, 2, 1)
    matrices[0, -1, -1] = 0
    padded = np.zeros((32, 32, LANES))
    padded[:n, :n] = np.triu(matrices).transpose(1, 2, 0)
    factor = np.zeros_like(padded)
    assert factorise(padded, factor, n) == LANES - 1
    np.testing.assert_allclose(factor[:n, :n, 1:].T, np.linalg.cholesky(matrices[1:]), atol=1e-10)


def test_sorting_is_stable_at_any_size():
    call = numba.njit(lambda keys, labels: linalg.sort_pairs(keys, labels, len(keys)))
    rng = np.random.default_rng(0)
    for count in [*range(1, 70), 1000, 4097]:
        keys = rng.choice([*rng.normal(size=count), np.inf], (count, LANES))
        expected = np.argsort(keys, axis=0, kind="stable")
        labels = np.tile(np.arange(count, dtype=float)[:, None], LANES)
        call(keys, labels)
        assert np.array_equal(labels, expected)
