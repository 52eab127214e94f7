"""A BBOB function from ioh, standing in for a slow simulation."""

import functools
from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from simtune.core.errors import StudyError
from simtune.simulators.base import Context, Input, Simulator, StandInSettings, Values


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


class BbobSimulator(Simulator):
    """Evaluates a BBOB function, with each parameter's range mapped onto [-5, 5]."""

    def __init__(self, settings: BbobSettings, context: Context) -> None:
        if len(context.bounds) < 2:
            raise StudyError("A BBOB function needs at least 2 parameters.")
        self.settings = settings
        self.bounds = context.bounds

    def start(self) -> None:
        import ioh

        self.problem = functools.cache(ioh.get_problem)

    def simulate(self, parameters: Values) -> float:
        # In this form a range that already is [-5, 5] passes through without rounding.
        x = [
            (parameters[name] - (lower + upper) / 2) * (10 / (upper - lower))
            for name, (lower, upper) in self.bounds.items()
        ]
        inputs = {name: value for name, value in parameters.items() if name not in self.bounds}
        function = int(inputs.get("function", self.settings.function))
        instance = int(inputs.get("instance", self.settings.instance))
        return float(self.problem(function, instance, len(x))(x))
