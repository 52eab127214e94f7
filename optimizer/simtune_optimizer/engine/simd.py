"""Vector values for compiled code, so that speed does not hang on LLVM's loop vectoriser.

An array's last axis holds the LANES runs of a pack. `load(a, i, j)` is `a[i, j, :]` as one value,
and `strip(a, i, j)` is `a[i, j : j + STRIP, :]`. Operators work on such values entry by entry and
broadcast as numpy would. A comparison gives 1.0 or 0.0, which is also the form of a mask.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer, infer_global
from numba.extending import lower_builtin, models, register_model

LANES = 4  # doubles in an AVX2 register
STRIP = 4  # two strips of sums, with their operands, fill AVX2's sixteen registers

Vector = Any  # exists only inside compiled code


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        self.llvm = ir.VectorType(ir.DoubleType(), width)
        super().__init__(name=f"Vector{width}")


register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))
_LANES, _STRIP = _VectorType(LANES), _VectorType(LANES * STRIP)
_INT32 = ir.IntType(32)


def _teach(function: Any, result: Callable[..., Any], emit: Any, *patterns: Any) -> Any:
    """Have numba type calls of `function` by `result` and translate them by `emit`."""

    def generic(_: Any, arguments: Any, keywords: Any) -> Any:
        kind = result(*arguments)
        return None if kind is None else kind(*arguments)

    rule = type("Rule", (AbstractTemplate,), {"key": staticmethod(function), "generic": generic})
    infer_global(function, types.Function(infer(rule)))
    for pattern in patterns or [(types.VarArg(types.Any),)]:
        lower_builtin(function, *pattern)(emit)
    return function


def _primitive(result: Callable[..., Any]) -> Callable[[Any], Callable[..., Vector]]:
    """Turn an LLVM emitter into a function of the same name for compiled code."""
    return lambda emit: _teach(emit, result, emit)


def _widest(*kinds: Any) -> Any:
    return next((kind for kind in (_STRIP, _LANES) if kind in kinds), None)


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(picks))(picks))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if not isinstance(kind, _VectorType):
        number = context.cast(builder, value, kind, types.float64)
        value = builder.insert_element(_VectorType(1).llvm(None), number, _INT32(0))
    return _shuffle(builder, value, [entry % value.type.count for entry in range(width)])


def _entrywise(operation: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        width = signature.return_type.width
        pairs = zip(arguments, signature.args, strict=True)
        return operation(builder, *(_broadcast(context, builder, *pair, width) for pair in pairs))

    return emit


def _llvm(name: str, builder: Any, *operands: Any) -> Any:
    kind = operands[0].type
    suffix = f"v{kind.count}f64" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    signature = ir.FunctionType(kind, [kind] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, operands)


def _compare(symbol: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.uitofp(builder.fcmp_ordered(symbol, a, b), a.type)


def _pick(symbol: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _is_set(builder: Any, mask: Any) -> Any:
    return builder.fcmp_unordered("!=", mask, mask.type(None))


def _select(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    return builder.select(_is_set(builder, mask), a, b)


for _functions, _operation in {
    (operator.add, operator.iadd): ir.IRBuilder.fadd,
    (operator.sub, operator.isub): ir.IRBuilder.fsub,
    (operator.mul, operator.imul): ir.IRBuilder.fmul,
    (operator.truediv,): ir.IRBuilder.fdiv,
    (operator.gt,): partial(_compare, ">"),
    (operator.lt,): partial(_compare, "<"),
    (operator.eq,): partial(_compare, "=="),
}.items():
    for _function in _functions:
        _patterns = (_VectorType, types.Any), (types.Number, _VectorType)
        _teach(_function, _widest, _entrywise(_operation), *_patterns)
_teach(operator.neg, _widest, _entrywise(ir.IRBuilder.fneg), (_VectorType,))

fma = _primitive(_widest)(_entrywise(partial(_llvm, "fmuladd")))  # a * b + c
sqrt = _primitive(_widest)(_entrywise(partial(_llvm, "sqrt")))
floor = _primitive(_widest)(_entrywise(partial(_llvm, "floor")))
minimum = _primitive(_widest)(_entrywise(partial(_pick, "<")))  # the second, if either is NaN
maximum = _primitive(_widest)(_entrywise(partial(_pick, ">")))
where = _primitive(_widest)(_entrywise(_select))
lanes_of = _primitive(lambda _: _LANES)(_entrywise(lambda _, value: value))  # a number, repeated
strip_of = _primitive(lambda _: _STRIP)(_entrywise(lambda _, value: value))


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Where `array[indices]` is, given (array, *indices); missing indices are 0."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    pairs = zip(values[1:], kinds[1:], strict=True)
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in pairs]
    indices += [cgutils.intp_t(0)] * (kinds[0].ndim - len(indices))
    return cgutils.get_item_pointer(
        context, builder, kinds[0], array, indices, boundscheck=context.enable_boundscheck
    )


def _if_contiguous(result: Any) -> Callable[..., Any]:
    return lambda array, *_: result if (array.layout, array.dtype) == ("C", types.float64) else None


def _read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _address(context, builder, signature.args, arguments)
    return builder.load(builder.bitcast(address, signature.return_type.llvm.as_pointer()), align=8)


load = _primitive(_if_contiguous(_LANES))(lambda *call: _read(*call))
strip = _primitive(_if_contiguous(_STRIP))(lambda *call: _read(*call))


@_primitive(_if_contiguous(types.none))
def store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """store(array, *indices, value): write lanes or a strip."""
    *place, value = arguments
    address = _address(context, builder, signature.args[:-1], place)
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=8)
    return context.get_dummy_value()


@_primitive(lambda _: _LANES)
def gather(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """gather(runs.sigma): one number of each run, from any 1-D array."""
    column, result = signature.args[0], _LANES.llvm(None)
    for lane in range(LANES):
        place = (arguments[0], cgutils.intp_t(lane))
        address = _address(context, builder, (column, types.intp), place)
        number = context.cast(builder, builder.load(address), column.dtype, types.float64)
        result = builder.insert_element(result, number, _INT32(lane))
    return result


@_primitive(lambda *_: types.float64)
def lane_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """lane_of(value, lane): one run's number."""
    return builder.extract_element(*arguments)


@_primitive(lambda _: _LANES)
def total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """total(strip): the sum of a strip's entries, for each run."""
    (value,) = arguments
    while (half := value.type.count // 2) >= LANES:
        halves = (_shuffle(builder, value, list(range(start, start + half))) for start in (0, half))
        value = builder.fadd(*halves)
    return value


@_primitive(lambda _: types.intp)
def count_set(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """count_set(mask): in how many lanes it holds."""
    bits = builder.bitcast(_is_set(builder, arguments[0]), ir.IntType(LANES))
    return builder.ctpop(builder.zext(bits, cgutils.intp_t))


@_primitive(lambda *_: types.float32)
def fma32(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """fma32(a, b, c): a * b + c for single-precision numbers."""
    return _llvm("fmuladd", builder, *arguments)
