"""Puts a simulator to work in the pool."""

import math
from pathlib import Path
from typing import TypedDict

from simtune.pool.worker import Worker
from simtune.simulators.base import Context, Simulator, Values
from simtune.simulators.outputs import Measurement, measure
from simtune.study.scenarios import Case
from simtune.study.study import Study


class Request(TypedDict):
    """One simulation."""

    parameters: dict[str, float]
    scenario: str | None
    seed: int | None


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
