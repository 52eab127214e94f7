"""Imports and calls a user's Python function, inside the seat's copy of the model."""

import contextlib
import importlib
import sys
import types
from collections.abc import Iterator
from pathlib import Path

from simtune.core.errors import StudyError
from simtune.core.settings import did_you_mean
from simtune.simulators.base import Context, Simulator
from simtune.simulators.python.identity import is_installed
from simtune.simulators.python.settings import Function, PickledFunction, PythonSettings


class PythonSimulator(Simulator):
    """Calls the function. A script runs in its own folder, where its data and imports lie."""

    def __init__(self, settings: PythonSettings, context: Context) -> None:
        self.settings, self.context = settings, context
        self.script = settings.script
        self.folder = self.script.parent if self.script else (context.folder or Path.cwd())
        self.import_path: list[str] = []
        self.undo = contextlib.ExitStack()

    def start(self) -> None:
        function = self.settings.function
        if isinstance(function, str | PickledFunction):
            self.import_path = self._copies_on_the_import_path()
            self.undo.callback(_forget_modules, self.import_path, set(sys.modules))
        with self._in_the_copy():
            if isinstance(function, str):
                function = self._import(function)
            self.function = function.load() if isinstance(function, PickledFunction) else function

    def simulate(self, parameters: dict[str, float]) -> object:
        with self._in_the_copy():
            return self.function(parameters)

    def close(self) -> None:
        self.undo.close()

    def _copies_on_the_import_path(self) -> list[str]:
        """List the model's folder, and the copy of each folder on `sys.path` that has one."""
        originals = (Path(entry).resolve() for entry in sys.path)
        copies = {path: self.context.locate(path) for path in originals if not is_installed(path)}
        return [str(self.folder), *(str(copy) for path, copy in copies.items() if copy != path)]

    @contextlib.contextmanager
    def _in_the_copy(self) -> Iterator[None]:
        """Let the model's code find the frozen files and modules, and keep what it adds to that."""
        outside = list(sys.path)
        sys.path[:0] = self.import_path
        try:
            with contextlib.chdir(self.folder):
                yield
        finally:
            added = [each for each in sys.path if each not in (*outside, *self.import_path)]
            self.import_path[:0] = added
            sys.path[:] = outside

    def _import(self, reference: str) -> Function:
        source, _, name = reference.rpartition(":")
        module = _run_script(self.script) if self.script else importlib.import_module(source)
        functions: dict[str, Function] = {
            key: member for key, member in vars(module).items() if callable(member)
        }
        if name not in functions:
            hint = did_you_mean(name, functions) if functions else "it defines none"
            shown = self.script.name if self.script else source
            raise StudyError(f"simulator.function: {shown} has no function {name!r}; {hint}")
        return functions[name]


def _run_script(script: Path) -> types.ModuleType:
    """Execute a script as a new module, and return that."""
    module = types.ModuleType(f"simtune_script_{script.stem}")
    module.__file__ = str(script)
    sys.modules[module.__name__] = module
    exec(compile(script.read_bytes(), script, "exec"), vars(module))
    return module


def _forget_modules(folders: list[str], keep: set[str]) -> None:
    """Drop the model's modules, so that the next inline job imports its own."""
    for name in set(sys.modules) - keep:
        members = vars(sys.modules[name]) if sys.modules[name] else {}
        places = [members.get("__file__") or "", *getattr(members.get("__path__"), "_path", ())]
        is_ours = name.startswith("simtune_") and not name.startswith("simtune_script_")
        is_inside = any(
            Path(place).is_relative_to(folder) for place in places for folder in folders
        )
        if is_inside and not is_ours:
            del sys.modules[name]
