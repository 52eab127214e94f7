"""The `[simulator]` table of our own braking model."""

from typing import Literal

from pydantic import Field, field_validator

from simtune.simulators.base import Context, Simulator
from simtune.study.section import SimulatorSettings, did_you_mean
from simtune_models.braking.data import OUTPUTS, PARAMETERS, SCENARIOS


class BrakingSettings(SimulatorSettings):
    """The two-track ABS/VDC model. `[parameters]` may pick some of its 30 and narrow them."""

    kind: Literal["braking"] = "braking"
    scenario: str = Field("dry", description=f"One of {', '.join(SCENARIOS)}.")
    stops: int = Field(10, ge=1, le=1000, description="Stops to average, each on its own road.")

    @field_validator("scenario")
    @classmethod
    def _check_scenario(cls, scenario: str) -> str:
        if scenario not in SCENARIOS:
            raise ValueError(f"no scenario {scenario!r}; {did_you_mean(scenario, SCENARIOS)}")
        return scenario

    def build(self, context: Context) -> Simulator:
        from simtune.simulators.braking import BrakingSimulator

        return BrakingSimulator(self, context)

    def own_parameters(self) -> dict[str, dict[str, float | str]]:
        return {
            p.name: {"lower": p.lower, "upper": p.upper, "default": p.default, "unit": p.unit}
            for p in PARAMETERS
        }

    def own_outputs(self) -> tuple[str, ...]:
        return tuple(OUTPUTS)
