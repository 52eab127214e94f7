"""Steps that turn the vector z into a term of the function's value (Hansen et al. 2009).

Every term is 0 at the optimum and is written so that little cancels near it. In particular,
1 − cos 2πz appears as 2·sin² πz.
"""

import math

from simtune_models.bbob.lanes import full
from simtune_models.bbob.transforms import oscillated
from simtune_models.jit import inline
from simtune_models.vector_math import (
    exp,
    exp_unchecked,
    log,
    log_unchecked,
    sin,
    sin_pi_squared,
)
from simtune_numba.memory import Pointer, offset
from simtune_numba.simd import Vector, any_negative, fma, rint, to_bits, where

# Coordinates that `gallagher` adds up before it asks whether a peak can still win.
PEAK_STRIDE = 3
MOST_PEAKS = 101


@inline
def positive_part(x: Vector) -> Vector:
    return where(x < 0.0, 0.0, x)


@inline
def penalty(x: Pointer, centre: Pointer, n: int) -> Vector:
    """Return f_pen, the squared distance to the box of half-width 5 around `centre`."""
    total = full(0.0)
    for i in range(n):
        excess = positive_part(abs(x[i] - centre[i]) - 5.0)
        total = fma(excess, excess, total)
    return total


@inline
def squares(z: Pointer, weights: Pointer, n: int) -> Vector:
    """Return Σ weight·z²."""
    total = full(0.0)
    for i in range(n):
        total = fma(weights[i] * z[i], z[i], total)
    return total


@inline
def slope(z: Pointer, gradient: Pointer, n: int) -> Vector:
    """Return Σ max(gradient·z, 0)."""
    total = full(0.0)
    for i in range(n):
        total += positive_part(gradient[i] * z[i])
    return total


@inline
def ripples(z: Pointer, n: int) -> Vector:
    """Return Rastrigin's 10·(n − Σ cos 2πz)."""
    total = full(0.0)
    for i in range(n):
        total += sin_pi_squared(z[i])
    return 20.0 * total


@inline
def _valley(z: Pointer, i: int) -> Vector:
    """Return one summand of Rosenbrock's function at z + 1."""
    across = fma(z[i], z[i] + 2.0, -z[i + 1])
    return fma(100.0 * across, across, z[i] * z[i])


@inline
def rosenbrock(z: Pointer, n: int) -> Vector:
    """Return Rosenbrock's function at z + 1."""
    total = full(0.0)
    for i in range(n - 1):
        total += _valley(z, i)
    return total


@inline
def griewank_rosenbrock(z: Pointer, n: int) -> Vector:
    """Return 10·(the mean of s/4000 + 1 − cos s), over the summands s of Rosenbrock's function."""
    total = full(0.0)
    for i in range(n - 1):
        s = _valley(z, i)
        total += fma(s, 1.0 / 4000.0, 2.0 * sin_pi_squared(s * (0.5 / math.pi)))
    return total * (10.0 / (n - 1))


@inline
def sharp_ridge(z: Pointer, n: int) -> Vector:
    """Return the sharp ridge function. The ridge has one dimension for each 40 of the space."""
    width = (n + 39) // 40
    along = across = full(0.0)
    for i in range(width):
        along = fma(z[i], z[i], along)
    for i in range(width, n):
        across = fma(z[i], z[i], across)
    return along / width + 100.0 * math.sqrt(across / width)


@inline
def different_powers(z: Pointer, exponents: Pointer, n: int) -> Vector:
    """Return √(Σ |z|^exponent)."""
    total = full(0.0)
    for i in range(n):
        total += exp(exponents[i] * log(abs(z[i])))
    return math.sqrt(total)


@inline
def weierstrass(z: Pointer, n: int) -> Vector:
    """Return 10·(mean of Σ 2^−k·2·sin²(3^k·πz) over k = 0…11)³."""
    total = full(0.0)
    for i in range(n):
        # sin² 3a = sin² a·(3 − 4·sin² a)². Each use can multiply a rounding error by 9, so the
        # upper six frequencies start from a sine of their own.
        low, high, weight = sin_pi_squared(z[i]), sin_pi_squared(3.0**6 * z[i]), 2.0
        for _ in range(6):
            total = fma(weight, fma(high, 0.5**6, low), total)
            low_factor, high_factor = fma(low, -4.0, 3.0), fma(high, -4.0, 3.0)
            low *= low_factor * low_factor
            high *= high_factor * high_factor
            weight *= 0.5
    mean = total / n
    return 10.0 * mean * mean * mean


