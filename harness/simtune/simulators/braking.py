"""Our own two-track braking model, in Python or as its twin in Octave or Simulink."""

import dataclasses

from simtune.simulators.base import Context, SimulationFailed, Simulator, Values
from simtune.simulators.matlab import EngineSimulator
from simtune.study.braking_settings import BrakingSettings
from simtune_models.braking.twin import write_conditions


class BrakingSimulator(Simulator):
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
        """The calibration, and the scenario."""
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
        write_conditions(self._file, *self._conditions)
        self._general.start()

    def simulate(self, parameters: Values) -> object:
        calibration, scenario = self.split(parameters)
        if self._conditions != (scenario, self.roads):
            write_conditions(self._file, scenario, self.roads)
            if self._general.settings.init:  # Simulink reads the file only in its init script
                self._general.prepare()
            self._conditions = scenario, self.roads
        return self._general.simulate(calibration)

    def worn_out(self) -> bool:
        return self._general.worn_out()

    def close(self) -> None:
        self._general.close()
