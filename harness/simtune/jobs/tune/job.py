"""`simtune tune`: search, pick and validate a configuration for each budget, and write presets."""

from pathlib import Path

from simtune.jobs.tune.executor import open_executor
from simtune.jobs.tune.planning import make_plan, with_defaults
from simtune.jobs.tune.result import TuneResult, export, read_tuning, store_front, store_trials
from simtune.jobs.tune.scoring import Scorer
from simtune.runtime.default_folder import default_folder
from simtune.runtime.job import Job, JobKind, JobOptions
from simtune.runtime.opening import open_job
from simtune.runtime.pace import Pace
from simtune.study.reading import Overrides, read_study
from simtune.study.study import Study
from simtune_optimizer.tuning import front
from simtune_optimizer.tuning.plan import TrialLog


def tune(
    study: str | Path | Study,
    out: str | Path | None = None,
    *,
    overrides: Overrides | None = None,
    accept_model_change: bool = False,
    progress: bool = True,
) -> TuneResult:
    """Tune CMA-ES on reference functions. The same call again resumes, and more trials extend."""
    source, study = study, with_defaults(read_study(study, overrides))
    options = JobOptions(accept_model_change, progress=progress)
    return _carry_out(study, Path(out or default_folder(source, study, KIND.name)), options)


def _carry_out(study: Study, folder: Path, options: JobOptions) -> TuneResult:
    study = with_defaults(study)
    make_plan(study)  # refuse a wrong study before there is a folder
    with open_job(KIND, study, folder, options) as job:
        if not job.is_finished:
            _search(job, options.progress)
        result = read_tuning(job.store)
        export(result)
        return result


def _write_report(folder: Path, out: Path) -> Path:
    from simtune.jobs.tune.page import build_page  # matplotlib is slow to load
    from simtune.reporting.report import write_report

    return write_report(folder, out, build_page)


KIND = JobKind(
    name="tune",
    sections=("seed", "tuning", "pool"),
    has_results=lambda store: store.tuning.has_task_results(),
    carry_out=_carry_out,
    read=read_tuning,
    write_report=_write_report,
)


def _search(job: Job, progress: bool) -> None:
    """Run the tuning, and store its trials and its front.

    It always begins at the first trial: the stored runs replay what was done before.
    """
    plan, bench = make_plan(job.study)
    trial_log = TrialLog()
    pace = Pace()
    total = front.count_trials(plan)
    store_front(job.store, [])
    job.store.tuning.clear_trials()
    job.record_progress("trial", 0, total)
    stored = 0

    with open_executor(job.study.pool, job.folder, progress=progress) as (executor, loop):

        def on_commit() -> None:
            nonlocal stored
            new = trial_log.trials[stored:]
            done = trial_log.count
            if not new:
                return
            store_trials(job.store, new)
            stored += len(new)
            job.record_progress("trial", done, total)
            note = "searching" if done < total else "judging the best on other instances"
            loop.progress.show("trial", done, total, note, pace.seconds_left(done, total))

        scorer = Scorer(job.store, executor, on_commit)
        winners = scorer.carry_out(front.tune(plan, trial_log), bench)
    store_front(job.store, winners)