@inline
def schaffer(z: Pointer, spare: Pointer, n: int) -> Vector:
    """Return (mean of √s·(1 + sin²(50·s^0.2)))², for the length s of each (z[i], z[i + 1])."""
    total = size = full(0.0)
    for i in range(n - 1):
        square = fma(z[i], z[i], z[i + 1] * z[i + 1])
        spare[i] = log_unchecked(square)
        size += square
    for i in range(n - 1):
        spare[i] = exp_unchecked(0.05 * spare[i])
    for i in range(n - 1):
        tenth_root = spare[i]
        fifth_root = tenth_root * tenth_root
        ripple = sin_pi_squared(fifth_root * (50.0 / math.pi))
        total = fma(fifth_root * fifth_root * tenth_root, 1.0 + ripple, total)
    mean = total / (n - 1)
    # The unchecked logarithm knows nothing of 0, ∞ and NaN.
    return where((size > 0.0) & (size < math.inf), mean * mean, size)


@inline
def schwefel(z: Pointer, n: int) -> Vector:
    """Return Schwefel's function with its optimum moved to z = 0, and its penalty beyond ±500."""
    total = outside = full(0.0)
    for i in range(n):
        moved = z[i] + 420.96874637
        excess = positive_part(abs(moved) - 500.0)
        outside = fma(excess, excess, outside)
        total += fma(-moved, sin(math.sqrt(abs(moved))), 418.9828872724339)
    return 0.01 * (outside + total / n)


@inline
def _depth_unless_above(limit: Vector, z: Pointer, peak: Pointer, length: int) -> Vector:
    """Return −ln(a peak's value/10), or a partial sum that reaches `limit` for every point."""
    depth = full(peak[0])
    for start in range(1, length, 3 * PEAK_STRIDE):
        for k in range(PEAK_STRIDE):
            summand = offset(peak, start + 3 * k)
            distance = fma(summand[1], z[to_bits(summand[0])], summand[2])
            depth = fma(distance, distance, depth)
        if not any_negative(depth - limit):
            break
    return depth


@inline
def gallagher(z: Pointer, peaks: Pointer, order: Pointer) -> Vector:
    """Return T_osz(10 − the highest of many Gaussian peaks)², with one exp for the highest alone.

    `peaks` holds their number and the length of a record. A record is −ln(height/10), then
    (coordinate, a, b) for each summand (a·z + b)² of the exponent, steepest first. The
    coordinate is stored as an integer's bits, because converting it takes a fifth of the time.

    `order` is a permutation of range(MOST_PEAKS) and affects only the speed. Winners move to its
    front, so that the next points meet them first and drop most other peaks after one stride.
    """
    least, count, length = full(math.inf), int(peaks[0]), int(peaks[1])
    for place in range(MOST_PEAKS):
        index = int(order[place])
        if index >= count:
            continue
        depth = _depth_unless_above(least, z, offset(peaks, 2 + index * length), length)
        if any_negative(depth - least):
            least = where(depth < least, depth, least)
            for earlier in range(place, 0, -1):
                order[earlier] = order[earlier - 1]
            order[0] = index
    gap = oscillated(10.0 - 10.0 * exp(-least))
    return gap * gap


@inline
def katsuura(z: Pointer, n: int) -> Vector:
    """Return Katsuura's function, with its product computed as a sum of logarithms."""
    logarithm = full(0.0)
    for i in range(n):
        # The distance from z to the nearest multiple of 2^−j follows from that for j − 1.
        distance, spacing, total = abs(z[i] - rint(z[i])), 1.0, full(0.0)
        for _ in range(32):
            spacing *= 0.5
            distance = where(spacing - distance < distance, spacing - distance, distance)
            total += distance
        logarithm += log(fma(total, i + 1.0, 1.0))
    return (exp(logarithm * (10.0 / n**1.2)) - 1.0) * (10.0 / (n * n))


@inline
def funnels(z: Pointer, n: int) -> Vector:
    """Return the lower of Lunacek's two spheres. The deeper one is centred on z = 0."""
    steepness = 1.0 - 0.5 / (math.sqrt(n + 20.0) - 4.1)
    apart = 2.5 + math.sqrt((2.5**2 - 1.0) / steepness)
    near = far = full(0.0)
    for i in range(n):
        near = fma(z[i], z[i], near)
        far = fma(z[i] + apart, z[i] + apart, far)
    far = fma(far, steepness, n)
    return where(far < near, far, near)
