"""`simtune transfer`: say the cost, find look-alikes, tune on them, and compare the sets."""

from pathlib import Path

from simtune.core.errors import StudyError
from simtune.core.wording import counted, duration
from simtune.files.writing import STAND_IN_COLUMN, replace_file
from simtune.jobs.transfer import plan, stages
from simtune.jobs.transfer.plan import PLAN, ComparedSet
from simtune.jobs.transfer.result import BEST_SAMPLE, TransferResult, read_transfer
from simtune.jobs.tune.planning import make_plan
from simtune.problem.scoring import breaches
from simtune.runtime.default_folder import default_folder
from simtune.runtime.event_loop import open_event_loop
from simtune.runtime.job import Job, JobKind, JobOptions
from simtune.runtime.opening import open_job
from simtune.runtime.pace import Pace
from simtune.runtime.pools import count_workers
from simtune.search.baseline import simulate_baseline
from simtune.search.exports import export, tolerating_export_errors
from simtune.search.loop import run_searches
from simtune.search.optimizer import check_algorithm
from simtune.search.search import Search
from simtune.search.warm_start import warm_start_of
from simtune.store.entries import STAGE
from simtune.study.reading import Overrides, read_study
from simtune.study.stop_settings import StopSettings
from simtune.study.study import PROBLEM, Study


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
    check_algorithm(study)
    stages.untuned_sets(study)
    make_plan(stages.tuning_study(study, plan.SPHERE))
    simulator.preflight()
    with open_job(KIND, study, folder, options) as job:
        try:
            if not job.is_finished:
                _announce_cost(job)
                _compare(job, _choose_sets(job))
        finally:
            export(job)
        result = read_transfer(job.store)
        with tolerating_export_errors():
            marks = {STAND_IN_COLUMN: study.stand_in} if study.stand_in else {}
            table = result.comparison.assign(**marks)
            replace_file(job.folder / "comparison.csv", table.to_csv(index=False))
        return result


def _write_report(folder: Path, out: Path) -> Path:
    from simtune.jobs.transfer.page import build_page  # matplotlib is slow to load
    from simtune.reporting.report import write_report

    return write_report(folder, out, build_page)


KIND = JobKind(
    name="transfer",
    sections=(
        "seed",
        *PROBLEM,
        "warm_start",
        "optimizer",
        "validation",
        "pool",
        "landscape",
        "tuning",
        "transfer",
    ),
    has_results=lambda store: store.evaluations().has_results(),
    carry_out=_carry_out,
    read=read_transfer,
    write_report=_write_report,
    simulates=lambda study: True,
)


def _announce_cost(job: Job) -> None:
    """Say how many simulations the study takes and, from the baseline's time, how long."""
    study = job.study
    for_landscape, for_comparison = plan.most_simulations(study)
    simulations = for_landscape + for_comparison
    workers = count_workers(study.pool, study.require_simulator().memory_per_worker)
    job.store.put(STAGE, None)
    start = _starting_point(job)
    with open_event_loop(job.folder, visible=job.options.progress) as loop:
        loop.progress.say(
            f"This study takes up to {counted(simulations, 'simulation')}: "
            f"{for_landscape:,} for the landscape and {for_comparison:,} for the comparison."
        )
        baseline = job.store.evaluations().baseline()
        if baseline is None:
            with job.open_pool(workers=1) as pool:
                baseline = simulate_baseline(job, pool, loop, start)
        if not baseline.feasible:
            raise StudyError(
                "constraints: a transfer study compares gains over the baseline, which must keep "
                f"to them, but {breaches(study, baseline.outputs, baseline.outputs)}. "
                "Give other defaults or limits, and another folder with --out."
            )
        seconds = baseline.seconds / len(study.cases())
        loop.progress.say(
            f"The baseline took {duration(seconds)}, so on {counted(workers, 'worker')} "
            f"that is about {duration(simulations * seconds / workers)}, "
            "and some minutes of tuning for each reference."
        )


def _starting_point(job: Job) -> dict[str, float] | None:
    """Return the warm start's point, if there is one, at which every run begins.

    Its step size is not used, because the step sizes are part of what is compared.
    """
    warm = warm_start_of(job)
    return warm.parameters if warm else None


def _choose_sets(job: Job) -> list[ComparedSet]:
    """Run the first two stages, or read them back, and store and return the sets to compare."""
    landscape = stages.sample_landscape(job)
    compared_sets = stages.untuned_sets(job.study)
    for function, origin in stages.choose_references(job.study, landscape).items():
        compared_sets += stages.tune_on(job, function, origin)
    compared_sets.sort(key=lambda compared_set: compared_set.iterations)
    if job.store.get(PLAN) not in ([], compared_sets):
        raise StudyError(
            f"The study now leads to other CMA-ES settings than those that {job.folder} compares. "
            "Undo the change to resume, or start afresh in another folder with --out."
        )
    with job.store.transaction():
        job.store.put(PLAN, compared_sets)
        job.store.put(BEST_SAMPLE, landscape.best.objective if landscape.is_feasible else None)
        job.store.put(STAGE, None)
    return compared_sets


def _compare(job: Job, compared_sets: list[ComparedSet]) -> None:
    """Run every set on the simulator, side by side, `transfer.runs` times each."""
    with (
        open_event_loop(job.folder, visible=job.options.progress) as loop,
        job.open_pool() as pool,
    ):
        start = _starting_point(job)
        simulate_baseline(job, pool, loop, start)
        searches = [
            Search(
                job,
                compared_set.algorithm,
                compared_set.config,
                compared_set.iterations,
                plan.seed_of(job.study, repeat),
                plan.run_number(compared_sets, index, repeat),
                start,
            )
            for repeat in range(job.study.transfer.runs)
            for index, compared_set in enumerate(compared_sets)
        ]
        pace = Pace()
        total = sum(search.budget.iterations for search in searches)
        note = f"{counted(len(searches), 'run')} side by side"
        for _ in run_searches(searches, pool, loop):
            done = sum(search.progress for search in searches)
            job.record_progress("iteration", done, total)
            loop.progress.show("iteration", done, total, note, pace.seconds_left(done, total))
