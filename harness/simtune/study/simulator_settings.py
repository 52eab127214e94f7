"""The kinds of `[simulator]`. To add one, subclass `SimulatorSettings` and join `AnySimulator`."""

import importlib.util
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from simtune.errors import JobError, StudyError
from simtune.files.model_listing import is_environment, name_of
from simtune.simulators.base import Context, Input, Simulator
from simtune.study.braking_settings import BrakingSettings
from simtune.study.matlab_settings import MatlabSettings, OctaveSettings, SimulinkSettings
from simtune.study.python_settings import PythonSettings
from simtune.study.section import Duration, Section, SimulatorSettings, StudyPath, beside_study

SCRIPTS = (".py", ".sh", ".m", ".jl", ".r", ".pl", ".tcl", ".js", ".bat", ".ps1")

Share = Annotated[float, Field(ge=0, le=1)]


class StandInSettings(SimulatorSettings):
    """What the kinds share that may take the place of a real model."""

    replaces: str | None = Field(
        None, description="The kind that it was swapped in for. `--set simulator.kind` sets it."
    )

    OPERATIONAL = SimulatorSettings.OPERATIONAL | {"replaces"}
    IS_BUILT_IN = True


class MockSettings(StandInSettings):
    """A cheap, smooth stand-in that can misbehave on demand."""

    kind: Literal["mock"] = "mock"
    outputs: tuple[str, ...] = Field((), description="Outputs to return beside the objective.")
    delay: Duration = Field(0, description="How long a simulation takes.")
    jitter: Duration = Field(0, description="Up to this much longer, by candidate.")
    noise: float = Field(0, ge=0, description="Standard deviation added to each output.")
    error_rate: Share = Field(0, description="Share of candidates that raise an error.")
    crash_rate: Share = Field(0, description="Share whose first attempt kills its worker.")
    hang_rate: Share = Field(0, description="Share that never return.")

    OPERATIONAL = StandInSettings.OPERATIONAL | {"delay", "jitter"}

    @property
    def stand_in(self) -> str:
        return "the mock"

    def build(self, context: Context) -> Simulator:
        from simtune.simulators.mock import MockSimulator

        return MockSimulator(self, context)

    def scenario_inputs(self, name: str, inputs: Mapping[str, Input]) -> dict[str, Input]:
        return dict(inputs) or {"scenario": name}

    @property
    def takes_seed(self) -> bool:
        return True

    @property
    def is_random(self) -> bool:
        return bool(self.noise or self.noisy or self.seed_input)


class BbobSettings(StandInSettings):
    """A BBOB function from ioh. Given `[parameters]`, it maps each range onto [-5, 5].
    A scenario's inputs may set its `function` and `instance`."""

    kind: Literal["bbob"] = "bbob"
    function: int = Field(1, ge=1, le=24, description="BBOB function number.")
    instance: int = Field(1, ge=0, lt=2**31, description="BBOB instance number.")
    dimension: int = Field(30, ge=2, le=100, description="Number of parameters, x1 and up.")

    @property
    def stand_in(self) -> str:
        return f"BBOB function {self.function}"

    def build(self, context: Context) -> Simulator:
        from simtune.simulators.bbob import BbobSimulator

        return BbobSimulator(self, context)

    def own_parameters(self) -> dict[str, dict[str, float | str]]:
        box: dict[str, float | str] = {"lower": -5.0, "upper": 5.0}
        return {f"x{axis + 1}": box for axis in range(self.dimension)}

    def scenario_inputs(self, name: str, inputs: Mapping[str, Input]) -> dict[str, Input]:
        for key, allowed in (("function", range(1, 25)), ("instance", range(2**31))):
            value = inputs.get(key, 1)
            if not isinstance(value, int) or value not in allowed:
                raise ValueError(f"{value!r} is no BBOB {key}")
        return dict(inputs)


