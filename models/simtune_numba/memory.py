"""Moving SIMD vectors between compiled code and memory: numpy arrays, or raw pointers.

A *location* is a C-contiguous float64 array followed by indices, of which missing ones are 0, or
else a pointer to numbers. NUMBA_BOUNDSCHECK checks where an access to an array starts. Nothing
checks a pointer. The functions are written as emitters, so each docstring shows the call.
"""

from collections.abc import Callable
from typing import Any, Protocol

from numba import types
from numba.core import cgutils

from simtune_numba import llvm
from simtune_numba.llvm import primitive
from simtune_numba.simd import Vector
from simtune_numba.vector_type import VectorType

_NUMBERS = types.CPointer(types.float64)
_ALIGNMENT = 8  # in bytes: a vector may start at any number of an array


class Pointer(Protocol):
    """Unchecked memory that holds numbers or vectors."""

    def __getitem__(self, index: int) -> float: ...
    def __setitem__(self, index: int, value: float) -> None: ...


def _address(context: Any, builder: Any, kinds: Any, location: Any) -> Any:
    """Emit the address of a location, given the types and the values of its parts."""
    if isinstance(kinds[0], types.CPointer):
        return location[0]
    array = context.make_array(kinds[0])(context, builder, location[0])
    given = zip(location[1:], kinds[1:], strict=True)
    indices = [context.cast(builder, index, kind, types.intp) for index, kind in given]
    indices += [cgutils.intp_t(0)] * (kinds[0].ndim - len(indices))
    return cgutils.get_item_pointer(
        context, builder, kinds[0], array, indices, boundscheck=context.enable_boundscheck
    )


def _on_contiguous_floats(result: Any) -> llvm.Typer:
    """Return a typer that accepts only calls that start with a location."""

    def typer(start: Any, *rest: Any) -> Any:
        is_contiguous = isinstance(start, types.CPointer) or start.layout == "C"
        return result(start, *rest) if is_contiguous and start.dtype == types.float64 else None

    return typer


def make_load(width: int) -> Callable[..., Vector]:
    """Return `load(*location)`, which reads the `width` numbers from there on as a vector."""

    @primitive(_on_contiguous_floats(VectorType(types.float64, width)))
    def load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        address = _address(context, builder, signature.args, arguments)
        return builder.load(builder.bitcast(address, kind.as_pointer()), align=_ALIGNMENT, typ=kind)

    return load


@primitive(_on_contiguous_floats(types.none))
def store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`store(*location, vector)` writes a vector of any width."""
    *location, vector = arguments
    address = _address(context, builder, signature.args[:-1], location)
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=_ALIGNMENT)
    return context.get_dummy_value()


def make_gather(width: int) -> Callable[[Any], Vector]:
    """Return `gather(array)`, which reads a 1-D array of any type and stride as a vector."""

    @primitive(lambda array: VectorType(types.float64, width)(array))
    def gather(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (array,), (kind,) = arguments, signature.args
        vector = context.get_value_type(signature.return_type)(None)
        for lane in range(width):
            address = _address(context, builder, (kind, types.intp), (array, cgutils.intp_t(lane)))
            number = context.cast(builder, builder.load(address), kind.dtype, types.float64)
            vector = builder.insert_element(vector, number, cgutils.int32_t(lane))
        return vector

    return gather


def make_stack_vectors(width: int) -> Callable[[int], Pointer]:
    """Return `stack_vectors(count)`, which allocates vectors that last until its caller returns."""
    kind = VectorType(types.float64, width)

    @primitive(lambda _: types.CPointer(kind)(types.intp))
    def stack_vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.alloca(context.get_value_type(kind), arguments[0])

    return stack_vectors


@primitive(lambda memory: _NUMBERS(memory))
def as_numbers(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`as_numbers(memory)` points to the numbers in a contiguous array, or in stored vectors."""
    (kind,) = signature.args
    if isinstance(kind, types.Array):
        return context.make_array(kind)(context, builder, arguments[0]).data
    return llvm.reinterpret(context, builder, signature, arguments)


@primitive(lambda pointer, _: pointer(pointer, types.intp))
def offset(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`offset(pointer, count)` points `count` items further on."""
    pointer, count = arguments
    return builder.gep(pointer, [count])
