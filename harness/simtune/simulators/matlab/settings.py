"""The settings that the kinds `matlab`, `octave` and `simulink` share."""

import sys
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field

from simtune.core.errors import JobError
from simtune.core.settings import Duration, StudyPath, as_list
from simtune.simulators.base import SimulatorSettings
from simtune.simulators.matlab.fields import Data, Identifier, InitFile
from simtune_bridge.errors import NotInstalled
from simtune_bridge.matlab import engine, installation

MOCK_HINT = "To try the study without it, add: --set simulator.kind=mock"

MATLAB_OPTIONS = ("-nodesktop", "-nosplash", "-singleCompThread") + (
    ("-nodisplay",) if sys.platform == "linux" else ()
)


@contextmanager
def requiring_installation() -> Iterator[None]:
    """Turn a missing MATLAB or Octave into a `JobError` that also points to the mock."""
    try:
        yield
    except NotInstalled as error:
        raise JobError(f"{error}\n{MOCK_HINT}") from None


class EngineSettings(SimulatorSettings):
    """What the three kinds share."""

    OPERATIONAL: ClassVar[frozenset[str]] = SimulatorSettings.OPERATIONAL | {
        "options",
        "start_timeout",
        "stagger",
        "recycle_after",
        "memory_limit_gb",
    }

    path: Annotated[tuple[StudyPath, ...], BeforeValidator(as_list)] = Field(
        (), description="Folders to add to the path, besides those of the files named here."
    )
    variables: dict[Identifier, Data] = Field(
        {}, description="Values for the base workspace. Init files see them, and cannot undo them."
    )
    init: Annotated[tuple[InitFile, ...], BeforeValidator(as_list)] = Field(
        (), description="Scripts to run and .mat files to load, once in each engine."
    )
    options: tuple[str, ...] = Field(MATLAB_OPTIONS, description="The engine's launch options.")
    start_timeout: Duration = Field(
        600.0, gt=0, description="Limit for each step of a start: launch, init, build and load."
    )
    stagger: Duration = Field(2.0, description="The least time between two launches.")
    recycle_after: int = Field(1000, ge=1, description="Simulations before an engine is replaced.")
    memory_limit_gb: float | None = Field(
        None,
        gt=0,
        description="Replace an engine above this size. "
        "Default: twice its size after its first simulation, plus 0.5.",
    )

    @abstractmethod
    def code(self) -> list[Path]:
        """List the files that this kind calls or loads. Their folders go on the path."""

    def files(self) -> list[Path]:
        return [*self.code(), *self.init, *self.path]

    def scripts(self) -> list[Path]:
        return [*self.code(), *(file for file in self.init if file.suffix == ".m")]

    def program(self) -> engine.Program:
        """Describe how to start the engine."""
        return engine.matlab(self.options)

    def preflight(self) -> None:
        with requiring_installation():
            installation.check_engine()

    def describe(self) -> list[str]:
        matlab = installation.find_matlab()
        if matlab is None:
            return ["MATLAB: not found"]
        return [f"MATLAB {matlab.release} in {matlab.root}", f"It needs {matlab.requirement}"]

    @property
    def grace(self) -> float:
        return 20.0  # Simulink's own stop, then a cancel, then a quit

    @property
    def memory_per_worker(self) -> float:
        return 1.5e9
