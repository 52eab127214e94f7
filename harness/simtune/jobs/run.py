"""`simtune run`: baseline, then ask, store, simulate, store and tell until the budget is spent."""

import dataclasses
import logging
import math
import time
from pathlib import Path

from simtune.jobs.default_folder import default_folder
from simtune.jobs.job import Job, JobKind, JobOptions, open_job
from simtune.jobs.monitor import Monitor, open_monitor
from simtune.jobs.pace import Pace
from simtune.jobs.run_result import RunResult, read_run
from simtune.jobs.simulating import export, simulate_baseline
from simtune.pool.pool import Pool
from simtune.problems.warm_start import WarmStart, warm_start_of
from simtune.store.evaluations import Evaluation, EvaluationLog
from simtune.store.searches import SearchState
from simtune.study.reading import Overrides, read_study
from simtune.study.study import PROBLEM, Study
from simtune_optimizer.config import CMAConfig

log = logging.getLogger(__name__)

EXPORT_TIME_SHARE = 0.01  # rewriting the whole table must not slow a long run of quick simulations


def run(
    study: str | Path | Study,
    out: str | Path | None = None,
    *,
    overrides: Overrides | None = None,
    accept_model_change: bool = False,
    frozen_model: bool = False,
    progress: bool = True,
) -> RunResult:
    """Optimise a study. The same call again resumes it, and more `iterations` extend it."""
    source, study = study, read_study(study, overrides)
    options = JobOptions(accept_model_change, frozen_model, progress)
    return _carry_out(study, Path(out or default_folder(source, study)), options)


def _carry_out(study: Study, folder: Path, options: JobOptions) -> RunResult:
    study.require_simulator().preflight()
    with open_job(KIND, study, folder, options) as job:
        try:
            if not job.is_finished:
                warm = warm_start_of(job)
                with (
                    open_monitor(job.folder, visible=options.progress) as monitor,
                    job.open_pool() as pool,
                ):
                    _optimise(job, warm, pool, monitor)
        finally:
            export(job)
        return read_run(job.database)


KIND = JobKind(
    name="run",
    sections=("seed", *PROBLEM, "warm_start", "optimizer", "validation", "pool"),
    has_results=lambda database: EvaluationLog(database).has_results(),
    carry_out=_carry_out,
    read=read_run,
    simulates=lambda study: True,
    inputs=lambda study: study.optimizer.files(),
)


def _optimise(job: Job, warm: WarmStart | None, pool: Pool, monitor: Monitor) -> None:
    from simtune.jobs.search import Search, drive  # late, so that Ray starts while numba loads

    study, start = job.study, warm.parameters if warm else None
    total = study.optimizer.iterations
    search = Search(job, _config(job, warm), total, study.seed, start=start)
    job.record_progress("iteration", search.state.iterations_done, total)
    search.optimizer.compile()
    baseline = simulate_baseline(job, pool, monitor, start)
    rounds = math.ceil(study.pool.seats / len(pool.seats))
    pace = Pace(baseline.seconds / len(study.cases()) * rounds)
    next_export, had_ended_at = 0.0, search.state.ending and search.state.last
    for _ in drive([search], pool, monitor):
        done = search.state.iterations_done
        note = _note(search.evaluations.best(study.objective.sign), baseline, search.state)
        job.record_progress("iteration", done, total)
        monitor.show("iteration", done, total, note, pace.seconds_left(done, total))
        if (began := time.monotonic()) >= next_export:
            export(job)
            next_export = began + (time.monotonic() - began) / EXPORT_TIME_SHARE
    needed = search.state.last + search.schedule.rounds + search.schedule.validation
    if search.state.ending == "budget" and had_ended_at == search.state.last < total < needed:
        log.warning(
            "To search on and validate again, optimizer.iterations must be %d or more.", needed
        )


def _note(best: Evaluation | None, baseline: Evaluation, state: SearchState) -> str:
    if state.validation_last == state.last > 0:
        return "validating on fresh seeds" if state.phase else "done"
    lead = f"best {best.objective:.6g}" if best else "none feasible yet"
    return f"{lead} (baseline {baseline.objective:.6g})"


def _config(job: Job, warm: WarmStart | None) -> CMAConfig:
    """The settings that the run began with, unless a larger budget calls for others."""
    iterations = job.study.optimizer.iterations
    stored = job.database.get("optimizer")
    if stored and stored["iterations"] == iterations:
        return CMAConfig(**stored["config"])
    config = job.study.config()
    if warm and "sigma0" not in (job.study.optimizer.model_extra or {}):
        config = warm.adapt(config)
    job.database.put("optimizer", {"iterations": iterations, "config": dataclasses.asdict(config)})
    return config
