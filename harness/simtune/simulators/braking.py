"""Our own two-track braking model, in Python or as its twin in Octave or Simulink."""

from filelock import FileLock

from simtune.simulators.base import Context, SimulationFailed, Simulator
from simtune.study.braking_settings import BrakingSettings
from simtune_models.braking.twin import write_conditions


class BrakingSimulator(Simulator):
    def __init__(self, settings: BrakingSettings) -> None:
        self.settings = settings

    def start(self) -> None:
        self.simulate({})  # compile now, outside any candidate's time limit

    def simulate(self, parameters: dict[str, float]) -> dict[str, float]:
        from simtune_models.braking.model import StopCutOff, simulate

        try:
            return simulate(parameters, self.settings.scenario, range(self.settings.stops))
        except StopCutOff as error:
            raise SimulationFailed(str(error)) from None


class BrakingTwinSimulator(Simulator):
    """Writes the roads for the .m files, and leaves the rest to the general simulator."""

    def __init__(self, settings: BrakingSettings, context: Context) -> None:
        self.settings = settings
        self._conditions = context.scratch / f"braking-{settings.scenario}-{settings.stops}.mat"
        self._general = settings.twin(self._conditions).build(context)

    def start(self) -> None:
        with FileLock(self._conditions.with_suffix(".lock")):
            if not self._conditions.exists():
                draft = self._conditions.with_suffix(".draft.mat")  # a kill leaves no half file
                write_conditions(draft, self.settings.scenario, range(self.settings.stops))
                draft.replace(self._conditions)
        self._general.start()

    def simulate(self, parameters: dict[str, float]) -> object:
        return self._general.simulate(parameters)

    def worn_out(self) -> bool:
        return self._general.worn_out()

    def close(self) -> None:
        self._general.close()
