"""Helpers for functions that numba translates straight into LLVM instructions.

Such a function has two parts. Its *typer* takes the types of the arguments and returns a signature,
or None if it does not apply. Its *emitter* writes the instructions, and gets the arguments already
converted to the types of that signature.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer, infer_global
from numba.extending import lower_builtin

Typer = Callable[..., Any]
Emitter = Callable[[Any, Any, Any, Any], Any]  # takes context, builder, signature and arguments


def overload(function: Any, typer: Typer, emitter: Emitter, *argument_types: Any) -> None:
    """Teach numba to compile the calls of `function` that have these types of argument."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return typer(*arguments)

    infer_global(function, types.Function(infer(Template)))
    lower_builtin(function, *argument_types)(emitter)


def primitive(typer: Typer) -> Callable[[Emitter], Callable[..., Any]]:
    """Return a decorator that turns an emitter into a function that compiled code can call.

    Unlike numba's `intrinsic`, it allows any number of arguments, as `load(a, i, j)` needs.
    """

    def decorate(emitter: Emitter) -> Callable[..., Any]:
        overload(emitter, typer, emitter, types.VarArg(types.Any))
        return emitter

    return decorate


def call(builder: Any, name: str, *operands: Any) -> Any:
    """Emit a call of the LLVM intrinsic `name` on floats, or on vectors of doubles."""
    kind = operands[0].type
    suffix = f"v{kind.count}f64" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    signature = ir.FunctionType(kind, [kind] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, operands)


def pick_lanes(builder: Any, vector: Any, lanes: Iterable[int]) -> Any:
    """Emit a vector that holds the listed lanes of another."""
    listed = list(lanes)
    indices = ir.VectorType(cgutils.int32_t, len(listed))(listed)
    return builder.shuffle_vector(vector, vector, indices)


def reinterpret(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit the bits of the only argument as the signature's return type."""
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))
