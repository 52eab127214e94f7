"""`simtune run`: baseline, then ask, store, simulate, store and tell until the budget is spent."""

import logging
import math
import statistics
import time
from collections import deque
from pathlib import Path

from simtune.errors import SimtuneError
from simtune.jobs import alarms
from simtune.jobs.job import Job, JobKind, open_job
from simtune.jobs.monitor import Monitor, open_monitor
from simtune.jobs.run_result import RunResult, read_run
from simtune.pool.opening import open_simulator_pool
from simtune.pool.pool import Pool
from simtune.store import exports
from simtune.store.evaluations import EvaluationLog
from simtune.study.reading import Overrides, default_folder, read_study
from simtune.study.study import Study

log = logging.getLogger(__name__)

EXPORT_TIME_SHARE = 0.01  # rewriting the whole table must not slow a long run of quick simulations


def run(
    study: str | Path | Study,
    out: str | Path | None = None,
    *,
    overrides: Overrides | None = None,
    accept_model_change: bool = False,
    progress: bool = True,
) -> RunResult:
    """Optimise a study. The same call again resumes it, and more `iterations` extend it."""
    source, study = study, read_study(study, overrides)
    simulator = study.require_simulator()
    simulator.preflight()
    folder = Path(out or default_folder(source, study))
    files = simulator.files() + study.optimizer.files()
    with open_job(KIND, study, files, folder, accept_model_change=accept_model_change) as job:
        try:
            if not job.is_finished:
                with (
                    open_monitor(job.folder, visible=progress) as monitor,
                    open_simulator_pool(study, job.folder) as pool,
                ):
                    _Run(job, pool, monitor).optimise()
        finally:
            _export(job)
        return read_run(job.database)


KIND = JobKind(
    name="run",
    sections=("seed", "simulator", "parameters", "objective", "optimizer", "pool"),
    has_results=lambda database: EvaluationLog(database).has_results(),
    carry_out=run,
    read=read_run,
)


class _Run:
    def __init__(self, job: Job, pool: Pool, monitor: Monitor) -> None:
        self.job, self.pool, self.monitor = job, pool, monitor
        self.study = job.study
        self.evaluations = EvaluationLog(job.database)
        self.iteration_seconds: deque[float] = deque(maxlen=10)
        self.next_export = 0.0
        pool.time_limit.slowest = self.evaluations.slowest()

    def optimise(self) -> None:
        from simtune.jobs.search import Search  # late, so that Ray starts while numba loads

        search = Search(self.study, self.job.database)
        search.compile()
        iteration = self._pick_up(told=search.es.iteration)
        while True:
            began = time.monotonic()
            self._simulate(iteration)
            results = self.evaluations.of_iteration(iteration)
            is_new = iteration == 0 or iteration > search.es.iteration
            if is_new and alarms.has_failed(self.study, self.evaluations, iteration):
                raise alarms.failure_error(results, self.job.folder)
            # A restart is the optimiser's own answer to a plateau.
            is_flat = alarms.is_flat(self.study, self.evaluations, results)
            stops = is_flat and search.config.restart == "none"
            with self.job.database.transaction():
                goes_on = search.advance(iteration, results, ask=not stops)
                self.job.record_progress("iteration", iteration, self.study.optimizer.iterations)
            self._report(iteration, time.monotonic() - began)
            if not goes_on:
                self.job.database.put("stop_reason", search.es.stop_reason or "flat")
                return
            iteration += 1

    def _pick_up(self, told: int) -> int:
        """The iteration to go on with. One that stopped the run by failing is tried again."""
        iteration = self.evaluations.latest_iteration()
        self.job.database.put("stop_reason", None)
        if iteration is None:
            self.job.record_progress("iteration", 0, self.study.optimizer.iterations)
            self.evaluations.add_points(0, "baseline", [self.study.baseline])
            return 0
        is_new = iteration == 0 or iteration > told
        if is_new and alarms.has_failed(self.study, self.evaluations, iteration):
            self.evaluations.reopen(self.evaluations.of_iteration(iteration))
        return iteration

    def _simulate(self, iteration: int) -> None:
        for point in self.evaluations.unfinished(iteration):
            self.pool.submit(point.id, point.parameters)
        for attempts in self.monitor.drain(self.pool):
            self.evaluations.add_attempts(attempts)

    def _report(self, iteration: int, seconds: float) -> None:
        total = self.study.optimizer.iterations
        if iteration > 0:
            self.iteration_seconds.append(seconds)
        waves = math.ceil(self.study.pool.seats / len(self.pool.seats))
        pace = statistics.median(
            self.iteration_seconds or [waves * (self.pool.time_limit.slowest or 0)]
        )
        best, baseline = (
            self.evaluations.best(self.study.objective.sign),
            self.evaluations.baseline(),
        )
        assert best and baseline
        note = f"best {best.objective:.6g} (baseline {baseline.objective:.6g})"
        self.monitor.show("iteration", iteration, total, note, pace * (total - iteration))
        if time.monotonic() >= self.next_export:
            began = time.monotonic()
            _export(self.job)
            self.next_export = began + (time.monotonic() - began) / EXPORT_TIME_SHARE


def _export(job: Job) -> None:
    evaluations = EvaluationLog(job.database)
    try:
        table = exports.evaluation_table(job.study, evaluations.all())
        exports.replace_file(job.folder / "evaluations.csv", exports.csv_text(*table))
        best, baseline = evaluations.best(job.study.objective.sign), evaluations.baseline()
        if best and baseline:
            exports.write_best(job.folder, best, baseline)
    except (OSError, SimtuneError) as error:  # a spreadsheet may hold a file open
        log.warning("Could not refresh the exported files (%s). A resume writes them again.", error)
