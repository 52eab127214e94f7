"""The mock: a smooth bowl over any study's parameters, with faults on demand."""

import functools
import hashlib
import math
import os
import random
import threading
import time
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from simtune.core.failures import SimulationFailed, SimulatorLost
from simtune.core.settings import Duration
from simtune.simulators.base import Context, Input, Simulator, StandInSettings, Values

Share = Annotated[float, Field(ge=0, le=1)]


class MockSettings(StandInSettings):
    """A cheap, smooth stand-in that can misbehave on demand."""

    kind: Literal["mock"] = "mock"
    outputs: tuple[str, ...] = Field((), description="Outputs to return beside the objective.")
    delay: Duration = Field(0, description="How long a simulation takes.")
    jitter: Duration = Field(0, description="Up to this much longer, by candidate.")
    noise: float = Field(0, ge=0, description="Standard deviation added to each output.")
    error_rate: Share = Field(0, description="Share of candidates that raise an error.")
    crash_rate: Share = Field(0, description="Share whose first attempt kills its worker.")
    hang_rate: Share = Field(0, description="Share that never return.")

    OPERATIONAL = StandInSettings.OPERATIONAL | {"delay", "jitter"}

    @property
    def stand_in(self) -> str:
        return "the mock"

    def build(self, context: Context) -> Simulator:
        return MockSimulator(self, context)

    def scenario_inputs(self, name: str, inputs: Mapping[str, Input]) -> dict[str, Input]:
        return dict(inputs) or {"scenario": name}

    @property
    def takes_seed(self) -> bool:
        return True

    @property
    def is_random(self) -> bool:
        return bool(self.noise or self.noisy or self.seed_input)


class MockSimulator(Simulator):
    """Computes the mock's outputs.

    Noise and faults depend on the candidate and the seed alone, so a run repeats exactly.
    """

    def __init__(self, settings: MockSettings, context: Context) -> None:
        self.settings = settings
        self.context = context
        self.objective = context.output or next(iter(settings.outputs), "value")
        self.seeds = [context.seed]

    def reseed(self, seed: int) -> None:
        self.seeds[1:] = [seed]

    def simulate(self, parameters: Values) -> dict[str, float]:
        identity = hashlib.sha256(repr((*self.seeds, parameters)).encode()).hexdigest()
        rng = random.Random(identity)
        time.sleep(self.settings.delay + self.settings.jitter * rng.random())
        is_baseline = all(
            parameters[name] == self.context.defaults[name] for name in self.context.bounds
        )
        self._misbehave(rng, identity, is_baseline=is_baseline)
        names = dict.fromkeys([self.objective, *self.settings.outputs, *self.context.limits])
        outputs = {
            name: self._output(name, parameters) + rng.gauss(0, self.settings.noise)
            for name in names
        }
        if self.context.maximize:
            outputs[self.objective] = 3 - outputs[self.objective]
        return outputs

    def _output(self, name: str, values: Values) -> float:
        """Compute an output before noise.

        A limited one is in the units of its limits, and within them around the optimum.
        """
        lowest, highest = self.context.limits.get(name, (-math.inf, math.inf))
        if name == self.objective or math.isinf(min(abs(lowest), abs(highest))):
            return self._level(values) + self._bowl(name, values)
        limit, safe = (highest, lowest) if math.isfinite(highest) else (lowest, highest)
        if math.isinf(safe):
            safe = limit + math.copysign(limit or 1, safe)
        here = self._bowl(self.objective, values)
        baseline = self._bowl(self.objective, self.context.defaults)
        return safe + (limit - safe) * here / (1.5 * baseline or 1)

    def _level(self, values: Values) -> float:
        """Return the height of the bowl's floor: 1, or up to 2 in a scenario."""
        apart = {*self.context.bounds, self.settings.seed_input}
        inputs = sorted(item for item in values.items() if item[0] not in apart)
        return 1 + (random.Random(repr(inputs)).random() if inputs else 0)

    def _bowl(self, output: str, values: Mapping[str, float]) -> float:
        """Return a weighted squared distance from a point in the bounds that the names decide."""
        squares = 0.0
        for name, (lower, upper) in self.context.bounds.items():
            centre, weight = _shape(output, name)
            squares += weight * ((values[name] - lower) / (upper - lower) - centre) ** 2
        return squares / len(self.context.bounds)

    def _misbehave(self, rng: random.Random, identity: str, *, is_baseline: bool) -> None:
        """Fail, hang or crash, each at the rate that the settings give."""

        def strikes(rate: float) -> bool:
            # A failed baseline ends the run, so it is spared unless everything is to fail.
            return rng.random() < rate and (rate == 1 or not is_baseline)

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


@functools.cache
def _shape(output: str, parameter: str) -> tuple[float, float]:
    """Return the bowl's centre, as a share of the range, and its weight along one parameter."""
    rng = random.Random(f"{output}/{parameter}")
    return rng.uniform(0.2, 0.8), rng.uniform(2, 10)
