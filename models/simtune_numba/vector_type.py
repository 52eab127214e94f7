"""numba's type for SIMD vectors, with its conversions and its operators."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_cast, models, register_model

from simtune_numba import llvm


class VectorType(types.Type):  # type: ignore[misc]
    """`width` lanes of float64, int64 or boolean. A vector of booleans is a mask."""

    def __init__(self, element: Any, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"Vector({element}, {width})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


def widest(element: Any, *operands: Any) -> Any:
    """Return the type of `element`s that is as wide as the widest operand.

    If no operand is a vector, that is `element` itself.
    """
    widths = [operand.width for operand in operands if isinstance(operand, VectorType)]
    return VectorType(element, max(widths)) if widths else element


@lower_cast(types.Number, VectorType)  # type: ignore[untyped-decorator]
def _repeat_number(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    """Convert a number to a vector that holds it in every lane."""
    number = context.cast(builder, value, source, target.element)
    empty = ir.VectorType(number.type, 1)(None)
    single = builder.insert_element(empty, number, cgutils.int32_t(0))
    return llvm.pick_lanes(builder, single, [0] * target.width)


@lower_cast(VectorType, VectorType)  # type: ignore[untyped-decorator]
def _convert_vector(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    """Convert between a mask and floats, and repeat a narrow vector to fill a wider one."""
    elements = source.element, target.element
    if elements == (types.boolean, types.float64):
        value = builder.uitofp(value, ir.VectorType(ir.DoubleType(), source.width))
    elif elements == (types.float64, types.boolean):
        value = builder.fcmp_unordered("!=", value, value.type(None))
    elif source.element != target.element:
        raise TypeError(f"{source} does not convert to {target}")
    if source.width > target.width:
        raise TypeError(f"{source} does not fit into {target}")
    return llvm.pick_lanes(builder, value, (lane % source.width for lane in range(target.width)))


def _operand_element(operands: tuple[Any, ...]) -> Any:
    """Return the element type in which an operator works, or None if no operand is a vector."""
    elements = [operand.element for operand in operands if isinstance(operand, VectorType)]
    if not elements:
        return None
    has_float = types.float64 in elements or types.float64 in operands
    return types.float64 if has_float else elements[0]


def _define(
    function: Any, arity: int, instructions: dict[Any, Callable[..., Any]], result: Any = None
) -> None:
    """Make `function` work lane by lane, by the instruction that is given for each element type.

    `result` is the element type of the result, if it is not that of the operands.
    """

    def typer(*operands: Any) -> Any:
        element = _operand_element(operands)
        if element not in instructions:
            return None
        kind = widest(element, *operands)
        return widest(result or element, kind)(*[kind] * arity)

    def emitter(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return instructions[signature.args[0].element](builder, *arguments)

    llvm.overload(function, typer, emitter, *[VectorType] * arity)


def _compare(symbol: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.fcmp_ordered(symbol, a, b)


def _define_operators() -> None:
    floats, integers, masks, build = types.float64, types.int64, types.boolean, ir.IRBuilder
    _define(operator.neg, 1, {floats: build.fneg})
    _define(abs, 1, {floats: lambda builder, x: llvm.call(builder, "fabs", x)})
    _define(math.sqrt, 1, {floats: lambda builder, x: llvm.call(builder, "sqrt", x)})
    for function, symbol in {operator.lt: "<", operator.gt: ">", operator.eq: "=="}.items():
        _define(function, 2, {floats: partial(_compare, symbol)}, result=masks)
    binary = {
        "add": {floats: build.fadd, integers: build.add},
        "sub": {floats: build.fsub, integers: build.sub},
        "mul": {floats: build.fmul},
        "truediv": {floats: build.fdiv},
        "lshift": {integers: build.shl},
        "rshift": {integers: build.ashr},
        "xor": {integers: build.xor},
        "and": {integers: build.and_, masks: build.and_},
        "or": {integers: build.or_, masks: build.or_},
    }
    for name, instructions in binary.items():
        _define(getattr(operator, f"__{name}__"), 2, instructions)
        _define(getattr(operator, f"__i{name}__"), 2, instructions)  # as in a += b


_define_operators()
