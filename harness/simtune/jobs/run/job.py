"""`simtune run`: baseline, then ask, store, simulate, store and tell until the budget is spent."""

import logging
import math
import time
from dataclasses import dataclass
from pathlib import Path

from simtune.core.records import Evaluation
from simtune.jobs.run.result import RunResult, read_run
from simtune.pool.pool import Pool
from simtune.problem.search_state import SearchState
from simtune.runtime.default_folder import default_folder
from simtune.runtime.event_loop import EventLoop, open_event_loop
from simtune.runtime.job import Job, JobKind, JobOptions
from simtune.runtime.opening import open_job
from simtune.runtime.pace import Pace
from simtune.search.baseline import simulate_baseline
from simtune.search.exports import export
from simtune.search.loop import run_searches
from simtune.search.optimizer import check_algorithm
from simtune.search.search import Search
from simtune.search.warm_start import WarmStart, warm_start_of
from simtune.store.entries import Entry
from simtune.study.reading import Overrides, read_study
from simtune.study.study import PROBLEM, Study
from simtune_optimizer.config import CMAConfig

log = logging.getLogger(__name__)

EXPORT_TIME_SHARE = 0.01  # rewriting the whole table must not slow a long run of quick simulations


@dataclass(frozen=True)
class _ChosenConfig:
    """The optimiser and the CMA-ES settings that a run uses, stored so that a resume keeps them."""

    iterations: int  # the budget that it was chosen for
    config: CMAConfig
    algorithm: str = "cma-es"  # format 1 had no other


CHOSEN_CONFIG = Entry[_ChosenConfig | None]("optimizer", None)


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
    check_algorithm(study)
    study.require_simulator().preflight()
    with open_job(KIND, study, folder, options) as job:
        try:
            if not job.is_finished:
                warm = warm_start_of(job)
                with (
                    open_event_loop(job.folder, visible=options.progress) as loop,
                    job.open_pool() as pool,
                ):
                    _optimise(job, warm, pool, loop)
        finally:
            export(job)
        return read_run(job.store)


def _write_report(folder: Path, out: Path) -> Path:
    from simtune.jobs.run.page import build_page  # matplotlib is slow to load
    from simtune.reporting.report import write_report

    return write_report(folder, out, build_page)


KIND = JobKind(
    name="run",
    sections=("seed", *PROBLEM, "warm_start", "optimizer", "validation", "pool"),
    has_results=lambda store: store.evaluations().has_results(),
    carry_out=_carry_out,
    read=read_run,
    write_report=_write_report,
    simulates=lambda study: True,
    inputs=lambda study: study.optimizer.files(),
)


def _optimise(job: Job, warm: WarmStart | None, pool: Pool, loop: EventLoop) -> None:
    """Simulate the baseline, then search to the end, showing progress and exporting on the way."""
    study = job.study
    start = warm.parameters if warm else None
    total = study.optimizer.iterations
    chosen = _choose_config(job, warm)
    search = Search(job, chosen.algorithm, chosen.config, total, study.seed, start=start)
    job.record_progress("iteration", search.state.iterations_done, total)
    search.optimizer.warm_up()
    baseline = simulate_baseline(job, pool, loop, start)
    rounds = math.ceil(study.pool.seats / len(pool.seats))
    pace = Pace(baseline.seconds / len(study.cases()) * rounds)
    next_export = 0.0
    had_ended_at = search.state.last if search.state.ending else None
    for _ in run_searches([search], pool, loop):
        done = search.state.iterations_done
        note = _progress_note(search.evaluations.best(study.objective.sign), baseline, search.state)
        job.record_progress("iteration", done, total)
        loop.progress.show("iteration", done, total, note, pace.seconds_left(done, total))
        if (began := time.monotonic()) >= next_export:
            export(job)
            next_export = began + (time.monotonic() - began) / EXPORT_TIME_SHARE
    needed = search.state.last + search.budget.iterations_ahead
    stood_still = had_ended_at == search.state.last
    if search.state.ending == "budget" and stood_still and search.state.last < total < needed:
        log.warning(
            "To search on and validate again, optimizer.iterations must be %d or more.", needed
        )


def _progress_note(best: Evaluation | None, baseline: Evaluation, state: SearchState) -> str:
    if state.validation_last == state.last > 0:
        return "validating on fresh seeds" if state.phase else "done"
    so_far = f"best {best.objective:.6g}" if best else "none feasible yet"
    return f"{so_far} (baseline {baseline.objective:.6g})"


def _choose_config(job: Job, warm: WarmStart | None) -> _ChosenConfig:
    """Return the settings that the run began with, or choose anew if its budget has changed."""
    iterations = job.study.optimizer.iterations
    stored = job.store.get(CHOSEN_CONFIG)
    if stored and stored.iterations == iterations:
        return stored
    config = job.study.config()
    if warm and "sigma0" not in (job.study.optimizer.model_extra or {}):
        config = warm.adapt(config)
    chosen = _ChosenConfig(
        iterations, config, stored.algorithm if stored else job.study.algorithm()
    )
    job.store.put(CHOSEN_CONFIG, chosen)
    return chosen
