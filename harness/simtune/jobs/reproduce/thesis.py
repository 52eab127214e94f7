"""`simtune reproduce thesis`: the experiment of Lubben (2017), at equal budgets."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any

from simtune.core.errors import StudyError
from simtune.jobs.reproduce.thesis_result import (
    METHODS,
    PROBLEMS,
    ThesisResult,
    export,
    read_thesis,
)
from simtune.jobs.tune.executor import open_executor
from simtune.jobs.tune.planning import make_plan
from simtune.jobs.tune.scoring import Scorer
from simtune.jobs.tune.tasks import SharedRunSettings, settings_of
from simtune.runtime.job import Job, JobKind, JobOptions
from simtune.runtime.opening import open_job
from simtune.runtime.pace import Pace
from simtune.store.entries import Entry
from simtune.study.reading import Overrides, read_study
from simtune.study.study import Study
from simtune_optimizer.tuning.front import find_winners
from simtune_optimizer.tuning.plan import Plan, TrialLog
from simtune_optimizer.tuning.runs import Experiment, RunRequest, together
from simtune_optimizer.tuning.verdicts import compare

DIMENSIONS = (2, 3, 5)
EVALUATIONS_PER_DIMENSION = 1000
CHOSEN_DIMENSIONS = Entry[list[int]]("dimensions", [])
EXPERIMENT = {
    "pool.seats": 1,
    "tuning.method": "ga",
    "tuning.functions": list(range(1, 25)),
    "tuning.instances": list(range(32)),
    "tuning.runs": 1,
    "tuning.unseen_instances": 128,
    "tuning.trials": 240,
}
QUICK = {"tuning.instances": list(range(8)), "tuning.unseen_instances": 16, "tuning.trials": 48}
# The experiment itself sets these, for each problem and method.
FIXED = (
    "pool.seats",
    "tuning.method",
    "tuning.dimension",
    "tuning.budgets",
    "tuning.ranges",
    "tuning.ranking",
    "tuning.target",
)


def reproduce_thesis(
    out: str | Path | None = None,
    *,
    quick: bool = False,
    dimensions: Iterable[int] | None = None,
    overrides: Overrides | None = None,
    progress: bool = True,
) -> ThesisResult:
    """Tune each BBOB function in each dimension by four methods. The same call again resumes."""
    _refuse_fixed(overrides)
    settings = EXPERIMENT | QUICK if quick else EXPERIMENT
    study = read_study(Study(), {**settings, **(overrides or {})})
    folder = out or Path("runs", "thesis-quick" if quick else "thesis")
    return _carry_out(study, Path(folder), JobOptions(progress=progress), dimensions or DIMENSIONS)


def _carry_out(
    study: Study, folder: Path, options: JobOptions, dimensions: Iterable[int] = ()
) -> ThesisResult:
    dimensions = sorted(set(dimensions))
    for dimension in dimensions:
        _plans(study, 1, dimension)  # refuse a wrong one before there is a folder
    with open_job(KIND, study, folder, options) as job:
        chosen = dimensions or job.store.get(CHOSEN_DIMENSIONS) or list(DIMENSIONS)
        job.store.put(CHOSEN_DIMENSIONS, chosen)
        _solve_missing(job, options.progress)
        result = read_thesis(job.store)
        export(result)
        return result


def _write_report(folder: Path, out: Path) -> Path:
    from simtune.jobs.reproduce.thesis_page import build_page  # matplotlib is slow to load
    from simtune.reporting.report import write_report

    return write_report(folder, out, build_page)


KIND = JobKind(
    name="reproduce thesis",
    sections=("seed", "tuning", "pool"),
    has_results=lambda store: store.tuning.has_task_results() or bool(store.get(PROBLEMS)),
    carry_out=_carry_out,
    read=read_thesis,
    write_report=_write_report,
    check_overrides=lambda overrides: _refuse_fixed(overrides),
)


def _refuse_fixed(overrides: Overrides | None) -> None:
    """Refuse an override of a setting that the experiment sets itself."""
    for key in FIXED:
        if key in (overrides or {}):
            raise StudyError(f"--set {key}: the thesis's experiment sets that itself")


def _solve_missing(job: Job, progress: bool) -> None:
    """Tune each problem that has no stored result yet, and store its rows as it finishes."""
    store, tuning = job.store, job.study.tuning
    problems = list(product(tuning.functions or (), store.get(CHOSEN_DIMENSIONS)))
    # Rows of a smaller number of trials give way when that has been raised.
    rows = [row for row in store.get(PROBLEMS) if row["trials"] == tuning.trials]
    solved = {(row["function"], row["dimension"]) for row in rows}
    missing = [problem for problem in problems if problem not in solved]
    done = len(problems) - len(missing)
    pace = Pace()
    job.record_progress("problem", done, len(problems))
    if not missing:
        return
    with open_executor(job.study.pool, job.folder, progress=progress) as (executor, loop):
        scorer = Scorer(store, executor)
        pace.seconds_left(done, len(problems))
        for function, dimension in missing:
            plans, bench = _plans(job.study, function, dimension)
            labels = {"function": function, "dimension": dimension, "trials": tuning.trials}
            rows += [labels | row for row in scorer.carry_out(_compare_methods(plans), bench)]
            done += 1
            with store.transaction():
                store.put(PROBLEMS, rows)
                store.tuning.clear_task_results()  # only an unfinished problem replays them
                job.record_progress("problem", done, len(problems))
            note = f"f{function} in {dimension}-D"
            left = pace.seconds_left(done, len(problems))
            loop.progress.show("problem", done, len(problems), note, left)


def _plans(study: Study, function: int, dimension: int) -> tuple[list[Plan], SharedRunSettings]:
    """Return each method's plan for one problem, and the settings that all their runs share.

    The MIES is the thesis's own; the two stages and their wide ranges are its proposals.
    """
    plans = []
    for method in METHODS:
        settings = {
            "tuning.method": method,
            "tuning.functions": [function],
            "tuning.dimension": dimension,
            "tuning.budgets": [EVALUATIONS_PER_DIMENSION * dimension],
            "tuning.ranges": "thesis" if method == "mies" else "wide",
        }
        plan, bench = make_plan(read_study(study, settings))
        plans.append(plan)
    return plans, bench


def _compare_methods(plans: list[Plan]) -> Experiment[list[dict[str, Any]]]:
    """Find each method's winner, score it on unseen instances, and compare it with the GA's."""
    (budget,) = plans[0].budgets
    ranking = plans[0].ranking
    trial_logs = [TrialLog() for _ in plans]
    found = yield from together(map(find_winners, plans, trial_logs))
    winners = [winner[budget] for winner in found]
    outcomes = yield [RunRequest(winner, (budget,), plans[0].validation) for winner in winners]
    ga = outcomes[METHODS.index("ga")][budget]
    rows = []
    by_method = zip(METHODS, winners, outcomes, trial_logs, strict=True)
    for method, winner, outcome, trial_log in by_method:
        comparison = compare(outcome[budget], ga, ranking)
        own = comparison.own
        rows.append(
            {
                "method": method,
                "ert": own.value.ert,
                "ert_low": own.low.ert,
                "ert_high": own.high.ert,
                "fce": own.value.fce,
                "beats_ga": ranking.key(own.value) < ranking.key(comparison.rival.value),
                "verdict": comparison.verdict,
                "search_runs": sum(trial.runs for trial in trial_log.trials),
                "structure": winner.structure,
                "config": settings_of(winner),
                "progress": _best_so_far(trial_log),
            }
        )
    return rows


def _best_so_far(trial_log: TrialLog) -> list[tuple[float, float]]:
    """Return the best ERT and FCE after each generation, among the trials with all their runs."""
    runs = max(trial.runs for trial in trial_log.trials)
    complete = [trial for trial in trial_log.trials if trial.runs == runs]
    best = []
    for generation in range(complete[-1].generation + 1):
        so_far = [trial.scores for trial in complete if trial.generation <= generation]
        best.append(min((scores.ert, scores.fce) for scores in so_far))
    return best
