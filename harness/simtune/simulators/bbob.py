"""A BBOB function from ioh, standing in for a slow simulation."""

import functools

from simtune.errors import StudyError
from simtune.simulators.base import Context, Simulator, Values
from simtune.study.simulator_settings import BbobSettings


class BbobSimulator(Simulator):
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
