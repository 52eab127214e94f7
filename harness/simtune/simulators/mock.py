"""The mock: a smooth bowl over any study's parameters, with faults on demand."""

import hashlib
import os
import random
import threading
import time

from simtune.simulators.base import Context, SimulationFailed, Simulator, SimulatorLost
from simtune.study.simulator_settings import MockSettings


class MockSimulator(Simulator):
    """Noise and faults depend on the candidate alone, so a run on the mock repeats exactly."""

    def __init__(self, settings: MockSettings, context: Context) -> None:
        self.settings = settings
        self.context = context
        self.objective = context.output or next(iter(settings.outputs), "value")

    def simulate(self, parameters: dict[str, float]) -> dict[str, float]:
        identity = hashlib.sha256(repr((self.context.seed, parameters)).encode()).hexdigest()
        dice = random.Random(identity)
        time.sleep(self.settings.delay + self.settings.jitter * dice.random())
        self._misbehave(dice, identity, is_baseline=parameters == self.context.defaults)
        outputs = {
            name: self._bowl(name, parameters) + dice.gauss(0, self.settings.noise)
            for name in dict.fromkeys([self.objective, *self.settings.outputs])
        }
        if self.context.maximize:
            outputs[self.objective] = 3 - outputs[self.objective]
        return outputs

    def _bowl(self, output: str, parameters: dict[str, float]) -> float:
        """1 at a point inside the bounds that depends on the names, and higher all around."""
        squares = 0.0
        for name, value in parameters.items():
            lower, upper = self.context.bounds[name]
            shape = random.Random(f"{output}/{name}")
            centre, weight = shape.uniform(0.2, 0.8), shape.uniform(2, 10)
            squares += weight * ((value - lower) / (upper - lower) - centre) ** 2
        return 1 + squares / len(parameters)

    def _misbehave(self, dice: random.Random, identity: str, *, is_baseline: bool) -> None:
        def strikes(rate: float) -> bool:
            # A failed baseline ends the run, so it is spared unless everything is to fail.
            return dice.random() < rate and (rate == 1 or not is_baseline)

        if strikes(self.settings.error_rate):
            raise SimulationFailed("the mock failed on purpose (error_rate)")
        if strikes(self.settings.hang_rate):
            threading.Event().wait()
        crashed_before = self.context.scratch / f"crashed-{identity}"
        if strikes(self.settings.crash_rate) and not crashed_before.exists():
            crashed_before.touch()
            if self.context.own_process:
                os._exit(1)
            raise SimulatorLost("the mock crashed on purpose (crash_rate)")
