"""Puts a simulator to work in the pool."""

import contextlib
import dataclasses
import math
import shutil
import tempfile
from pathlib import Path

from simtune.core.records import Request, SimulationValues, request_for
from simtune.files.frozen_model import FrozenModel
from simtune.files.working_copy import WorkingCopy
from simtune.pool.worker import Worker
from simtune.simulators.base import Context, Simulator, Values, with_copies
from simtune.simulators.outputs import measure
from simtune.study.study import Study


class SimulatorWorker(Worker):
    """One seat's simulator, at work in its own copy of the frozen model."""

    def __init__(
        self, study: Study, model: FrozenModel, seat: int, log: Path, scratch: Path
    ) -> None:
        self.study, self.model, self.seat = study, model, seat
        self.home = study.require_simulator().home
        self.log, self.scratch = log, scratch
        self.cleanup = contextlib.ExitStack()
        self._build(copy=None)  # a mistake in the study shows before any process starts

    def move_to(self, scratch: Path, log: Path) -> None:
        self.scratch, self.log = scratch, log

    def start(self) -> None:
        # A new worker never reuses the files that a dead one left half written.
        root = Path(tempfile.mkdtemp(prefix=f"copy{self.seat}-", dir=self.scratch))
        for old in set(self.scratch.glob(f"copy{self.seat}-*")) - {root}:
            shutil.rmtree(old, ignore_errors=True)
        ignore = self.study.require_simulator().ignore
        self.copy = WorkingCopy(self.model, self.home, ignore, self.scratch, root)
        self.cleanup.callback(self.copy.remove)
        self.copy.make()
        self.simulator = self._build(self.copy)
        self.cleanup.callback(self.simulator.close)
        try:
            with self._in_the_copy():
                self.simulator.start()
        finally:
            self.copy.verify()

    def run(self, task: Request) -> SimulationValues:
        try:
            with self._in_the_copy():
                return self._simulate(task)
        finally:
            self.copy.verify()
            if self.simulator.STARTS_AFRESH:
                self.copy.restore()

    def _simulate(self, task: Request) -> SimulationValues:
        if task["seed"] is not None:
            self.simulator.reseed(task["seed"])
        values = _values(self.study, task)
        if task["scenario"] is not None:  # its inputs may name files
            values = with_copies(values, self.copy.locate)
        returned = self.simulator.simulate(values)
        measured = measure(returned, self.study.output, task.get("expected"))
        outputs = measured["outputs"]
        for constraint in self.study.constraints.values():
            name, is_watched = constraint.output, constraint.scenario in (None, task["scenario"])
            if name and is_watched and not math.isfinite(outputs.get(name, math.nan)):
                measure(outputs, name)  # which raises, with the cause
        return measured

    def control_for(self, task: Request) -> Request | None:
        """Return the baseline in the same scenario, unless the task is that very simulation."""
        case = next(each for each in self.study.cases() if each.scenario == task["scenario"])
        is_same = (task["parameters"], task["seed"]) == (self.study.baseline, case.seed)
        return None if is_same else request_for(self.study.baseline, case)

    def worn_out(self) -> bool:
        return self.simulator.worn_out()

    def close(self) -> None:
        self.cleanup.close()

    def _in_the_copy(self) -> contextlib.AbstractContextManager[None]:
        is_built_in = self.study.require_simulator().IS_BUILT_IN
        return contextlib.nullcontext() if is_built_in else contextlib.chdir(self.copy.folder)

    def _build(self, copy: WorkingCopy | None) -> Simulator:
        study, settings = self.study, self.study.require_simulator()
        parameters = study.parameters.items()
        context = Context(
            defaults=_values(study, request_for(study.baseline, study.cases()[0])),
            bounds={name: (p.lower, p.upper) for name, p in parameters if p.lower < p.upper},
            output=study.output,
            seed=study.seed,
            timeout=study.pool.timeout,
            seat=self.seat,
            log=self.log,
            scratch=self.scratch,
            own_process=study.pool.backend == "ray",
            maximize=study.objective.goal == "maximize",
            limits=_limits(study),
            steps={name: p.spacing for name, p in parameters if p.spacing},
        )
        if copy and not settings.IS_BUILT_IN:
            context = dataclasses.replace(context, folder=copy.folder, locate=copy.locate)
            settings = settings.relocated(copy.locate)
        return settings.build(context)


def _values(study: Study, request: Request) -> Values:
    """Return all that the model is given, by name: parameters, scenario inputs and the seed."""
    values: Values = dict(request["parameters"])
    if request["scenario"] is not None:
        values |= study.scenarios[request["scenario"]].inputs
    if (name := study.require_simulator().seed_input) is not None:
        values[name] = request["seed"]
    return values


def _limits(study: Study) -> dict[str, tuple[float, float]]:
    """Return the tightest lower and upper limit on each output."""
    limits: dict[str, tuple[float, float]] = {}
    for constraint in study.constraints.values():
        if constraint.output is not None:
            lowest, highest = constraint.limits()
            lowest_yet, highest_yet = limits.get(constraint.output, (-math.inf, math.inf))
            limits[constraint.output] = max(lowest, lowest_yet), min(highest, highest_yet)
    return limits
