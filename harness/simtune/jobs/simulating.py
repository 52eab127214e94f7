"""What every job that simulates has in common: its ledger, the baseline and the exports."""

import contextlib
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence

from simtune.errors import SimtuneError
from simtune.jobs import alarms
from simtune.jobs.job import Job
from simtune.jobs.monitor import Monitor
from simtune.pool.pool import Attempt, Pool
from simtune.problems.inheritance import disown_unless_repeated
from simtune.problems.scoring import combine, judged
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
        requests = self.simulations.unfinished(self.evaluations.unsettled(first, last))
        may_inherit = self.study.warm_start and first > 0  # iteration 0 tests the inheritance
        inherited = [
            Attempt(key, "ok", measurement, "", 0.0, None)
            for key, request in requests.items()
            if may_inherit and (measurement := self.simulations.inherited(request))
        ]
        self.record(inherited)
        for attempt in inherited:
            del requests[attempt.key]
        return requests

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

    `start` is a warm start's point, which goes along.
    """
    ledger, study = Ledger(job), job.study
    evaluations = ledger.evaluations
    pool.time_limit.slowest = evaluations.slowest()
    with job.database.transaction():
        if evaluations.latest_iteration() is None:
            ledger.order(0, "baseline", [(study.baseline, study.cases())])
            if start and start != study.baseline:
                ledger.order(0, "search", [(start, study.cases())])
        if evaluations.baseline() is None:
            evaluations.reopen(evaluations.between(0, 0))
    submit(ledger.unfinished(0, 0), pool)
    for attempts in monitor.drain(pool):
        ledger.record(attempts)
    ledger.settle(evaluations.unsettled(0, 0))
    baseline = evaluations.baseline()
    if baseline is None:
        raise alarms.failure_error(evaluations.between(0, 0), job.folder)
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
