"""The two numba decorators that all compiled code in this package uses.

Neither allows fast-math: each operation rounds as written, so a lane's result is the same in the
vector body of a loop as in its scalar remainder. Ask for a fused product with `simd.fma`.
"""

import contextlib
import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code on disk."""
    # numba checks only the function's own file for changes, not the files of what it calls.
    # The name is part of the cache's file name, so a digest there covers them too.
    function.__qualname__ += "_" + _source_digest(function.__module__)
    compiled = njit(function, nogil=True, error_model="numpy")
    with contextlib.suppress(RuntimeError):  # neither the package nor the home folder is writable
        compiled.enable_caching()
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile into every caller, so that a loop which calls the function can still vectorise."""
    return cast(Function, njit(function, forceinline=True, error_model="numpy"))


@cache
def _source_digest(module: str) -> str:
    """A digest of the package's top-level modules and of the subpackage that holds `module`."""
    subpackage = _PACKAGE / module.removeprefix(f"{_PACKAGE.name}.").partition(".")[0]
    sources = sorted([*_PACKAGE.glob("*.py"), *subpackage.rglob("*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
