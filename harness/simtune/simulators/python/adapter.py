"""A user's Python function."""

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
    """A script runs in its own folder, so its data files and imports are found from anywhere."""

    def __init__(self, settings: PythonSettings, context: Context) -> None:
        self.settings, self.context = settings, context
        self.script = settings.script
        self.folder = self.script.parent if self.script else context.folder or Path.cwd()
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
        originals = (Path(entry).resolve() for entry in sys.path)
        copies = {p: self.context.locate(p) for p in originals if not is_installed(p)}
        return [str(self.folder), *(str(copy) for p, copy in copies.items() if copy != p)]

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
        functions: dict[str, Function] = {k: v for k, v in vars(module).items() if callable(v)}
        if name not in functions:
            hint = did_you_mean(name, functions) if functions else "it defines none"
            shown = self.script.name if self.script else source
            raise StudyError(f"simulator.function: {shown} has no function {name!r}; {hint}")
        return functions[name]


def _run_script(script: Path) -> types.ModuleType:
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
        if any(Path(p).is_relative_to(f) for p in places for f in folders) and not is_ours:
            del sys.modules[name]
