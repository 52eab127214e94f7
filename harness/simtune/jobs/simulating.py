"""What every job that simulates has in common: its ledger, the baseline and the exports."""

import contextlib
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence

from simtune.errors import SimtuneError
from simtune.jobs import alarms
from simtune.jobs.cut_off import reopen_cut_off
from simtune.jobs.job import Job
from simtune.jobs.monitor import Monitor
from simtune.jobs.output_names import expected_outputs, forget_mixed_forms, note_form
from simtune.jobs.wording import counted
from simtune.pool.pool import Attempt, Pool
from simtune.problems.inheritance import disown_unless_repeated
from simtune.problems.scoring import combine, judged
from simtune.simulators.outputs import Expected
from simtune.simulators.worker import Request
from simtune.store import contents
from simtune.store.evaluations import Evaluation, EvaluationLog, Point, Role
from simtune.store.simulations import SimulationLog
from simtune.study.scenarios import Order

log = logging.getLogger(__name__)


class Ledger:
    """Turns points into simulations to do, and their attempts into the points' results."""

    def __init__(self, job: Job, run: int = 0) -> None:
        self.study, self.database = job.study, job.database
        self.evaluations = EvaluationLog(job.database, run)
        self.simulations = SimulationLog(job.database)
        self._expected: Expected | None = None

    def order(self, first: int, role: Role, orders: Iterable[Order], taken: int = 0) -> list[int]:
        """Store points, seat by seat from the iteration `first` on, and return their ids.

        `taken` seats are in use. A search's point that is known keeps its id, and costs nothing.
        """

        def iteration(place: int) -> int:
            return first and first + place // self.study.pool.seats

        ids = []
        may_reuse = role == "search" and self.study.is_repeatable
        with self.database.transaction():
            for parameters, cases in orders:
                known = self.evaluations.find(parameters) if may_reuse else None
                if known is None:
                    point = self.evaluations.add_point(
                        iteration(taken + len(cases) - 1), role, parameters
                    )
                    for place, case in enumerate(cases, start=taken):
                        self.simulations.add(point, iteration(place), case)
                    known, taken = point.id, taken + len(cases)
                ids.append(known)
        return ids

    def unfinished(self, first: int, last: int) -> dict[int, Request]:
        """The simulations of these iterations that are still to be done, by id."""
        may_inherit = bool(self.study.warm_start) and first > 0  # iteration 0 tests the inheritance
        return self.requests(self.evaluations.unsettled(first, last), may_inherit=may_inherit)

    def requests(self, points: Sequence[Point], *, may_inherit: bool = False) -> dict[int, Request]:
        """Return what is left to simulate of these points, held to the baseline's outputs."""
        requests = self.simulations.unfinished(points)
        expected = self._expected = self._expected or expected_outputs(self.study, self.database)
        if expected is None:
            return requests
        inherited = [
            Attempt(key, "ok", old, "", 0.0, None)
            for key, request in requests.items()
            if may_inherit
            and (old := self.simulations.inherited(request))
            and old["outputs"].get(expected["output"]) == old["objective"]
        ]
        self.record(inherited)
        for attempt in inherited:
            del requests[attempt.key]
        return {key: {**request, "expected": expected} for key, request in requests.items()}

    def record(self, attempts: Sequence[Attempt]) -> list[Evaluation]:
        """Store attempts, of whichever run. Returns the evaluations that they complete."""
        if not attempts:
            return []
        with self.database.transaction():
            self.simulations.add_attempts(attempts)
            ids = {self.simulations.point_of(attempt.key) for attempt in attempts if attempt.final}
            return self.settle([self.evaluations.point(id) for id in sorted(ids)])

    def settle(self, points: Sequence[Point]) -> list[Evaluation]:
        """Sum up those whose simulations have all ended. Limits may depend on the baseline."""
        settled, baseline = [], self.evaluations.baseline()
        for point in points:
            simulations = self.simulations.of(point.id)
            if not all(simulation.result for simulation in simulations):
                continue
            result = combine(self.study, simulations)
            if point.role == "baseline":
                result = judged(self.study, result, result.outputs)
            elif baseline is None:
                continue
            elif point.role != "validation":
                result = judged(self.study, result, baseline.outputs)
            self.evaluations.add_result(point, result)
            settled.append(Evaluation(**vars(point), **vars(result)))
        return settled


def simulate_baseline(
    job: Job, pool: Pool, monitor: Monitor, start: dict[str, float] | None = None
) -> Evaluation:
    """Simulate the default calibration first, so that a broken model wastes no other seat.

    `start` is a warm start's point, which follows. So do points that a lower timeout cut off.
    """
    ledger, study = Ledger(job), job.study
    evaluations = ledger.evaluations
    with job.database.transaction():
        if evaluations.latest_iteration() is None:
            ledger.order(0, "baseline", [(study.baseline, study.cases())])
            if start and start != study.baseline:
                ledger.order(0, "search", [(start, study.cases())])
        if evaluations.baseline() is None:
            evaluations.reopen(evaluations.between(0, 0))
            forget_mixed_forms(job.database)
    own = [point for point in evaluations.unsettled(0, 0) if point.role == "baseline"]
    submit(ledger.requests(own), pool)
    for attempts in monitor.drain(pool):
        with job.database.transaction():
            ledger.record([note_form(job.database, attempt) for attempt in attempts])
    pool.tidy()  # or a resume would find the receipt of a result that was turned down
    baseline = evaluations.baseline()
    if baseline is None:
        raise alarms.failure_error(evaluations.between(0, 0), job.folder)
    pool.time_limit.slowest, pool.time_limit.has_evidence = evaluations.slowest(), True
    if cut_off := reopen_cut_off(job):
        log.warning("Trying %s again under the new timeout.", counted(len(cut_off), "candidate"))
    submit(ledger.unfinished(0, 0) | ledger.requests(cut_off), pool)
    for attempts in monitor.drain(pool):
        ledger.record(attempts)
    ledger.settle(evaluations.unsettled(0, 0))
    if study.warm_start:
        disown_unless_repeated(job)
    return baseline


def submit(requests: Mapping[int, Request], pool: Pool) -> None:
    for key, request in requests.items():
        pool.submit(key, request)


def export(job: Job) -> None:
    """Refresh evaluations.csv, simulations.csv, best.json and best.m."""
    with tolerating_export_errors():
        contents.write_best(job.folder, job.study, job.database)
    with tolerating_export_errors():
        contents.write_tables(job.folder, job.study, job.database)


@contextlib.contextmanager
def tolerating_export_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, SimtuneError) as error:  # a spreadsheet may hold a file open
        log.warning("Could not refresh the exported files (%s). A resume writes them again.", error)
