"""How the engine is compiled.

Fast-math stays off, so a run rounds the same way wherever its code was inlined. Reference counting
is off too: compiled code allocates nothing and only borrows the arrays of `state.allocate`.
"""

import contextlib
from collections.abc import Callable
from hashlib import blake2s
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from simtune_optimizer import formulas

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "_nrt": False}
_SOURCES = [Path(formulas.__file__), *sorted(Path(__file__).parent.glob("*.py"))]
_DIGEST = blake2s(b"".join(map(Path.read_bytes, _SOURCES)), digest_size=6).hexdigest()


def kernel(function: F) -> F:
    """An entry point: called from Python, free of the GIL and cached on disk."""
    function.__qualname__ += f"_{_DIGEST}"  # numba's cache alone would miss a change in a callee
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # neither the package nor the home folder is writable
        compiled.enable_caching()
    return cast(F, compiled)


def step(function: F) -> F:
    """A function that only compiled code calls. Without Python wrappers it compiles faster."""
    compiled: F = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    return compiled


def stage(function: F) -> F:
    """A step that only calls other steps. Pasted into its caller, it spares LLVM a pass."""
    compiled: F = numba.njit(inline="always", **_OPTIONS)(function)
    return compiled


for _formula in (
    formulas.contestant_count,
    formulas.parent_count,
    formulas.raw_weight,
    formulas.selection_mass,
    formulas.textbook_c1,
):
    register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(_formula)
