"""`simtune tune`: search, pick and validate a configuration for each budget, and write presets."""

from pathlib import Path

from simtune.jobs.default_folder import default_folder
from simtune.jobs.job import Job, JobKind, JobOptions, open_job
from simtune.jobs.pace import Pace
from simtune.study.reading import Overrides, read_study
from simtune.study.study import Study
from simtune.tuning.crew import open_crew
from simtune.tuning.planning import make_plan, with_defaults
from simtune.tuning.result import TuneResult, export, read_tuning, store_front, store_trials
from simtune.tuning.scoring import Scorer, has_batches
from simtune_optimizer.tuning import front
from simtune_optimizer.tuning.plan import Record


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
        result = read_tuning(job.database)
        export(result)
        return result


KIND = JobKind(
    name="tune",
    sections=("seed", "tuning", "pool"),
    has_results=has_batches,
    carry_out=_carry_out,
    read=read_tuning,
)


def _search(job: Job, progress: bool) -> None:
    """Always from the first trial: the stored runs replay what was done before."""
    plan, bench = make_plan(job.study)
    record, pace, total = Record(), Pace(), front.count_trials(plan)
    store_front(job.database, [])
    job.database.execute("DELETE FROM trials")
    job.record_progress("trial", 0, total)
    stored = 0

    with open_crew(job.study.pool, job.folder, progress=progress) as (crew, monitor):

        def on_commit() -> None:
            nonlocal stored
            new, done = record.trials[stored:], record.count
            if not new:
                return
            store_trials(job.database, new)
            stored += len(new)
            job.record_progress("trial", done, total)
            note = "searching" if done < total else "judging the best on other instances"
            monitor.show("trial", done, total, note, pace.seconds_left(done, total))

        points = Scorer(job.database, crew, on_commit).carry_out(front.tune(plan, record), bench)
    store_front(job.database, points)
