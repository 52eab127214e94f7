"""A study: everything that a job needs to know, validated before anything starts."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from simtune.core.errors import StudyError, list_faults
from simtune.core.records import Case
from simtune.core.settings import Fault, Section, StudyPath, beside_study, did_you_mean, refuse
from simtune.simulators.base import SimulatorSettings
from simtune.simulators.kinds import AnySimulator
from simtune.study.constraints import Constraint, constraint_faults
from simtune.study.landscape_settings import LandscapeSettings
from simtune.study.parameter_table import read_parameter_table
from simtune.study.parameters import Parameter
from simtune.study.pool_settings import PoolSettings
from simtune.study.presets import is_preset_file, resolve
from simtune.study.scenarios import MAX_SEEDS, Scenario, scenario_faults
from simtune.study.schedule import Schedule, share_out, share_out_under_limits
from simtune.study.stop_settings import StopSettings, ValidationSettings
from simtune.study.transfer_settings import TransferSettings
from simtune.study.tuning_settings import TuningSettings
from simtune_optimizer.config import CMAConfig

MOST_MODELLED_PARAMETERS = 200
MAX_PARAMETERS = 1000
MAX_SCENARIOS = 1000
# The parts of a study that say what an evaluation is.
PROBLEM = ("simulator", "parameters", "objective", "scenarios", "constraints")


class Objective(Section):
    """The `[objective]` table."""

    output: str | None = Field(
        None, description="The output to optimise. May be left out if there is only one."
    )
    goal: Literal["minimize", "maximize"] = Field("minimize", description="Which way is better.")
    combine: Literal["mean", "worst"] = Field(
        "mean", description="How the scenarios make one objective. The mean is weighted."
    )
    replicates: int = Field(
        1, ge=1, le=MAX_SEEDS, description="Simulations to average in each scenario, on seeds 1 up."
    )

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
    algorithm: str | None = Field(
        None, description='"auto", or "cma-es" for CMA-ES alone. Default: what the preset implies.'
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
        """List the preset's file, if it is one."""
        return [Path(self.preset)] if is_preset_file(self.preset) else []


