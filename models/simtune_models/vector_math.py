"""Elementary functions for compiled loops over lanes.

A call into the C library stops LLVM from vectorising a loop. These have no calls and no branches
(every `if` becomes a select), and they give the same bits in vector and in scalar code. They stay
within 4 ulp of the exact result and treat NaN and infinity as numpy does, except where noted.
All but `atan` and `tanh` also take a `simd.Vector`.
"""

import math

from simtune_models.jit import inline
from simtune_numba.simd import fma, from_bits, polynomial, rint, to_bits, where

# Adding this to a number below 2^51 rounds it to an integer, which the sum holds in its low bits.
_ROUNDER = 1.5 * 2.0**52
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_ONE_BITS = 0x3FF0000000000000
_FRACTION_MASK = 2**52 - 1
_SMALLEST_NORMAL = 2.0**-1022

# Each constant as a sum of floats, largest first.
_PI = (math.pi, 1.2246467991473532e-16, -2.9947698097183397e-33)
_LN2 = (math.log(2.0), 2.3190468138462996e-17)

# Chebyshev interpolants P, lowest power first:
#   sin r = r + r³·P(r²), |r| ≤ π/2             exp r = 1 + r + r²·P(r), |r| ≤ ln(2)/2
#   2·atanh s = 2s + s³·P(s²), |s| ≤ 3 − √8     atan r = r + r³·P(r²), |r| ≤ tan(π/8)
_SIN = (
    -0.16666666666666666,
    0.008333333333333316,
    -0.00019841269841254795,
    2.7557319219115013e-06,
    -2.505210761086116e-08,
    1.6058976915095007e-10,
    -7.643957622560617e-13,
    2.7312868913092307e-15,
)
_EXP = (
    0.5000000000000001,
    0.16666666666666669,
    0.041666666666624136,
    0.008333333333330063,
    0.001388888891720967,
    0.00019841269863050506,
    2.4801521302241082e-05,
    2.7557268464831627e-06,
    2.7620085455018414e-07,
    2.510038319586702e-08,
)
_LOG = (
    0.666666666666667,
    0.3999999999989931,
    0.2857142862606338,
    0.22222211120449298,
    0.1818289017031397,
    0.15331686868638428,
    0.14616878919029822,
)
_ATAN = (
    -0.3333333333333333,
    0.19999999999995519,
    -0.14285714284666276,
    0.11111111015234812,
    -0.09090904577248296,
    0.0769218317048485,
    -0.06664511160859166,
    0.058581464238093545,
    -0.050854367132677145,
    0.039231282023743305,
    -0.01917642631554687,
)


@inline
def _sin_past(x: float, half_turns: float, parity: float) -> float:
    """Return sin(x − half_turns·π), negated if the lowest bit of `parity` is set."""
    r = fma(half_turns, -_PI[0], x)
    r = fma(half_turns, -_PI[1], r)
    r = fma(half_turns, -_PI[2], r)
    square = r * r
    value = fma(r * square, polynomial(square, _SIN), r)
    return from_bits(to_bits(value) ^ (to_bits(parity) << 63))


@inline
def sin(x: float) -> float:
    """Return the sine, for |x| < 1e12."""
    rounded = fma(x, 1.0 / math.pi, _ROUNDER)
    return _sin_past(x, rounded - _ROUNDER, rounded)


@inline
def cos(x: float) -> float:
    """Return the cosine, for |x| < 1e12."""
    rounded = fma(x, 1.0 / math.pi, 0.5) + _ROUNDER
    return _sin_past(x, (rounded - _ROUNDER) - 0.5, rounded)


@inline
def sin_pi_squared(x: float) -> float:
    """Return sin²(πx), within 8 ulp for any x."""
    r = math.pi * (x - rint(x))
    square = r * r
    sine = fma(r * square, polynomial(square, _SIN), r)
    return sine * sine


@inline
def _split_exp(x: float) -> tuple[int, float]:
    """Return (k, p) with exp(x) = 2^k·(1 + p). Only the low bits of k count."""
    rounded = fma(x, 1.0 / _LN2[0], _ROUNDER)
    k = rounded - _ROUNDER
    r = fma(k, -_LN2[1], fma(k, -_LN2[0], x))
    return to_bits(rounded), fma(r * r, polynomial(r, _EXP), r)


