"""A study: everything that a job needs to know, validated before anything starts."""

import dataclasses
from pathlib import Path
from typing import Literal, Self

from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator

from simtune.errors import StudyError
from simtune.presets import is_preset_file, resolve
from simtune.study.landscape_settings import LandscapeSettings
from simtune.study.parameter_table import read_parameter_table
from simtune.study.parameters import Parameter
from simtune.study.pool_settings import PoolSettings
from simtune.study.section import Section, SimulatorSettings, beside_study, did_you_mean
from simtune.study.simulator_settings import AnySimulator
from simtune.study.transfer_settings import TransferSettings
from simtune.study.tuning_settings import TuningSettings
from simtune_optimizer.config import CMAConfig

MAX_PARAMETERS = 1000


class Objective(Section):
    """The `[objective]` table."""

    output: str | None = Field(
        None, description="The output to optimise. May be left out if there is only one."
    )
    goal: Literal["minimize", "maximize"] = Field("minimize", description="Which way is better.")

    @property
    def sign(self) -> float:
        """What to multiply an objective by so that less is better."""
        return 1.0 if self.goal == "minimize" else -1.0


class OptimizerSettings(Section):
    """The `[optimizer]` table. Any other key is a CMA-ES setting, which overrides the preset."""

    model_config = ConfigDict(extra="allow")

    preset: str = Field(
        "auto",
        coerce_numbers_to_str=True,
        description='"auto", "default", "paper/f17-140", a structure or a tuned .json.',
    )
    iterations: int = Field(
        40, ge=1, description="Rounds of up to `seats` simulations. Raise it to extend a run."
    )
    keep_going: bool = Field(
        False, description="Do not stop when a whole iteration fails or returns one value."
    )

    OPERATIONAL = frozenset({"keep_going"})
    GROWABLE = frozenset({"iterations"})

    @field_validator("preset")
    @classmethod
    def _locate(cls, preset: str, info: ValidationInfo) -> str:
        return str(beside_study(Path(preset), info)) if is_preset_file(preset) else preset

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        known = [*type(self).model_fields, *(field.name for field in dataclasses.fields(CMAConfig))]
        unknown = [key for key in self.model_extra or {} if key not in known]
        if unknown:
            faults = (f"unknown key {key!r}; {did_you_mean(key, known)}" for key in unknown)
            raise ValueError(" ".join(faults))
        return self

    def files(self) -> list[Path]:
        return [Path(self.preset)] if is_preset_file(self.preset) else []


class Study(Section):
    """A whole study. Each argument is a table of the study file, as a dict."""

    seed: int = Field(1, ge=0, lt=2**63, description="Fixes every random choice.")
    report: bool = Field(True, description="Write report.html when a job ends.")
    simulator: AnySimulator | None = None
    parameters: dict[str, Parameter] = Field({}, validate_default=True, max_length=MAX_PARAMETERS)
    objective: Objective = Field(default_factory=Objective)
    optimizer: OptimizerSettings = Field(default_factory=OptimizerSettings)
    pool: PoolSettings = Field(default_factory=PoolSettings)
    landscape: LandscapeSettings = Field(default_factory=LandscapeSettings)
    tuning: TuningSettings = Field(default_factory=TuningSettings)
    transfer: TransferSettings = Field(default_factory=TransferSettings)

    @field_validator("parameters", mode="before")
    @classmethod
    def _gather_parameters(cls, given: object, info: ValidationInfo) -> object:
        """Read a table file, and fill in what a built-in model knows of its own parameters."""
        if isinstance(given, str | Path):
            given = read_parameter_table(beside_study(Path(given), info))
        simulator: SimulatorSettings | None = info.data.get("simulator")
        own = simulator.own_parameters() if simulator else {}
        if not isinstance(given, dict):
            return given
        return {
            name: {**own.get(name, {}), **entry} if isinstance(entry, dict) else entry
            for name, entry in (given or own).items()
        }

    @property
    def output(self) -> str | None:
        """The objective's output, if it is known before a simulation."""
        own = self.simulator.own_outputs() if self.simulator else ()
        return self.objective.output or next(iter(own), None)

    @property
    def baseline(self) -> dict[str, float]:
        return {name: parameter.baseline for name, parameter in self.parameters.items()}

    def require_simulator(self) -> SimulatorSettings:
        if self.simulator is None:
            raise StudyError("The study has no [simulator]. `simtune init KIND` writes an example.")
        if not self.parameters:
            raise StudyError("The study has no [parameters], like gain = { lower = 0, upper = 1 }.")
        return self.simulator

    def config(self) -> CMAConfig:
        """The CMA-ES that `[optimizer]` describes, for this many parameters and seats."""
        return resolve(
            self.optimizer.preset,
            dimension=len(self.parameters),
            seats=self.pool.seats,
            iterations=self.optimizer.iterations,
            overrides=self.optimizer.model_extra,
        )
