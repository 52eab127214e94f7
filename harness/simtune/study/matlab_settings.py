"""The `[simulator]` tables of the kinds that run .m code: `octave`, `matlab` and `simulink`."""

import sys
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from simtune.errors import JobError
from simtune.simulators.base import Context, Input, Simulator
from simtune.study.section import Duration, Section, SimulatorSettings, StudyPath, as_list
from simtune_bridge import installation, names
from simtune_bridge.errors import NotInstalled

if TYPE_CHECKING:
    from simtune_bridge.engine import Program

MOCK_HINT = "To try the study without it, add: --set simulator.kind=mock"

MATLAB_OPTIONS = ("-nodesktop", "-nosplash", "-singleCompThread") + (
    ("-nodisplay",) if sys.platform == "linux" else ()
)


def _ending_in(*suffixes: str) -> AfterValidator:
    def check(path: Path) -> Path:
        if path.suffix not in suffixes:
            raise ValueError(f"{path.name!r} must end in {' or '.join(suffixes)}")
        if path.suffix != ".mat":
            _identifier(path.stem)
        return path

    return AfterValidator(check)


def _identifier(text: str) -> str:
    if not names.is_identifier(text):
        raise ValueError(f"{text!r} is not a MATLAB name: a letter, then letters, digits or _")
    return text


def _place(text: str) -> str:
    names.parse(text)
    return text


def _sendable(value: JsonValue) -> JsonValue:
    if value is None:
        raise ValueError("MATLAB has no value for None")
    if isinstance(value, dict):
        return {_identifier(key): _sendable(item) for key, item in value.items()}
    return [_sendable(item) for item in value] if isinstance(value, list) else value


Identifier = Annotated[str, AfterValidator(_identifier)]
Place = Annotated[str, AfterValidator(_place)]
Data = Annotated[JsonValue, AfterValidator(_sendable)]
MFile = Annotated[StudyPath, _ending_in(".m")]
InitFile = Annotated[StudyPath, _ending_in(".m", ".mat")]


@contextmanager
def _installed() -> Iterator[None]:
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
        """The files that this kind calls or loads. Their folders go on the path."""

    def files(self) -> list[Path]:
        return [*self.code(), *self.init, *self.path]

    def scripts(self) -> list[Path]:
        return [*self.code(), *(file for file in self.init if file.suffix == ".m")]

    def program(self) -> "Program":
        from simtune_bridge import engine

        return engine.matlab(self.options)

    def preflight(self) -> None:
        with _installed():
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
        from simtune.simulators.matlab import FunctionSimulator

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

    def program(self) -> "Program":
        from simtune_bridge import engine

        return engine.octave(self.executable, self.options)

    def preflight(self) -> None:
        with _installed():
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


class Target(Section):
    """Where a parameter goes in a Simulink model: a variable, or a field of a block's dialog."""

    variable: Place | None = Field(None, description="Default: the parameter's own name.")
    workspace: Identifier | None = Field(
        None,
        description='The model whose workspace holds it, or "base" (dictionaries too). '
        "Default: wherever the model takes it from.",
    )
    block: str | None = Field(None, min_length=1, description='Such as "car/Controller/Gain".')
    parameter: Identifier | None = Field(None, description='The field of its dialog: "Gain".')

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        return {"variable": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.block is None) != (self.parameter is None):
            raise ValueError("block and parameter go together")
        if self.block and (self.variable or self.workspace):
            raise ValueError("give either a block and its parameter, or a variable")
        return self


class Output(Section):
    """One number, made from one logged signal."""

    signal: str | None = Field(None, min_length=1, description="Default: the output's own name.")
    reduce: Literal["final", "min", "max", "mean", "rms", "integral"] = Field(
        "final", description="How the signal becomes a number. Averages are weighted by time."
    )
    element: int | None = Field(None, ge=1, description="Which element of a vector, from 1.")
    starts_late: bool = Field(
        False, description="Accept a signal that begins after the run, as in an enabled subsystem."
    )


class SimulinkSettings(EngineSettings):
    """A Simulink model."""

    kind: Literal["simulink"] = "simulink"
    model: Annotated[StudyPath, _ending_in(".slx", ".mdl")] = Field(description="The model's file.")
    builder: MFile | None = Field(
        None,
        description="A function f(file) that builds the model and saves it there. It runs once in "
        "each job, after the init files; `model` then only gives the name.",
    )
    targets: dict[str, Target] = Field(
        {}, description="Where each parameter goes that is not simply the variable of its name."
    )
    outputs: dict[str, Output] = Field(
        {}, description="Default: the final value of each scalar signal that is logged."
    )
    postprocess: MFile | None = Field(
        None, description="A function from the SimulationOutput to a number or a struct of them."
    )
    ends_at: Literal["stop_time", "stop_block", "either"] = Field(
        "stop_time", description="How a good run ends. Any other end is a failure."
    )
    stop_time: float | None = Field(None, description="Simulated seconds. Default: as saved.")
    mode: Literal["normal", "accelerator", "rapid-accelerator"] | None = Field(
        None, description="The simulation mode. Default: as saved."
    )
    fast_restart: bool = Field(False, description="Compile once. Freezes what is not tunable.")
    model_parameters: dict[Identifier, str] = Field(
        {}, description='More settings of the model, as text: RelTol = "1e-6".'
    )

    def code(self) -> list[Path]:
        return [self.builder or self.model, *filter(None, [self.postprocess])]

    def build(self, context: Context) -> Simulator:
        from simtune.simulators.simulink import SimulinkSimulator

        return SimulinkSimulator(self, context)

    def scenario_inputs(self, name: str, inputs: Mapping[str, Input]) -> dict[str, Input]:
        for key, value in inputs.items():
            if isinstance(value, str):
                raise ValueError(f"a Simulink model takes only numbers, and {key} is {value!r}")
        return {key: float(value) for key, value in inputs.items()}

    def dead_parameter_causes(self) -> list[str]:
        frozen = "fast restart has frozen it, as it is not tunable: try fast_restart = false"
        return [
            *([frozen] if self.fast_restart else []),
            "a callback such as InitFcn sets the variable again before each simulation",
            "the blocks use a value that an init script derived from it, once",
            "it is a field or element that no block reads, or its blocks are never active",
            "a mask, or the code of a MATLAB Function block, has its own variable of that name",
        ]

    @property
    def memory_per_worker(self) -> float:
        return 2.5e9
