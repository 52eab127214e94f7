"""Our own two-track braking model."""

from simtune.errors import StudyError
from simtune.simulators.base import Context, Simulator
from simtune.study.braking_settings import BrakingSettings
from simtune.study.section import did_you_mean


class BrakingSimulator(Simulator):
    def __init__(self, settings: BrakingSettings, context: Context) -> None:
        known = settings.own_parameters()
        for name in context.defaults:
            if name not in known:
                raise StudyError(f"The braking model has no {name!r}; {did_you_mean(name, known)}")
        self.settings = settings

    def start(self) -> None:
        self.simulate({})  # compile now, outside any candidate's time limit

    def simulate(self, parameters: dict[str, float]) -> dict[str, float]:
        from simtune_models.braking.model import simulate

        return simulate(parameters, self.settings.scenario, range(self.settings.stops))
