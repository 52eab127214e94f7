"""Puts a simulator to work in the pool, and decides whether what it returned is a result."""

import contextlib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, SupportsFloat, TypedDict

from simtune.pool.worker import Worker
from simtune.simulators.base import Context, SimulationFailed, Simulator
from simtune.study.section import did_you_mean
from simtune.study.study import Study


class Measurement(TypedDict):
    objective: float
    outputs: dict[str, float]


class SimulatorWorker(Worker):
    def __init__(self, simulator: Simulator, output: str | None) -> None:
        self.simulator = simulator
        self.output = output

    def start(self) -> None:
        self.simulator.start()

    def run(self, task: dict[str, float]) -> Measurement:
        return measure(self.simulator.simulate(dict(task)), self.output)

    def worn_out(self) -> bool:
        return self.simulator.worn_out()

    def close(self) -> None:
        self.simulator.close()


def worker_for(study: Study, seat: int, log: Path, scratch: Path) -> Worker:
    context = Context(
        defaults=study.baseline,
        bounds={name: (p.lower, p.upper) for name, p in study.parameters.items()},
        output=study.output,
        seed=study.seed,
        timeout=study.pool.timeout,
        seat=seat,
        log=log,
        scratch=scratch,
        own_process=study.pool.backend == "ray",
        maximize=study.objective.goal == "maximize",
    )
    return SimulatorWorker(study.require_simulator().build(context), study.output)


def measure(returned: object, output: str | None) -> Measurement:
    """Pick the objective. Outputs that are not single numbers, such as traces, are not kept."""
    named = returned if isinstance(returned, Mapping) else {output or "value": returned}
    outputs = {str(name): n for name, value in named.items() if (n := _number(value)) is not None}
    if output is None and len(outputs) > 1:
        raise SimulationFailed(f"set objective.output to one of {', '.join(outputs)}")
    output = output or next(iter(outputs), None)
    if output is not None and output not in named and outputs:
        raise SimulationFailed(f"no output {output!r}; {did_you_mean(output, outputs)}")
    if output not in outputs:
        raise SimulationFailed(f"the objective should be one number, but got {returned!r:.200}")
    if not math.isfinite(outputs[output]):
        raise SimulationFailed(f"{output} is {outputs[output]}")
    return Measurement(objective=outputs[output], outputs=outputs)


def _number(value: Any) -> float | None:
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        value = value.item() if hasattr(value, "item") else value  # arrays of one element
        return float(value) if isinstance(value, SupportsFloat) else None
    return None
