"""The job: say the cost, find look-alikes, tune on them, and compare on the simulator."""

from pathlib import Path

from simtune.errors import StudyError
from simtune.jobs.default_folder import default_folder
from simtune.jobs.job import Job, JobKind, JobOptions, open_job
from simtune.jobs.monitor import open_monitor
from simtune.jobs.pace import Pace
from simtune.jobs.search import Search, drive
from simtune.jobs.simulating import export, simulate_baseline, tolerating_export_errors
from simtune.jobs.status import STAGE
from simtune.jobs.wording import counted, duration
from simtune.pool.opening import count_workers
from simtune.problems.scoring import breaches
from simtune.problems.warm_start import warm_start_of
from simtune.store.evaluations import EvaluationLog
from simtune.store.exports import STAND_IN_COLUMN, replace_file
from simtune.study.reading import Overrides, read_study
from simtune.study.stop_settings import StopSettings
from simtune.study.study import PROBLEM, Study
from simtune.transfers import plan, stages
from simtune.transfers.plan import Contender
from simtune.transfers.result import BEST_SAMPLE, TransferResult, read_transfer
from simtune.tuning.planning import make_plan


def transfer(
    study: str | Path | Study,
    out: str | Path | None = None,
    *,
    overrides: Overrides | None = None,
    accept_model_change: bool = False,
    frozen_model: bool = False,
    progress: bool = True,
) -> TransferResult:
    """Do the whole transfer study. The same call again resumes it, and more `runs` extend it."""
    source, study = study, read_study(study, overrides)
    options = JobOptions(accept_model_change, frozen_model, progress)
    return _carry_out(study, Path(out or default_folder(source, study, KIND.name)), options)


def _carry_out(study: Study, folder: Path, options: JobOptions) -> TransferResult:
    simulator = study.require_simulator()
    if study.validation.iterations is None:  # the comparison needs none, so only if it is asked for
        study = read_study(study, {"validation.iterations": 0})
    # What would stop a later stage must stop the job now, not after days of sampling.
    if study.stop != StopSettings():
        raise StudyError(
            "stop: a transfer study compares runs of equal length. Add --set 'stop={}'."
        )
    stages.untuned_contenders(study)
    make_plan(stages.tuning_study(study, plan.SPHERE))
    simulator.preflight()
    with open_job(KIND, study, folder, options) as job:
        try:
            if not job.is_finished:
                _announce_cost(job)
                _compare(job, _prepare(job))
        finally:
            export(job)
        result = read_transfer(job.database)
        with tolerating_export_errors():
            marks = {STAND_IN_COLUMN: study.stand_in} if study.stand_in else {}
            table = result.comparison.assign(**marks)
            replace_file(job.folder / "comparison.csv", table.to_csv(index=False))
        return result


KIND = JobKind(
    name="transfer",
    sections=(
        *("seed", *PROBLEM, "warm_start", "optimizer", "validation", "pool"),
        *("landscape", "tuning", "transfer"),
    ),
    has_results=lambda database: EvaluationLog(database).has_results(),
    carry_out=_carry_out,
    read=read_transfer,
    simulates=lambda study: True,
)


def _announce_cost(job: Job) -> None:
    """One simulation of the baseline turns the count into hours."""
    study = job.study
    samples, compared = plan.most_simulations(study)
    workers = count_workers(study.pool, study.require_simulator().memory_per_worker)
    job.database.put(STAGE, None)
    start = _start(job)
    with open_monitor(job.folder, visible=job.options.progress) as monitor:
        monitor.say(
            f"This study takes up to {counted(samples + compared, 'simulation')}: "
            f"{samples:,} for the landscape and {compared:,} for the comparison."
        )
        baseline = EvaluationLog(job.database).baseline()
        if baseline is None:
            with job.open_pool(workers=1) as pool:
                baseline = simulate_baseline(job, pool, monitor, start)
        if not baseline.feasible:
            raise StudyError(
                "constraints: a transfer study compares gains over the baseline, which must keep "
                f"to them, but {breaches(study, baseline.outputs, baseline.outputs)}. "
                "Give other defaults or limits, and another folder with --out."
            )
        seconds = baseline.seconds / len(study.cases())
        monitor.say(
            f"The baseline took {duration(seconds)}, so on {counted(workers, 'worker')} "
            f"that is about {duration((samples + compared) * seconds / workers)}, "
            "and some minutes of tuning for each reference."
        )


def _start(job: Job) -> dict[str, float] | None:
    """All runs begin at a warm start's point. Their step sizes are part of what is compared."""
    warm = warm_start_of(job)
    return warm.parameters if warm else None


def _prepare(job: Job) -> list[Contender]:
    """Run the first two stages, or read them back, and fix who takes part."""
    found = stages.sample_landscape(job)
    contenders = stages.untuned_contenders(job.study)
    for function, origin in stages.choose_references(job.study, found).items():
        contenders += stages.tune_on(job, function, origin)
    contenders.sort(key=lambda contender: contender.iterations)
    if plan.stored_plan(job.database) not in ([], contenders):
        raise StudyError(
            f"The study now leads to other CMA-ES settings than those that {job.folder} compares. "
            "Undo the change to resume, or start afresh in another folder with --out."
        )
    with job.database.transaction():
        plan.store_plan(job.database, contenders)
        job.database.put(BEST_SAMPLE, found.best.objective if found.is_feasible else None)
        job.database.put(STAGE, None)
    return contenders


def _compare(job: Job, contenders: list[Contender]) -> None:
    with (
        open_monitor(job.folder, visible=job.options.progress) as monitor,
        job.open_pool() as pool,
    ):
        start = _start(job)
        simulate_baseline(job, pool, monitor, start)
        searches = [
            Search(
                job,
                contender.config,
                contender.iterations,
                plan.seed_of(job.study, repeat),
                plan.run_number(contenders, index, repeat),
                start,
            )
            for repeat in range(job.study.transfer.runs)
            for index, contender in enumerate(contenders)
        ]
        pace, total = Pace(), sum(search.iterations for search in searches)
        note = f"{counted(len(searches), 'run')} side by side"
        for _ in drive(searches, pool, monitor):
            done = sum(search.progress for search in searches)
            job.record_progress("iteration", done, total)
            monitor.show("iteration", done, total, note, pace.seconds_left(done, total))
