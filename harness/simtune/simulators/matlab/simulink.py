"""The kind `simulink`: any Simulink model, which is loaded once and never written to."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from filelock import FileLock
from pydantic import Field, model_validator

from simtune.core.errors import StudyError
from simtune.core.settings import Section, StudyPath
from simtune.simulators.base import Context, Input, Simulator
from simtune.simulators.matlab.engine import (
    EngineSimulator,
    check_distinct,
    check_targets,
    parse_place,
    sample_values,
)
from simtune.simulators.matlab.fields import Identifier, MFile, Place, ending_in
from simtune.simulators.matlab.settings import EngineSettings
from simtune_bridge.matlab.names import Step

# Time for Simulink to act on its own limit, before the call is cancelled.
STOPPING_SECONDS = 5.0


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
    model: Annotated[StudyPath, ending_in(".slx", ".mdl")] = Field(description="The model's file.")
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
        files = [self.builder or self.model]
        if self.postprocess:
            files.append(self.postprocess)
        return files

    def build(self, context: Context) -> Simulator:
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


class SimulinkSimulator(EngineSimulator[SimulinkSettings]):
    """Loads the model in MATLAB, and simulates it with each candidate's values."""

    def start(self) -> None:
        self._targets = self._read_targets()
        super().start()

    def load(self) -> None:
        settings = self.settings
        cache = str(self.engine.folder / "cache")
        self.set_up("start_simulink", cache=cache)
        self.prepare()
        if settings.init:  # opening a project, for one, points every engine at the same cache
            self.set_up("start_simulink", cache=cache)
        self.set_up(
            "load_model",
            model=settings.model.stem,
            file=str(self._build_once(settings.builder) if settings.builder else settings.model),
            targets=self._targets,
            outputs=self._outputs(),
            output=self.context.output or "",
            postprocess=settings.postprocess.stem if settings.postprocess else "",
            settings=self._model_parameters(),
            ends_at=settings.ends_at,
            fast_restart=settings.fast_restart,
            time_limit=self.context.timeout or math.inf,
        )

    def simulate(self, parameters: dict[str, float]) -> object:
        timeout = self.context.timeout
        if timeout:
            timeout += min(STOPPING_SECONDS, timeout / 2)
        return self.run("run_model", parameters, timeout)

    def _build_once(self, builder: Path) -> Path:
        """Build the model unless another seat has, and return its file, which appears whole."""
        model = self.settings.model
        shared = self.context.scratch / "built" / model.name
        shared.parent.mkdir(exist_ok=True)
        with FileLock(shared.parent.with_suffix(".lock")):
            if not shared.exists():
                draft = self.engine.folder / model.name
                self.set_up("build_model", builder=builder.stem, model=model.stem, file=str(draft))
                if not draft.exists():
                    raise StudyError(f"{builder.name} must save the model to the file it is given")
                draft.replace(shared)
        return shared

    def _read_targets(self) -> list[dict[str, object]]:
        """Check where each parameter goes, and describe that for the .m code."""
        check_targets(self.settings.targets, self.context)
        targets: list[dict[str, object]] = []
        places: dict[str, list[Step]] = {}
        for name in self.context.defaults:
            target = self.settings.targets.get(name, Target())
            if target.block and target.parameter:
                places[name] = [f"{target.block}/", target.parameter]
                targets.append({"name": name, "block": target.block, "parameter": target.parameter})
            else:
                steps, workspace = parse_place(name, target.variable), target.workspace or ""
                places[name] = [workspace, *steps]
                numbers = sample_values(name, self.context)
                targets.append(
                    {"name": name, "steps": steps, "workspace": workspace, "samples": numbers}
                )
        check_distinct(places)
        return targets

    def _outputs(self) -> list[dict[str, object]]:
        outputs, objective = self.settings.outputs, self.context.output
        if outputs and objective and not self.settings.postprocess:
            outputs = {objective: Output(), **outputs}
        return [
            {
                "name": name,
                "signal": output.signal or name,
                "reduce": output.reduce,
                "element": output.element or 0,
                "starts_late": output.starts_late,
            }
            for name, output in outputs.items()
        ]

    def _model_parameters(self) -> dict[str, str]:
        settings = self.settings
        parameters = dict(settings.model_parameters)
        if settings.stop_time is not None:
            parameters["StopTime"] = repr(settings.stop_time)
        if settings.mode is not None:
            parameters["SimulationMode"] = settings.mode
        return parameters
