"""Random numbers as pure functions of a seed and a counter, so there is no generator to save."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from simtune_numba.simd import muladd
from simtune_optimizer.kernels.jit import subroutine

# What a stream of numbers is for.
FOR_STEPS, FOR_SEQUENCE, FOR_START, FOR_REGIME = (np.int64(purpose) for purpose in range(4))

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_SEQUENCE_LENGTH = 4096
# A least-squares fit of ndtri(1 - p) / (1 - 2p) in t = 1 - (4p(1 - p))^(1/16), highest power
# first. The quantiles are right to 6e-5 out to p = 2^-33, and need no logarithm and no branch.
_QUANTILE = np.array(
    [
        *(70.8573488, -300.345765, 560.127626, -571.634416, 329.397841),
        *(-90.2744512, -0.612447617, 6.43679479, 5.25701908, 1.25329281),
    ],
    np.float32,
)


@lru_cache(maxsize=16)
def quasi_random_table(sampler: str, dimension: int) -> NDArray[np.uint32]:
    """Return the start of a quasi-random sequence in units of 2^-32, or no rows for "gaussian"."""
    if sampler == "gaussian":
        return np.zeros((0, dimension), np.uint32)
    from scipy.stats import qmc  # takes a second, and few runs need it

    # Scrambled, because plain Halton points lie almost on a line in their higher coordinates.
    sequence = {"sobol": qmc.Sobol, "halton": qmc.Halton}[sampler](dimension, rng=0)
    return np.ascontiguousarray(sequence.random(_SEQUENCE_LENGTH) * 2.0**32, np.uint32)


@subroutine
def word(key: np.uint64, index: int) -> np.uint64:
    """Return output number `index` of the SplitMix64 generator that starts from `key`."""
    bits = key + np.uint64(index + 1) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@subroutine
def stream(seed: np.uint64, purpose: np.int64, number: int) -> np.uint64:
    """Return the key of one of a run's independent streams of random numbers."""
    return word(word(seed, int(purpose)), number)


@subroutine
def uniform(key: np.uint64, index: int) -> float:
    """Return number `index` of a stream, as a float in [0, 1)."""
    return float(word(key, index) >> np.uint64(11)) * 2.0**-53


@subroutine
def fill_random(key: np.uint64, words: NDArray[np.uint64], count: int) -> None:
    """Write the first `count` 64-bit words of a stream."""
    for index in range(count):
        words[index] = word(key, index)


@subroutine
def fill_quasi_random(
    table: NDArray[np.uint32], seed: np.uint64, start: int, count: int, out: NDArray[np.uint32]
) -> None:
    """Write `count` points. Each run, and each pass through the table, has its own random shift."""
    n = table.shape[1]
    for point in range(count):
        key = stream(seed, FOR_SEQUENCE, (start + point) // _SEQUENCE_LENGTH)
        for i in range(n):
            out[point * n + i] = table[(start + point) % _SEQUENCE_LENGTH, i] + word(key, i)


@subroutine
def normal_quantiles(uniforms: NDArray[np.int32], out: NDArray[np.float32], count: int) -> None:
    """Write the inverse normal CDF of `count` numbers that are in units of 2^-32.

    Read as signed, a number's sign is the tail it lies in, and its size is that tail's area.
    """
    one = np.float32(1)
    for index in range(count):
        signed = (np.float32(uniforms[index]) + np.float32(0.5)) * np.float32(2.0**-31)
        both_tails = abs(signed)
        product = both_tails * (np.float32(2) - both_tails)  # 4p(1 - p)
        t = one - np.sqrt(np.sqrt(np.sqrt(np.sqrt(product))))
        ratio = _QUANTILE[0]
        for power in range(1, len(_QUANTILE)):
            ratio = muladd(ratio, t, _QUANTILE[power])
        out[index] = ratio * (signed - np.copysign(one, signed))
