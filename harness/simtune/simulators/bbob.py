"""A BBOB function from ioh, standing in for a slow simulation."""

from simtune.errors import StudyError
from simtune.simulators.base import Context, Simulator
from simtune.study.simulator_settings import BbobSettings


class BbobSimulator(Simulator):
    def __init__(self, settings: BbobSettings, context: Context) -> None:
        if len(context.bounds) < 2:
            raise StudyError("A BBOB function needs at least 2 parameters.")
        self.settings = settings
        self.bounds = context.bounds

    def start(self) -> None:
        import ioh

        self.problem = ioh.get_problem(
            self.settings.function, self.settings.instance, len(self.bounds)
        )

    def simulate(self, parameters: dict[str, float]) -> float:
        # In this form a range that already is [-5, 5] passes through without rounding.
        x = [
            (parameters[name] - (lower + upper) / 2) * (10 / (upper - lower))
            for name, (lower, upper) in self.bounds.items()
        ]
        return float(self.problem(x))
