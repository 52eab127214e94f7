"""The kinds `matlab` and `octave`: a function in an .m file."""

from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from simtune.core.settings import Duration
from simtune.simulators.base import Context, Simulator
from simtune.simulators.matlab.engine import (
    EngineSimulator,
    check_distinct,
    check_targets,
    parse_place,
    sample_values,
)
from simtune.simulators.matlab.fields import Data, MFile, Place
from simtune.simulators.matlab.settings import EngineSettings, requiring_installation
from simtune_bridge.errors import NotInstalled
from simtune_bridge.matlab import engine, installation


class FunctionSettings(EngineSettings):
    """A function `out = f(p)`, from a struct of parameters to a number or a struct of them."""

    function: MFile = Field(description="The function's .m file.")
    arguments: tuple[Data, ...] = Field((), description="Constants to pass after the struct.")
    targets: dict[str, Place] = Field(
        {}, description="The struct field of each parameter whose name is not that field."
    )

    def code(self) -> list[Path]:
        return [self.function]

    def build(self, context: Context) -> Simulator:
        return FunctionSimulator(self, context)

    def dead_parameter_causes(self) -> list[str]:
        return [
            f"{self.function.name} never reads that field of its struct, or spells it differently",
            "a value derived from it is kept in a persistent or global variable",
        ]


class MatlabSettings(FunctionSettings):
    """A function, run by MATLAB."""

    kind: Literal["matlab"] = "matlab"


class OctaveSettings(FunctionSettings):
    """A function, run by GNU Octave."""

    OPERATIONAL: ClassVar[frozenset[str]] = FunctionSettings.OPERATIONAL | {"executable"}

    kind: Literal["octave"] = "octave"
    executable: str = Field("octave-cli", description="A name on PATH, or an absolute path.")
    options: tuple[str, ...] = Field((), description="More launch options, such as --norc.")
    stagger: Duration = Field(0.0, description="The least time between two launches.")

    def program(self) -> engine.Program:
        return engine.octave(self.executable, self.options)

    def preflight(self) -> None:
        with requiring_installation():
            installation.find_octave(self.executable)

    def describe(self) -> list[str]:
        try:
            found = installation.find_octave(self.executable)
        except NotInstalled:
            return ["GNU Octave: not found"]
        return [f"{installation.octave_version(found)} at {found}"]

    @property
    def grace(self) -> float:
        return 5.0

    @property
    def memory_per_worker(self) -> float:
        return 0.3e9


class FunctionSimulator(EngineSimulator[FunctionSettings]):
    """Calls an .m function in MATLAB or Octave, with the parameters in a struct."""

    def start(self) -> None:
        targets = self.settings.targets
        check_targets(targets, self.context)
        self._places = {
            name: parse_place(name, targets.get(name)) for name in self.context.defaults
        }
        check_distinct(self._places)
        super().start()

    def load(self) -> None:
        self.prepare()
        self.set_up(
            "load_function",
            name=self.settings.function.stem,
            extra=self.settings.arguments,
            targets=[
                {"name": name, "steps": steps, "samples": sample_values(name, self.context)}
                for name, steps in self._places.items()
            ],
            output=self.context.output or "",
        )

    def simulate(self, parameters: dict[str, float]) -> object:
        return self.run("call_function", parameters, self.context.timeout)