class Study(Section):
    """A whole study. Each argument is a table of the study file, as a dict."""

    seed: int = Field(1, ge=0, lt=2**63, description="Fixes every random choice.")
    report: bool = Field(True, description="Write report.html when a job ends.")
    warm_start: StudyPath | None = Field(
        None, description="A results folder or a table of old results, to start from their best."
    )
    simulator: AnySimulator | None = None
    parameters: dict[str, Parameter] = Field({}, validate_default=True, max_length=MAX_PARAMETERS)
    objective: Objective = Field(default_factory=Objective)
    scenarios: dict[str, Scenario] = Field({}, max_length=MAX_SCENARIOS)
    constraints: dict[str, Constraint] = Field({})
    optimizer: OptimizerSettings = Field(default_factory=OptimizerSettings)
    stop: StopSettings = Field(default_factory=StopSettings)
    validation: ValidationSettings = Field(default_factory=ValidationSettings)
    pool: PoolSettings = Field(default_factory=PoolSettings)
    landscape: LandscapeSettings = Field(default_factory=LandscapeSettings)
    tuning: TuningSettings = Field(default_factory=TuningSettings)
    transfer: TransferSettings = Field(default_factory=TransferSettings)

    if not TYPE_CHECKING:  # a type checker should see the fields as the arguments

        def __init__(self, /, **tables: object) -> None:
            from simtune.study.faults import explain  # which imports this module

            try:
                super().__init__(**tables)
            except ValidationError as error:
                raise StudyError(list_faults(explain(error, "Study", "", set(), {}))) from None

        # Otherwise pydantic sends `model_validate` through here too, and drops its context.
        __init__.__pydantic_base_init__ = True

    @field_validator("warm_start", mode="before")
    @classmethod
    def _allow_none(cls, given: object) -> object:
        """Take "" for no warm start. TOML has no None, and an empty path is the study's folder."""
        return None if given == "" else given

    @field_validator("simulator")
    @classmethod
    def _find_the_model(
        cls, simulator: SimulatorSettings | None, info: ValidationInfo
    ) -> SimulatorSettings | None:
        has_study_file = (info.context or {}).get("has_study_file", False)
        folder = beside_study(Path(), info)
        if simulator is None:
            return None
        return simulator.in_folder(folder, has_study_file=has_study_file)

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

    @field_validator("parameters")
    @classmethod
    def _refuse_seed_as_parameter(
        cls, parameters: dict[str, Parameter], info: ValidationInfo
    ) -> dict[str, Parameter]:
        simulator: SimulatorSettings | None = info.data.get("simulator")
        if simulator and simulator.seed_input and simulator.seed_input in parameters:
            refuse([((simulator.seed_input,), "simulator.seed_input has this name already")])
        return parameters

    @field_validator("scenarios")
    @classmethod
    def _complete_scenarios(
        cls, given: dict[str, Scenario], info: ValidationInfo
    ) -> dict[str, Scenario]:
        simulator: SimulatorSettings | None = info.data.get("simulator")
        if simulator is None:
            return given
        scenarios: dict[str, Scenario] = {}
        faults: list[Fault] = []
        for name, scenario in given.items():
            try:
                inputs = simulator.scenario_inputs(name, scenario.inputs)
                scenarios[name] = scenario.model_copy(update={"inputs": inputs})
            except ValueError as error:
                faults.append(((name,), str(error)))
        refuse(faults or scenario_faults(scenarios, simulator, info.data.get("parameters", {})))
        return scenarios

    @field_validator("constraints")
    @classmethod
    def _check_constraints(
        cls, constraints: dict[str, Constraint], info: ValidationInfo
    ) -> dict[str, Constraint]:
        known = info.data  # a table that has faults of its own is not in it
        if {"simulator", "parameters", "scenarios"} <= set(known):
            outputs = known["simulator"].own_outputs() if known["simulator"] else ()
            refuse(
                ((name, *keys), cause)
                for name, constraint in constraints.items()
                for keys, cause in constraint_faults(
                    constraint, known["parameters"], known["scenarios"], outputs
                )
            )
        return constraints

    @property
    def output(self) -> str | None:
        """The objective's output, if it is known before a simulation."""
        own = self.simulator.own_outputs() if self.simulator else ()
        return self.objective.output or next(iter(own), None)

    @property
    def stand_in(self) -> str | None:
        """What gives the results, if that is the mock or a surrogate."""
        return self.simulator.stand_in if self.simulator else None

    @property
    def baseline(self) -> dict[str, float]:
        """Each parameter's default, by name."""
        return {name: parameter.baseline for name, parameter in self.parameters.items()}

    @property
    def free(self) -> dict[str, Parameter]:
        """The parameters that are searched."""
        return {
            name: parameter for name, parameter in self.parameters.items() if not parameter.frozen
        }

    @property
    def output_constraints(self) -> dict[str, Constraint]:
        """The constraints that limit an output, and not a sum of parameters."""
        return {name: each for name, each in self.constraints.items() if not each.parameters}

    @property
    def is_random(self) -> bool:
        """Whether a result is partly luck. To ask for more than one seed is to say so."""
        return bool(
            (self.simulator and self.simulator.is_random)
            or self.objective.replicates > 1
            or self.validation.iterations
            or any(scenario.seeds for scenario in self.scenarios.values())
        )

    @property
    def is_repeatable(self) -> bool:
        """Whether a second evaluation of a point would only repeat the first."""
        simulator = self.require_simulator()
        return not simulator.noisy and (simulator.takes_seed or not self.is_random)

    def cases(self, seed: int | None = None) -> list[Case]:
        """List the simulations of one candidate; or, given a seed, each scenario on that one."""
        if seed is not None:
            return [Case(name, seed) for name in self.scenarios or [None]]
        usual = range(1, self.objective.replicates + 1) if self.is_random else [None]
        if not self.scenarios:
            return [Case(None, each) for each in usual]
        return [
            Case(name, each)
            for name, scenario in self.scenarios.items()
            for each in scenario.seeds or usual
        ]

    def schedule(self, iterations: int | None = None) -> Schedule:
        """Work out what `optimizer.iterations`, or another budget, is spent on."""
        has_noisy_limits = self.is_random and self.output_constraints
        needs_margins = has_noisy_limits and self.validation.iterations != 0
        divide = share_out_under_limits if needs_margins else share_out
        return divide(
            iterations or self.optimizer.iterations,
            self.pool.seats,
            len(self.cases()),
            len(self.scenarios) or 1,
            self.validation.iterations if self.is_random else 0,
        )

    def require_simulator(self) -> SimulatorSettings:
        """Return the simulator's settings. Raises if the study lacks them or has no parameters."""
        if self.simulator is None:
            raise StudyError("The study has no [simulator]. `simtune init KIND` writes an example.")
        if not self.parameters:
            raise StudyError("The study has no [parameters], like gain = { lower = 0, upper = 1 }.")
        return self.simulator

    def algorithm(self, preset: str | None = None) -> str:
        """Name the optimiser of `[optimizer]`, or that of another preset on the same problem.

        Whoever sets more of the CMA-ES than its first step size wants that CMA-ES, and gets it.
        """
        settings = self.optimizer
        is_adjusted = preset is None and bool(set(settings.model_extra or {}) - {"sigma0"})
        is_auto = (preset or settings.preset) == "auto" and not is_adjusted
        can_model = len(self.free) <= MOST_MODELLED_PARAMETERS
        return settings.algorithm or ("auto" if is_auto and can_model else "cma-es")

    def config(self) -> CMAConfig:
        """Return the CMA-ES that `[optimizer]` describes, for this many parameters and seats."""
        if not self.free:
            raise StudyError("every parameter is frozen, so there is nothing to search")
        schedule = self.schedule()
        return resolve(
            self.optimizer.preset,
            dimension=len(self.free),
            seats=schedule.batch_size,
            iterations=schedule.batches,
            has_start=True,
            overrides=self.optimizer.model_extra,
        )