class CommandSettings(SimulatorSettings):
    """Any program that reads parameters from one JSON file and writes outputs to another."""

    kind: Literal["command"] = "command"
    command: tuple[str, ...] = Field(
        min_length=1,
        description="The program and its arguments; no shell. `{input}` and `{output}` become "
        "the two files' paths. A word that names a file beside the study becomes its full path.",
    )

    @field_validator("command")
    @classmethod
    def _find_files(cls, words: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        """Give each word that names a file its full path, so that it counts as the model's."""
        # Links stay as they are: a virtual environment's python is one.
        folder = beside_study(Path(), info)
        return tuple(
            os.path.normpath(folder / word)
            if word.startswith(("./", "../")) or os.path.isfile(folder / word)  # noqa: PTH113
            else word
            for word in words
        )

    def build(self, context: Context) -> Simulator:
        from simtune.simulators.command import CommandSimulator

        return CommandSimulator(self, context)

    def files(self) -> list[Path]:
        named = [Path(word) for word in self.command if Path(word).is_absolute()]
        return [path for path in named if os.path.isfile(path) or str(path) == self.command[0]]  # noqa: PTH113 (never raises)

    def scripts(self) -> list[Path]:
        own = [path for path in self.files() if path not in self.programs()]
        return [p for p in own if p.suffix.lower() in SCRIPTS or str(p) == self.command[0]]

    def programs(self) -> list[Path]:
        return [path for path in self.files() if self._is_installed(path)]

    def _is_installed(self, path: Path) -> bool:
        """Say whether a file needs the installation around it, like Python or a solver."""
        if any(map(is_environment, path.parents)):
            return True
        is_near = not Path(name_of(path, self.home)).is_absolute()
        is_on_path = str(path.parent) in os.get_exec_path() and path.parent != self.home
        is_program = str(path) == self.command[0] or (os.access(path, os.X_OK) and is_on_path)
        return is_program and not path.is_relative_to(self.home) and (is_on_path or not is_near)

    def preflight(self) -> None:
        program = self.command[0]
        if shutil.which(program) is not None:
            return
        if Path(program).is_file():
            raise StudyError(f"simulator.command: {program} is not executable (chmod +x)")
        if not Path(program).is_relative_to(self.home):  # a frozen model may still have it
            raise StudyError(f"simulator.command: {program} was not found")

    @property
    def grace(self) -> float:
        return 10.0


Reduction = Literal["final", "min", "max", "mean", "rms", "integral"]


class FmuOutput(Section):
    """One entry of an FMU's `outputs`."""

    signal: str = Field(description="The FMU's variable.")
    reduce: Reduction = Field("final", description="How its trace becomes one number.")


class FmuSettings(SimulatorSettings):
    """An FMI 2 or 3 model, run by FMPy without a licence."""

    kind: Literal["fmu"] = "fmu"
    model: StudyPath = Field(description="The .fmu file.")
    outputs: dict[str, FmuOutput] = Field(
        {}, description="Named outputs. Default: the final value of each of the FMU's outputs."
    )
    start_time: float | None = Field(None, description="Default: the FMU's own, else 0.")
    stop_time: float | None = Field(
        None, description="The time at which a run ends, not its length. Default: the FMU's own."
    )
    step: float | None = Field(
        None, gt=0, description="Communication step. Default: the FMU's own, else 1/1000 of a run."
    )
    may_stop_early: bool = Field(
        False, description="Accept a run that the FMU itself ends before `stop_time`."
    )

    @field_validator("stop_time")
    @classmethod
    def _follow_the_start(cls, stop: float | None, info: ValidationInfo) -> float | None:
        start = info.data.get("start_time")
        if stop is not None and start is not None and stop <= start:
            raise ValueError(f"must be after start_time ({start:.12g})")
        return stop

    def build(self, context: Context) -> Simulator:
        from simtune.simulators.fmu.adapter import FmuSimulator

        return FmuSimulator(self, context)

    def files(self) -> list[Path]:
        return [self.model]

    def preflight(self) -> None:
        if importlib.util.find_spec("fmpy") is None:
            raise JobError("The fmu simulator needs FMPy: pip install fmpy (simtune's fmu extra).")

    def dead_parameter_causes(self) -> list[str]:
        return ["the exporter computed initial states or derived values before it was applied"]


AnySimulator = Annotated[
    BrakingSettings
    | BbobSettings
    | MockSettings
    | PythonSettings
    | CommandSettings
    | FmuSettings
    | OctaveSettings
    | MatlabSettings
    | SimulinkSettings,
    Field(discriminator="kind"),
]
