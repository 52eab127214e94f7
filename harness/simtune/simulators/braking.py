"""Our own two-track braking model, in Python or as its twin in Octave or Simulink."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from simtune.core.errors import StudyError
from simtune.core.failures import SimulationFailed
from simtune.core.settings import Duration, did_you_mean
from simtune.files.frozen_model import digest_of
from simtune.simulators.base import Context, Input, Simulator, SimulatorSettings, Values
from simtune.simulators.matlab.engine import EngineSimulator
from simtune.simulators.matlab.function import OctaveSettings
from simtune.simulators.matlab.settings import EngineSettings
from simtune.simulators.matlab.simulink import SimulinkSettings
from simtune_models.braking import twin
from simtune_models.braking.data import DATA_FILE, OUTPUTS, PARAMETERS, SCENARIOS

REVISION = 1  # raise it when a change to the model's code changes its results
LAUNCH_SETTINGS = frozenset({"options", "start_timeout"})


class BrakingSettings(SimulatorSettings):
    """The two-track ABS/VDC model. `[parameters]` may pick some of its 30 and narrow them."""

    kind: Literal["braking"] = "braking"
    scenario: str = Field("dry", description=f"One of {', '.join(SCENARIOS)}.")
    stops: int = Field(10, ge=1, le=1000, description="Stops to average, each on its own road.")
    engine: Literal["python", "octave", "simulink"] = Field(
        "python", description="What runs the model: compiled Python, or its twin in .m files."
    )
    options: tuple[str, ...] | None = Field(None, description="As for octave and simulink.")
    start_timeout: Duration | None = Field(None, gt=0, description="As for octave and simulink.")

    OPERATIONAL = SimulatorSettings.OPERATIONAL | LAUNCH_SETTINGS
    IS_BUILT_IN = True

    @field_validator("scenario")
    @classmethod
    def _check_scenario(cls, scenario: str) -> str:
        if scenario not in SCENARIOS:
            raise ValueError(f"no scenario {scenario!r}; {did_you_mean(scenario, SCENARIOS)}")
        return scenario

    @field_validator("seed_input")
    @classmethod
    def _refuse_seed_input(cls, name: str | None) -> None:
        if name is not None:
            raise ValueError("leave it out: the braking model takes its seeds by itself")

    def scenario_inputs(self, name: str, inputs: Mapping[str, Input]) -> dict[str, Input]:
        if set(inputs) - {"scenario"}:
            raise ValueError('the braking model has one input, like inputs = { scenario = "wet" }')
        return {"scenario": self._check_scenario(str(inputs.get("scenario", name)))}

    @property
    def takes_seed(self) -> bool:
        return True

    def roads(self, seed: int) -> range:
        """Return the model's own seeds for a simulation's stops. Seed 1 has the first of them."""
        first = (seed - 1) % 2**32 * self.stops
        return range(first, first + self.stops)

    def twin(self, conditions: Path = Path()) -> EngineSettings:
        """Return the settings that run the .m files on the roads in the file `conditions`."""
        launch = self.model_dump(include=set(LAUNCH_SETTINGS), exclude_none=True)
        if self.engine == "octave":
            return OctaveSettings(function=twin.FUNCTION, arguments=(str(conditions),), **launch)
        return SimulinkSettings(
            model=Path("braking_model.slx"),
            builder=twin.BUILDER,
            variables={"braking_conditions": str(conditions)},
            init=(twin.INIT,),
            ends_at="stop_block",
            **launch,
        )

    def build(self, context: Context) -> Simulator:
        known = self.own_parameters()
        for name in context.defaults:
            if name not in known and name != "scenario":
                raise StudyError(f"The braking model has no {name!r}; {did_you_mean(name, known)}")
        if self.engine == "python":
            return BrakingSimulator(self)
        return BrakingTwinSimulator(self, context)

    def model_values(self) -> dict[str, str]:
        return {"the braking model": f"revision {REVISION}", DATA_FILE.name: digest_of(DATA_FILE)}

    def own_parameters(self) -> dict[str, dict[str, float | str]]:
        return {
            parameter.name: {
                "lower": parameter.lower,
                "upper": parameter.upper,
                "default": parameter.default,
                "unit": parameter.unit,
            }
            for parameter in PARAMETERS
        }

    def own_outputs(self) -> tuple[str, ...]:
        return tuple(OUTPUTS)

    def preflight(self) -> None:
        if self.engine != "python":
            self.twin().preflight()

    def describe(self) -> list[str]:
        return [] if self.engine == "python" else self.twin().describe()

    @property
    def grace(self) -> float:
        return super().grace if self.engine == "python" else self.twin().grace

    @property
    def memory_per_worker(self) -> float:
        if self.engine == "python":
            return super().memory_per_worker
        return self.twin().memory_per_worker


class BrakingSimulator(Simulator):
    """Runs the compiled Python model in the worker's own process."""

    def __init__(self, settings: BrakingSettings) -> None:
        self.settings = settings
        self.roads = settings.roads(1)

    def start(self) -> None:
        self.simulate({})  # compile now, outside any candidate's time limit

    def reseed(self, seed: int) -> None:
        self.roads = self.settings.roads(seed)

    def simulate(self, parameters: Values) -> object:
        from simtune_models.braking.model import StopCutOff, simulate

        try:
            return simulate(*self.split(parameters), self.roads)
        except StopCutOff as error:
            raise SimulationFailed(str(error)) from None

    def split(self, values: Values) -> tuple[dict[str, float], str]:
        """Split a simulation's values into the calibration and the scenario's name."""
        calibration = {name: float(x) for name, x in values.items() if name != "scenario"}
        return calibration, values.get("scenario", self.settings.scenario)


class BrakingTwinSimulator(BrakingSimulator):
    """Writes the roads for the .m files, and leaves the rest to the general simulator."""

    def __init__(self, settings: BrakingSettings, context: Context) -> None:
        super().__init__(settings)
        defaults, scenario = self.split(dict(context.defaults))
        self._conditions = scenario, self.roads
        self._file = context.scratch / f"braking-roads-{context.seat}.mat"
        general = settings.twin(self._file).build(dataclasses.replace(context, defaults=defaults))
        assert isinstance(general, EngineSimulator)
        self._general = general

    def start(self) -> None:
        twin.write_conditions(self._file, *self._conditions)
        self._general.start()

    def simulate(self, parameters: Values) -> object:
        calibration, scenario = self.split(parameters)
        if self._conditions != (scenario, self.roads):
            twin.write_conditions(self._file, scenario, self.roads)
            if self._general.settings.init:  # Simulink reads the file only in its init script
                self._general.prepare()
            self._conditions = scenario, self.roads
        return self._general.simulate(calibration)

    def worn_out(self) -> bool:
        return self._general.worn_out()

    def close(self) -> None:
        self._general.close()
