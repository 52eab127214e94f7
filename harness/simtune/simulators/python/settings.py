"""The `[simulator]` table of a Python function."""

import contextlib
import functools
import hashlib
import inspect
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_serializer, field_validator

from simtune.core.errors import StudyError
from simtune.core.settings import beside_study
from simtune.simulators.base import Context, Simulator, SimulatorSettings
from simtune.simulators.python.identity import identity_of, users_file
from simtune.simulators.python.imports import files_of_module

Function = Callable[[dict[str, float]], object]

# A stored study cannot hold a function object, so it holds this in place of a module name.
OBJECT_MARK = "<object>"


class PickledFunction:
    """A function on its way to a worker, which must import its modules from the frozen model."""

    def __init__(self, function: Function) -> None:
        import cloudpickle

        try:
            self.pickled: bytes = cloudpickle.dumps(function)
        except Exception as error:
            message = f'The simulator cannot be sent to a worker ({error}). Try backend = "inline".'
            raise StudyError(message) from error

    def load(self) -> Function:
        function: Function = pickle.loads(self.pickled)
        return function


class PythonSettings(SimulatorSettings):
    """`simulate(parameters: dict)` returns a number or a dict of outputs."""

    kind: Literal["python"] = "python"
    function: str | Function = Field(
        description='"file.py:name" or "package.module:name"; from Python, the function itself.'
    )

    @field_validator("function", mode="plain")
    @classmethod
    def _locate(cls, function: object, info: ValidationInfo) -> object:
        if callable(function):
            return function
        source, _, name = str(function).rpartition(":")
        if not (source and name.isidentifier()):
            raise ValueError('write the file and the function, like "sim.py:simulate"')
        return f"{beside_study(Path(source), info)}:{name}" if source.endswith(".py") else function

    @field_serializer("function")
    def _name_function(self, function: str | Function) -> str:
        """Name an object by its source, so that a resume notices an edit."""
        if isinstance(function, str):
            return function
        digest = hashlib.sha256(_source_of(function).encode()).hexdigest()
        return f"{OBJECT_MARK}:source_{digest[:12]}"

    @property
    def script(self) -> Path | None:
        """The .py file that `function` names, if it names one."""
        source = self.function.rpartition(":")[0] if isinstance(self.function, str) else ""
        return Path(source) if source.endswith(".py") else None

    def build(self, context: Context) -> Simulator:
        from simtune.simulators.python.adapter import PythonSimulator

        return PythonSimulator(self, context)

    def files(self) -> list[Path]:
        if self.script or not isinstance(self.function, str):
            return self.scripts()
        return files_of_module(self.function.partition(":")[0].partition(".")[0])

    def scripts(self) -> list[Path]:
        return [self.script] if self.script else []

    def programs(self) -> list[Path]:
        """List a function object's module if no copy has it, since each worker imports it anew."""
        inner = getattr(self.function, "func", self.function)  # of a partial
        module = None if isinstance(inner, str) else getattr(inner, "__module__", None)
        file = None if module == "__main__" else users_file(module)
        return [file] if file and not (self.folder and file.is_relative_to(self.folder)) else []

    def model_values(self) -> dict[str, str]:
        return {} if isinstance(self.function, str) else identity_of(self.function)

    def for_another_process(self) -> Self:
        if isinstance(self.function, str):
            return self
        return self.model_copy(update={"function": PickledFunction(self.function)})

    def relocated(self, locate: Callable[[Path], Path]) -> Self:
        moved = super().relocated(locate)
        if self.script is None:
            return moved
        name = str(self.function).rpartition(":")[2]
        return moved.model_copy(update={"function": f"{locate(self.script)}:{name}"})

    def preflight(self) -> None:
        if isinstance(self.function, str) and self.function.startswith(OBJECT_MARK):
            raise StudyError(
                "This study was given a function object, which a folder cannot hold. "
                "Resume it by calling simtune.run again with the same Study."
            )


def _source_of(thing: object) -> str:
    """Return the source of a function, of an object's class, or of a partial and its values."""
    if isinstance(thing, functools.partial):
        parts = [thing.func, *thing.args, *thing.keywords, *thing.keywords.values()]
        return repr(list(map(_source_of, parts)))
    if isinstance(thing, int | float | str):
        return repr(thing)
    defined: Any = thing if hasattr(thing, "__qualname__") else type(thing)
    with contextlib.suppress(OSError, TypeError):  # not every callable has a source
        return inspect.getsource(defined)
    return str(defined.__qualname__)
