"""Arithmetic on SIMD vectors in compiled code, so that speed does not depend on LLVM's vectoriser.

A *vector* is several numbers that compiled code treats as one value, and a *lane* is one position
in it. Operators, `abs` and `math.sqrt` work lane by lane. A plain number, or a narrower vector, is
repeated to fill the widest operand. A comparison gives a *mask*, which counts as 1.0 or 0.0 in
arithmetic. A vector may span several registers: a long formula then runs as that many independent
chains, which the processor overlaps.

Only compiled code can call these functions. They are written as emitters (see `llvm`), so each
docstring shows the call. Those from `fma` to `polynomial` also take plain numbers.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils

from simtune_numba import llvm
from simtune_numba.llvm import primitive
from simtune_numba.vector_type import VectorType, widest

# The type checker sees a vector as the number that it behaves like.
Vector: TypeAlias = float


def _float_primitive(typer: llvm.Typer) -> Callable[[llvm.Emitter], Callable[..., Vector]]:
    """Do the same as `primitive`, and tell the type checker that the function returns floats."""
    return primitive(typer)


def _all_floats(*operands: Any) -> Any:
    """Return the signature of a function whose operands and result are floats of one width."""
    is_single_precision = all(operand == types.float32 for operand in operands)
    kind = widest(types.float32 if is_single_precision else types.float64, *operands)
    return kind(*[kind] * len(operands))


@_float_primitive(_all_floats)
def fma(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`fma(a, b, c)` returns a·b + c, rounded once on every processor."""
    return llvm.call(builder, "fma", *arguments)


@_float_primitive(_all_floats)
def muladd(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`muladd(a, b, c)` returns a·b + c in the fastest way, for sums that may be rounded twice.

    It equals `fma` on a processor that has that instruction. On others `fma` is a slow call.
    """
    return llvm.call(builder, "fmuladd", *arguments)


@_float_primitive(_all_floats)
def floor(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`floor(x)` rounds down, and returns a float."""
    return llvm.call(builder, "floor", *arguments)


@_float_primitive(_all_floats)
def rint(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`rint(x)` rounds to the nearest whole number, and to the even one at a tie."""
    return llvm.call(builder, "rint", *arguments)


@_float_primitive(_all_floats)
def minimum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`minimum(a, b)` returns the smaller one, or `b` if either is NaN."""
    return builder.select(builder.fcmp_ordered("<", *arguments), *arguments)


@_float_primitive(_all_floats)
def maximum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`maximum(a, b)` returns the larger one, or `b` if either is NaN."""
    return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)


def _where_signature(*operands: Any) -> Any:
    floats = widest(types.float64, *operands)
    return floats(widest(types.boolean, floats), floats, floats)


@_float_primitive(_where_signature)
def where(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`where(condition, a, b)` returns `a` where the condition is true or not zero, else `b`."""
    return builder.select(*arguments)


@primitive(lambda x: widest(types.int64, x)(x))
def to_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`to_bits(x)` returns the integer that has the same bits as a float."""
    return llvm.reinterpret(context, builder, signature, arguments)


@_float_primitive(lambda bits: widest(types.float64, bits)(bits))
def from_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`from_bits(bits)` returns the float that has the same bits as an integer."""
    return llvm.reinterpret(context, builder, signature, arguments)


@_float_primitive(lambda x, coefficients: x(x, coefficients))
def polynomial(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`polynomial(x, coefficients)` returns Σ coefficients[i]·x^i, for a tuple of floats."""
    x, coefficients = arguments
    kind = signature.return_type
    numbers = cgutils.unpack_tuple(builder, coefficients)
    terms = [context.cast(builder, number, types.float64, kind) for number in numbers]
    if isinstance(kind, VectorType):
        # Horner's scheme on the odd and the even powers needs few registers.
        square = builder.fmul(x, x)
        odd = _horner(builder, square, terms[1::2])
        even = _horner(builder, square, terms[::2])
        return llvm.call(builder, "fma", odd, x, even)
    return _estrin(builder, x, terms)


def _horner(builder: Any, x: Any, terms: list[Any]) -> Any:
    """Emit a polynomial by Horner's scheme."""
    total = terms[-1]
    for term in reversed(terms[:-1]):
        total = llvm.call(builder, "fma", total, x, term)
    return total


def _estrin(builder: Any, x: Any, terms: list[Any]) -> Any:
    """Emit a polynomial by Estrin's scheme, which gives a plain number the shortest chains."""
    if len(terms) == 1:
        return terms[0]
    pairs = zip(terms[::2], terms[1::2], strict=False)
    combined = [llvm.call(builder, "fma", high, x, low) for low, high in pairs]
    unpaired = terms[2 * len(combined) :]
    return _estrin(builder, builder.fmul(x, x), combined + unpaired)


@primitive(lambda vector, lane: vector.element(vector, lane))
def lane_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`lane_of(vector, lane)` returns the number in one lane."""
    return builder.extract_element(*arguments)


@primitive(lambda vector: types.intp(widest(types.boolean, vector)))
def count_nonzero(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`count_nonzero(vector)` counts the lanes that are true or not zero."""
    (mask,) = arguments
    bits = builder.bitcast(mask, ir.IntType(mask.type.count))
    return builder.ctpop(builder.zext(bits, cgutils.intp_t))


@primitive(lambda vector: types.boolean(vector))
def any_negative(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`any_negative(vector)` says whether any lane has its sign bit set."""
    (vector,) = arguments
    integer, width = ir.IntType(64), vector.type.count
    bits = builder.bitcast(vector, ir.VectorType(integer, width))
    or_of_lanes = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(integer, [bits.type]), f"llvm.vector.reduce.or.v{width}i64"
    )
    return builder.icmp_signed("<", builder.call(or_of_lanes, [bits]), integer(0))


def make_full(width: int) -> Callable[[float], Vector]:
    """Return `full(x)`, which repeats `x` to fill a vector of `width` lanes."""
    kind = VectorType(types.float64, width)

    @primitive(lambda _: kind(kind))
    def full(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return arguments[0]  # the conversion to the signature's type has filled it

    return full


def make_sum(width: int) -> Callable[[Vector], Vector]:
    """Return a function that adds the halves of a vector until `width` lanes are left."""

    @primitive(lambda vector: VectorType(types.float64, width)(vector))
    def sum_halves(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (vector,) = arguments
        while vector.type.count > width:
            half = vector.type.count // 2
            lower = llvm.pick_lanes(builder, vector, range(half))
            upper = llvm.pick_lanes(builder, vector, range(half, 2 * half))
            vector = builder.fadd(lower, upper)
        return vector

    return sum_halves
