"""A disk cache for compiled code that notices a change in any of its sources."""

import contextlib
import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def cached_kernel(function: F, sources: tuple[Path, ...], **options: Any) -> F:
    """Compile a function on first use, release the GIL in it, and keep its machine code on disk.

    The cache serves until this package or one of the files in `sources` changes. numba itself
    checks only the function's own file, and not the files of what it calls. The function's name
    is part of the cache's file name, so a digest in the name covers those too.
    """
    function.__qualname__ += f"_{_digest(sources)}"
    compiled = numba.njit(function, nogil=True, **options)
    with contextlib.suppress(RuntimeError):  # neither the package nor the home folder is writable
        compiled.enable_caching()
    return cast(F, compiled)


@cache
def _digest(sources: tuple[Path, ...]) -> str:
    """Return a digest of these files and of this package."""
    files = sorted(Path(__file__).parent.glob("*.py")) + sorted(sources)
    contents = b"".join(file.read_bytes() for file in files)
    return hashlib.blake2s(contents, digest_size=6).hexdigest()
