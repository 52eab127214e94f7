"""`simtune run`: baseline, then ask, store, simulate, store and tell until the budget is spent."""

import dataclasses
import math
import time
from pathlib import Path

from simtune.jobs.job import Job, JobKind, open_job
from simtune.jobs.monitor import Monitor, open_monitor
from simtune.jobs.pace import Pace
from simtune.jobs.run_result import RunResult, read_run
from simtune.jobs.simulating import export, simulate_baseline
from simtune.pool.opening import open_simulator_pool
from simtune.pool.pool import Pool
from simtune.store.evaluations import EvaluationLog
from simtune.study.reading import Overrides, default_folder, read_study
from simtune.study.study import Study
from simtune_optimizer.config import CMAConfig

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
                    _optimise(job, pool, monitor)
        finally:
            export(job)
        return read_run(job.database)


KIND = JobKind(
    name="run",
    sections=("seed", "simulator", "parameters", "objective", "optimizer", "pool"),
    has_results=lambda database: EvaluationLog(database).has_results(),
    carry_out=run,
    read=read_run,
)


def _optimise(job: Job, pool: Pool, monitor: Monitor) -> None:
    from simtune.jobs.search import Search, drive  # late, so that Ray starts while numba loads

    study = job.study
    total = study.optimizer.iterations
    search = Search(job, _config(job), total, study.seed)
    job.record_progress("iteration", search.es.iteration, total)
    search.compile()
    baseline = simulate_baseline(job, pool, monitor)
    pace = Pace(baseline.seconds * math.ceil(study.pool.seats / len(pool.seats)))
    next_export = 0.0
    for _ in drive([search], pool, monitor):
        done = search.es.iteration
        best = search.evaluations.best(study.objective.sign) or baseline
        note = f"best {best.objective:.6g} (baseline {baseline.objective:.6g})"
        job.record_progress("iteration", done, total)
        monitor.show("iteration", done, total, note, pace.seconds_left(done, total))
        if (began := time.monotonic()) >= next_export:
            export(job)
            next_export = began + (time.monotonic() - began) / EXPORT_TIME_SHARE


def _config(job: Job) -> CMAConfig:
    """The settings that the run began with, unless a larger budget calls for others."""
    iterations = job.study.optimizer.iterations
    stored = job.database.get("optimizer")
    if stored and stored["iterations"] == iterations:
        return CMAConfig(**stored["config"])
    config = job.study.config()
    job.database.put("optimizer", {"iterations": iterations, "config": dataclasses.asdict(config)})
    return config
