"""The numba decorators of the CMA-ES.

Fast-math stays off, so a run rounds the same way wherever its code was inlined. Reference counting
is off too: compiled code allocates nothing and only borrows the arrays of `state.allocate`.
"""

from pathlib import Path

import numba
from numba.extending import register_jitable

from simtune_numba.caching import F, cached_kernel
from simtune_optimizer import config, formulas

_OPTIONS = {"error_model": "numpy", "_nrt": False}
_SOURCES = (Path(config.__file__), Path(formulas.__file__), *Path(__file__).parent.glob("*.py"))


def kernel(function: F) -> F:
    """Compile a function that Python calls, and cache it on disk."""
    return cached_kernel(function, _SOURCES, no_cfunc_wrapper=True, **_OPTIONS)


def subroutine(function: F) -> F:
    """Compile a function that only compiled code calls. Without wrappers it compiles faster."""
    compiled: F = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    return compiled


def inline(function: F) -> F:
    """Compile a function into its callers. For one that only calls others, this saves time."""
    compiled: F = numba.njit(inline="always", **_OPTIONS)(function)
    return compiled


for _formula in (
    formulas.divide_up,
    formulas.rank_count,
    formulas.parent_count,
    formulas.raw_weight,
    formulas.selection_mass,
    formulas.textbook_c1,
):
    register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(_formula)
