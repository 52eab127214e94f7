"""The numba decorators of the models.

Neither allows fast-math: each operation rounds as written, so a lane's result is the same in the
vector body of a loop as in its scalar remainder. Ask for a fused product with `simd.fma`.
"""

from pathlib import Path

import numba

from simtune_numba.caching import F, cached_kernel

_PACKAGE = Path(__file__).parent


def kernel(function: F) -> F:
    """Compile a function that Python calls, and cache it on disk.

    It may call into its own subpackage and into the top-level modules, such as `vector_math`.
    """
    subpackage = function.__module__.removeprefix(f"{_PACKAGE.name}.").partition(".")[0]
    sources = (*_PACKAGE.glob("*.py"), *(_PACKAGE / subpackage).rglob("*.py"))
    return cached_kernel(function, sources, error_model="numpy")


def inline(function: F) -> F:
    """Compile a function into its callers, so that a loop which calls it can still vectorise."""
    compiled: F = numba.njit(function, forceinline=True, error_model="numpy")
    return compiled
