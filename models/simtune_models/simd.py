"""Packs of numbers that compiled code treats as one, and the primitives that take either.

Inside a kernel, arithmetic on a pack acts on each element, and a plain number stands for a pack
full of it. A pack spans several vector registers, so a long formula runs as that many independent
chains side by side. Elements never mix: each gets the bits it would get alone.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, Protocol, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

WIDTH = 16

# The type checker sees a pack as the number it behaves like.
Pack: TypeAlias = float


class Pointer(Protocol):
    """Unchecked memory that holds numbers or packs."""

    def __getitem__(self, index: int) -> float: ...
    def __setitem__(self, index: int, value: float) -> None: ...


class _PackType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Pack({element})")

    def can_convert_from(self, _context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number) else None


@register_model(_PackType)
class _PackModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, pack: _PackType) -> None:
        element = manager.lookup(pack.element).get_value_type()
        super().__init__(manager, pack, ir.VectorType(element, WIDTH))


_FLOATS, _INTEGERS, _MASK = map(_PackType, (types.float64, types.int64, types.boolean))


def _broadcast(context: Any, builder: Any, source: Any, target: _PackType, value: Any) -> Any:
    empty = context.get_value_type(target)(ir.Undefined)
    element = context.cast(builder, value, source, target.element)
    first = builder.insert_element(empty, element, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, WIDTH)(None))


lower_cast(types.Number, _PackType)(_broadcast)


def _pack_among(*operands: Any) -> _PackType | None:
    return next((operand for operand in operands if isinstance(operand, _PackType)), None)


def _call(builder: Any, name: str, *operands: Any) -> Any:
    """Call the LLVM intrinsic of that name on floats or on packs of them."""
    kind = operands[0].type
    suffix = f"v{WIDTH}f64" if isinstance(kind, ir.VectorType) else "f64"
    signature = ir.FunctionType(kind, [kind] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, operands)


def _define_unary(function: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda a: a if a == _FLOATS else None)
    lower_builtin(function, _FLOATS)(lambda _, builder, __, values: emit(builder, *values))


def _define_binary(function: Any, pack: Any, result: Any, emit: Callable[..., Any]) -> None:
    signature = result(pack, pack)
    type_callable(function)(lambda _: lambda a, b: signature if pack in (a, b) else None)
    lower_builtin(function, pack, pack)(lambda _, builder, __, values: emit(builder, *values))


def _define_operators() -> None:
    build = ir.IRBuilder
    _define_unary(operator.neg, build.fneg)
    _define_unary(abs, lambda builder, a: _call(builder, "fabs", a))
    _define_unary(math.sqrt, lambda builder, a: _call(builder, "sqrt", a))
    arithmetic = {
        _FLOATS: {"add": build.fadd, "sub": build.fsub, "mul": build.fmul, "truediv": build.fdiv},
        _INTEGERS: {
            "add": build.add,
            "sub": build.sub,
            "lshift": build.shl,
            "rshift": build.ashr,
            "and": build.and_,
            "or": build.or_,
            "xor": build.xor,
        },
        _MASK: {"and": build.and_, "or": build.or_},
    }
    for pack, operations in arithmetic.items():
        for name, emit in operations.items():
            _define_binary(getattr(operator, f"__{name}__"), pack, pack, emit)
            _define_binary(getattr(operator, f"__i{name}__"), pack, pack, emit)
    for function, symbol in {operator.lt: "<", operator.gt: ">", operator.eq: "=="}.items():
        _define_binary(
            function, _FLOATS, _MASK, lambda builder, a, b, s=symbol: builder.fcmp_ordered(s, a, b)
        )


_define_operators()


def _emitting(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _context, builder, _signature, values: emit(builder, *values)


def _fma(_context: Any, a: Any, b: Any, c: Any) -> Any:
    kind = _pack_among(a, b, c) or types.float64
    return kind(kind, kind, kind), _emitting(lambda builder, *abc: _call(builder, "fma", *abc))


def _full(_context: Any, _x: Any) -> Any:
    return _FLOATS(_FLOATS), _emitting(lambda _builder, pack: pack)


def _floor(_context: Any, x: Any) -> Any:
    return x(x), _emitting(lambda builder, x: _call(builder, "floor", x))


def _rint(_context: Any, x: Any) -> Any:
    return x(x), _emitting(lambda builder, x: _call(builder, "rint", x))


def _select(_context: Any, condition: Any, _a: Any, _b: Any) -> Any:
    kind = _FLOATS if condition == _MASK else types.float64
    return kind(condition, kind, kind), _emitting(ir.IRBuilder.select)


def _any_negative(_context: Any, _x: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        integer = ir.IntType(64)
        bits = builder.bitcast(x, ir.VectorType(integer, WIDTH))
        name = f"llvm.vector.reduce.or.v{WIDTH}i64"
        signature = ir.FunctionType(integer, [bits.type])
        union = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.icmp_signed("<", builder.call(union, [bits]), integer(0))

    return types.boolean(_FLOATS), _emitting(emit)


def _reinterpret(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(values[0], context.get_value_type(signature.return_type))


def _to_bits(_context: Any, x: Any) -> Any:
    return (_INTEGERS if x == _FLOATS else types.int64)(x), _reinterpret


def _from_bits(_context: Any, bits: Any) -> Any:
    return (_FLOATS if bits == _INTEGERS else types.float64)(bits), _reinterpret


def _polynomial(_context: Any, x: Any, coefficients: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        power = values[0]
        numbers = cgutils.unpack_tuple(builder, values[1])
        terms = [context.cast(builder, number, types.float64, x) for number in numbers]
        if x == _FLOATS:  # Horner's scheme on the odd and the even powers needs few registers.
            square = builder.fmul(power, power)
            odd, even = (
                reduce(lambda total, term: _call(builder, "fma", total, square, term), half[::-1])
                for half in (terms[1::2], terms[::2])
            )
            return _call(builder, "fma", odd, power, even)
        while len(terms) > 1:  # Estrin's scheme gives a lone number the shortest chains.
            pairs = [terms[i : i + 2] for i in range(0, len(terms), 2)]
            terms = [_call(builder, "fma", p[1], power, p[0]) if p[1:] else p[0] for p in pairs]
            power = builder.fmul(power, power)
        return terms[0]

    return x(x, coefficients), generate


def _stack_packs(_context: Any, _count: Any) -> Any:
    def emit(builder: Any, count: Any) -> Any:
        return builder.alloca(ir.VectorType(ir.DoubleType(), WIDTH), count)

    return types.CPointer(_FLOATS)(types.intp), _emitting(emit)


def _numbers(_context: Any, memory: Any) -> Any:
    def first_element(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return context.make_array(memory)(context, builder, values[0]).data

    generate = first_element if isinstance(memory, types.Array) else _reinterpret
    return types.CPointer(types.float64)(memory), generate


def _advance(_context: Any, pointer: Any, _count: Any) -> Any:
    return pointer(pointer, types.intp), _emitting(lambda builder, p, n: builder.gep(p, [n]))


def _load_pack(_context: Any, pointer: Any) -> Any:
    def emit(builder: Any, pointer: Any) -> Any:
        pack = ir.VectorType(ir.DoubleType(), WIDTH)
        return builder.load(builder.bitcast(pointer, pack.as_pointer()), align=8, typ=pack)

    return _FLOATS(pointer), _emitting(emit)


# A pack of one number, to start a variable that will hold packs.
full: Callable[[float], Pack] = intrinsic(_full)
# a·b + c, rounded once.
fma: Callable[[float, float, float], float] = intrinsic(_fma)
floor: Callable[[float], float] = intrinsic(_floor)
# The nearest whole number, and the even one at a tie.
rint: Callable[[float], float] = intrinsic(_rint)
# select(condition, a, b) is `a if condition else b`, element by element.
select: Callable[[bool, float, float], float] = intrinsic(_select)
# Whether any element of a pack has its sign bit set.
any_negative: Callable[[Pack], bool] = intrinsic(_any_negative)
to_bits: Callable[[float], int] = intrinsic(_to_bits)
from_bits: Callable[[int], float] = intrinsic(_from_bits)
# Σ coefficients[i]·x^i
polynomial: Callable[[float, tuple[float, ...]], float] = intrinsic(_polynomial)
# Room for so many packs, until the calling function returns.
stack_packs: Callable[[int], Pointer] = intrinsic(_stack_packs)
# The plain numbers in a contiguous array, or behind a pointer to packs.
numbers: Callable[[Any], Pointer] = intrinsic(_numbers)
advance: Callable[[Pointer, int], Pointer] = intrinsic(_advance)
# The next WIDTH numbers as a pack.
load_pack: Callable[[Pointer], Pack] = intrinsic(_load_pack)
