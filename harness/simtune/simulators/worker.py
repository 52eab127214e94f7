"""Puts a simulator to work in the pool, and decides whether what it returned is a result."""

import contextlib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, SupportsFloat, TypedDict

from simtune.pool.worker import Worker
from simtune.simulators.base import Context, SimulationFailed, Simulator, Values
from simtune.study.scenarios import Case
from simtune.study.section import did_you_mean
from simtune.study.study import Study


class Request(TypedDict):
    """One simulation."""

    parameters: dict[str, float]
    scenario: str | None
    seed: int | None


class Measurement(TypedDict):
    objective: float
    outputs: dict[str, float]


def request_for(parameters: dict[str, float], case: Case) -> Request:
    return Request(parameters=parameters, scenario=case.scenario, seed=case.seed)


class SimulatorWorker(Worker):
    def __init__(self, simulator: Simulator, study: Study) -> None:
        self.simulator = simulator
        self.study = study

    def start(self) -> None:
        self.simulator.start()

    def run(self, task: Request) -> Measurement:
        if task["seed"] is not None:
            self.simulator.reseed(task["seed"])
        measured = measure(self.simulator.simulate(_values(self.study, task)), self.study.output)
        for constraint in self.study.constraints.values():
            if constraint.output and constraint.scenario in (None, task["scenario"]):
                measure(measured["outputs"], constraint.output)  # it must be a number as well
        return measured

    def worn_out(self) -> bool:
        return self.simulator.worn_out()

    def close(self) -> None:
        self.simulator.close()


def worker_for(study: Study, seat: int, log: Path, scratch: Path) -> Worker:
    parameters = study.parameters.items()
    context = Context(
        defaults=_values(study, request_for(study.baseline, study.cases()[0])),
        bounds={name: (p.lower, p.upper) for name, p in parameters if p.lower < p.upper},
        output=study.output,
        seed=study.seed,
        timeout=study.pool.timeout,
        seat=seat,
        log=log,
        scratch=scratch,
        own_process=study.pool.backend == "ray",
        maximize=study.objective.goal == "maximize",
        limits=_limits(study),
    )
    return SimulatorWorker(study.require_simulator().build(context), study)


def _values(study: Study, request: Request) -> Values:
    """All that the model is given, by name."""
    values: Values = dict(request["parameters"])
    if request["scenario"] is not None:
        values |= study.scenarios[request["scenario"]].inputs
    if (name := study.require_simulator().seed_input) is not None:
        values[name] = request["seed"]
    return values


def _limits(study: Study) -> dict[str, tuple[float, float]]:
    limits: dict[str, tuple[float, float]] = {}
    for constraint in study.constraints.values():
        if constraint.output is not None:
            ranges = constraint.limits(), limits.get(constraint.output, (-math.inf, math.inf))
            limits[constraint.output] = max(r[0] for r in ranges), min(r[1] for r in ranges)
    return limits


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
