"""Finds the user's own modules that a script imports, without running any of them."""

import ast
import contextlib
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from simtune.simulators.python.identity import is_installed


def files_of_module(module: str, first_in: Path | None = None) -> list[Path]:
    """Find a top-level module's file or a package's folders, unless it is installed."""
    with contextlib.suppress(ImportError, ValueError):
        beside = PathFinder.find_spec(module, [str(first_in)]) if first_in else None
        if spec := beside or find_spec(module):
            places = list(spec.submodule_search_locations or [])
            if not places and spec.has_location:
                places = [str(spec.origin)]
            paths = (Path(place).resolve() for place in places if place)
            return [path for path in paths if not is_installed(path)]
    return []


def imported_by(script: Path) -> list[Path]:
    """List the modules and packages that a script imports, and those that these import."""
    found, waiting = [], [script]
    seen = {*sys.stdlib_module_names, "__main__"}
    while waiting:
        for module in sorted(set(_imports_in(waiting.pop())) - seen):
            seen.add(module)
            if not module.startswith("simtune"):
                paths = files_of_module(module, first_in=script.parent)
                found += paths
                waiting += [file for path in paths for file in _python_files(path)]
    return found


def _python_files(path: Path) -> list[Path]:
    return sorted(path.rglob("*.py")) if path.is_dir() else [path]


def _imports_in(file: Path) -> Iterator[str]:
    with contextlib.suppress(OSError, SyntaxError, ValueError):  # the simulator will report it
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]
