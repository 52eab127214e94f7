"""A user's Python function."""

import contextlib
import importlib
import sys
import types
from pathlib import Path

from simtune.errors import StudyError
from simtune.simulators.base import Simulator
from simtune.study.python_settings import Function, PythonSettings
from simtune.study.section import did_you_mean


class PythonSimulator(Simulator):
    """A script runs in its own folder, so its data files and imports are found from anywhere."""

    def __init__(self, settings: PythonSettings) -> None:
        self.settings = settings
        self.script = settings.script
        self.folder = self.script.parent if self.script else Path.cwd()
        self.undo = contextlib.ExitStack()

    def start(self) -> None:
        function = self.settings.function
        self.function = self._import(function) if isinstance(function, str) else function

    def simulate(self, parameters: dict[str, float]) -> object:
        with contextlib.chdir(self.folder):
            return self.function(parameters)

    def close(self) -> None:
        self.undo.close()

    def _import(self, reference: str) -> Function:
        source, _, name = reference.rpartition(":")
        sys.path.insert(0, str(self.folder))
        self.undo.callback(sys.path.remove, str(self.folder))
        module = self._run_script(self.script) if self.script else importlib.import_module(source)
        functions: dict[str, Function] = {k: v for k, v in vars(module).items() if callable(v)}
        if name not in functions:
            hint = did_you_mean(name, functions) if functions else "it defines none"
            raise StudyError(f"simulator.function: {source} has no function {name!r}; {hint}")
        return functions[name]

    def _run_script(self, script: Path) -> types.ModuleType:
        """Run it afresh, past every cache: an inline study must see the file as it is now."""
        self.undo.callback(_forget_modules, self.settings.files(), set(sys.modules))
        module = types.ModuleType(f"simtune_script_{script.stem}")
        module.__file__ = str(script)
        sys.modules[module.__name__] = module
        with contextlib.chdir(self.folder):
            exec(compile(script.read_bytes(), script, "exec"), vars(module))
        return module


def _forget_modules(files: list[Path], keep: set[str]) -> None:
    for name in set(sys.modules) - keep:
        if Path(getattr(sys.modules[name], "__file__", None) or "") in files:
            del sys.modules[name]
