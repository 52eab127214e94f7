"""The first two stages. Each is an ordinary job in a subfolder, which also runs on its own."""

import math
from pathlib import Path

from simtune.jobs.landscape.job import KIND as LANDSCAPE
from simtune.jobs.landscape.result import LandscapeResult
from simtune.jobs.transfer.plan import (
    DEFAULT,
    LANDSCAPE_FOLDER,
    PLAN,
    SPHERE,
    TUNING_FOLDER,
    ComparedSet,
    Origin,
    budgets_of,
    tuned_name,
)
from simtune.jobs.tune.job import KIND as TUNE
from simtune.runtime.job import Job
from simtune.store.entries import STAGE
from simtune.store.store import read_store
from simtune.study.presets import resolve
from simtune.study.study import Study
from simtune_optimizer.config import CMAConfig


def sample_landscape(job: Job) -> LandscapeResult:
    """Run or resume the landscape stage, and return its result."""
    study = job.study.model_copy(update={"report": False})
    folder = _begin_stage(job, LANDSCAPE_FOLDER)
    if job.store.get(PLAN) and folder.exists():
        # A raised timeout would retry samples, and so change what the plan rests on.
        with read_store(folder) as store:
            pool = study.pool.model_copy(update={"timeout": store.study().pool.timeout})
        study = study.model_copy(update={"pool": pool})
    result: LandscapeResult = LANDSCAPE.carry_out(study, folder, job.stage_options)
    return result


def choose_references(study: Study, landscape: LandscapeResult) -> dict[int, Origin]:
    """Return the functions to tune on. The sphere stays a control even where it is near."""
    ranked = [match.function for match in landscape.ranking if isinstance(match.function, int)]
    references: dict[int, Origin] = {SPHERE: "sphere"}
    for function in ranked[: study.transfer.references]:
        references.setdefault(function, "nearest")
    for function in study.transfer.functions:
        references.setdefault(function, "chosen")
    return references


def tune_on(job: Job, function: int, origin: Origin) -> list[ComparedSet]:
    """Run or resume the tuning on one function, and return its set for each budget."""
    folder = _begin_stage(job, TUNING_FOLDER / f"f{function}")
    configs = TUNE.carry_out(tuning_study(job.study, function), folder, job.stage_options).configs
    name = tuned_name(f"f{function}")
    return [
        ComparedSet(name, origin, budget, configs[job.study.schedule(budget).batches])
        for budget in budgets_of(job.study)
    ]


def tuning_study(study: Study, function: int) -> Study:
    """Return the study that tunes on one function.

    Its budgets count batches of candidates, because CMA-ES sees each batch as one step.
    Smaller budgets of `[tuning]` are tuned too: they are cheap, and complete the front.
    """
    schedules = [study.schedule(budget) for budget in budgets_of(study)]
    batch_counts = [schedule.batches for schedule in schedules]
    batch_size = schedules[0].batch_size
    shortest = math.ceil(CMAConfig().population_for(batch_size) / batch_size)
    smaller = [budget for budget in study.tuning.budgets if shortest <= budget < batch_counts[-1]]
    budgets = tuple(sorted({*smaller, *batch_counts}))
    tuning = study.tuning.model_copy(update={"functions": (function,), "budgets": budgets})
    return study.model_copy(update={"report": False, "tuning": tuning})


def untuned_sets(study: Study) -> list[ComparedSet]:
    """Return the default and each preset of `transfer.presets`, at every budget."""

    def compared_set(name: str, budget: int) -> ComparedSet:
        schedule = study.schedule(budget)
        config = resolve(
            name,
            dimension=len(study.free),
            seats=schedule.batch_size,
            iterations=schedule.batches,
            has_start=True,
        )
        origin: Origin = "untuned" if name == DEFAULT else "preset"
        return ComparedSet(name, origin, budget, config, study.algorithm(name))

    names = dict.fromkeys([DEFAULT, *study.transfer.presets])
    return [compared_set(name, budget) for name in names for budget in budgets_of(study)]


def _begin_stage(job: Job, subfolder: Path) -> Path:
    """Record which stage is running, for `simtune status`, and return its folder."""
    job.store.put(STAGE, subfolder.as_posix())
    return job.folder / subfolder