@inline
def _power_of_two(k: int) -> float:
    return from_bits((k << 52) + _ONE_BITS)


@inline
def exp(x: float) -> float:
    """Return e^x."""
    above = where(x < -746.0, -746.0, x)
    k, p = _split_exp(where(above > 710.0, 710.0, above))
    # 2^k comes in two factors, so that the product overflows and underflows where it should.
    first = _power_of_two(k >> 1)
    return fma(p, first, first) * _power_of_two(k - (k >> 1))


@inline
def exp_unchecked(x: float) -> float:
    """Return e^x for |x| ≤ 708, faster than `exp`."""
    k, p = _split_exp(x)
    scale = _power_of_two(k)
    return fma(p, scale, scale)


@inline
def _split_normal_log(x: float) -> tuple[float, float]:
    """Return (k, ln m) with x = 2^k·m and √½ ≤ m < √2, for an x that is not subnormal."""
    bits = to_bits(x) + (_ONE_BITS - _SQRT_HALF_BITS)
    k = from_bits(((bits >> 52) & 0xFFF) | to_bits(2.0**52)) - (2.0**52 + 1023)
    m = from_bits((bits & _FRACTION_MASK) + _SQRT_HALF_BITS)
    s = (m - 1.0) / (m + 1.0)
    square = s * s
    return k, fma(s * square, polynomial(square, _LOG), s + s)


@inline
def _split_log(x: float) -> tuple[float, float]:
    """Do the same as `_split_normal_log`, for any positive x."""
    subnormal = x < _SMALLEST_NORMAL
    k, rest = _split_normal_log(x * where(subnormal, 2.0**54, 1.0))
    return k - where(subnormal, 54.0, 0.0), rest


@inline
def log(x: float) -> float:
    """Return the natural logarithm."""
    k, rest = _split_log(x)
    value = where(x < math.inf, fma(k, _LN2[0], fma(k, _LN2[1], rest)), x)
    return where(x > 0.0, value, where(x == 0.0, -math.inf, math.nan))


@inline
def log_unchecked(x: float) -> float:
    """Return ln x for 2.3e-308 < x < ∞, faster than `log`. From there to 0 it gives about −709."""
    k, rest = _split_normal_log(x)
    return fma(k, _LN2[0], rest)


@inline
def pow(x: float, y: float) -> float:
    """Return x^y within 4 + |y| ulp. A negative x gives NaN, unless y is 0."""
    k, rest = _split_log(x)
    logarithm = log(x)
    product = y * logarithm
    # exp magnifies what the logarithm and the product lost to rounding, so add that back.
    logarithm_error = fma(k, _LN2[0], -logarithm) + fma(k, _LN2[1], rest)
    product_error = fma(y, logarithm, -product)
    lost = fma(y, logarithm_error, product_error)
    value = exp(product) * where(abs(product) < 746.0, 1.0 + lost, 1.0)
    return where((y == 0.0) | (x == 1.0), 1.0, value)


@inline
def atan(x: float) -> float:
    """Return the arctangent."""
    size = abs(x)
    # atan t = π/4 + atan((t − 1)/(t + 1)) = π/2 + atan(−1/t)
    small, large = size < math.sqrt(2.0) - 1.0, size > math.sqrt(2.0) + 1.0
    above = size if small else (-1.0 if large else size - 1.0)
    below = 1.0 if small else (size if large else size + 1.0)
    base = 0.0 if small else (math.pi / 2 if large else math.pi / 4)
    r = above / below
    square = r * r
    return math.copysign(base + fma(r * square, polynomial(square, _ATAN), r), x)


@inline
def tanh(x: float) -> float:
    """Return the hyperbolic tangent."""
    size = abs(x)
    k, p = _split_exp(40.0 if size > 20.0 else size + size)
    scale = _power_of_two(k)
    expm1 = fma(p, scale, scale - 1.0)
    return math.copysign(expm1 / (expm1 + 2.0), x)
