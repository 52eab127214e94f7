"""The `[simulator]` table of a Python function."""

import contextlib
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_serializer, field_validator

from simtune.errors import StudyError
from simtune.simulators.base import Context, Simulator
from simtune.study.model_files import with_neighbours
from simtune.study.section import SimulatorSettings, beside_study

Function = Callable[[dict[str, float]], object]

# A stored study cannot hold a function object, so it holds this in place of a module name.
OBJECT_MARK = "<object>"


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
        source = self.function.rpartition(":")[0] if isinstance(self.function, str) else ""
        return Path(source) if source.endswith(".py") else None

    def build(self, context: Context) -> Simulator:
        from simtune.simulators.python import PythonSimulator

        return PythonSimulator(self)

    def files(self) -> list[Path]:
        return [*with_neighbours([self.script] if self.script else []), *super().files()]

    def preflight(self) -> None:
        if isinstance(self.function, str) and self.function.startswith(OBJECT_MARK):
            raise StudyError(
                "This study was given a function object, which a folder cannot hold. "
                "Resume it by calling simtune.run again with the same Study."
            )


def _source_of(thing: object) -> str:
    """Of a function, an object's class, or a partial with the numbers and texts bound in it."""
    if isinstance(thing, functools.partial):
        parts = [thing.func, *thing.args, *thing.keywords, *thing.keywords.values()]
        return repr(list(map(_source_of, parts)))
    if isinstance(thing, int | float | str):
        return repr(thing)
    defined: Any = thing if hasattr(thing, "__qualname__") else type(thing)
    with contextlib.suppress(OSError, TypeError):  # not every callable has a source
        return inspect.getsource(defined)
    return str(defined.__qualname__)
