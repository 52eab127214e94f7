"""Where a search begins, given old results. They are read once, and the outcome is stored."""

import dataclasses
import logging
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from simtune.core.errors import StudyError
from simtune.core.records import Result
from simtune.files.tables.table import read_table
from simtune.files.writing import STAND_IN_COLUMN
from simtune.problem.scoring import judged, loss
from simtune.problem.space import Space
from simtune.runtime.job import Job
from simtune.search.recommendation import recommend
from simtune.search.reuse import import_reusable
from simtune.store.entries import Entry
from simtune.store.store import read_store
from simtune.study.identity import refuse_stand_in
from simtune.study.result_table import objective_names, read_results, units_differ
from simtune.study.study import Study
from simtune_optimizer.config import CMAConfig

log = logging.getLogger(__name__)

MAX_ROWS = 100_000
RUNNER_UP_SHARE = 0.1  # of the old results, whose spread sets the first step size
FEWEST_RUNNERS_UP = 3
SMALLEST_SIGMA = 0.05  # an old run may have converged on a model that has changed since


@dataclass(frozen=True)
class WarmStart:
    """The point at which a search begins, and how closely the good old results surround it."""

    parameters: dict[str, int | float]
    spread: float | None  # of the best old results around it, as a share of each range
    results: int  # how many old ones had a value
    unmatched: list[str] = dataclasses.field(default_factory=list)  # parameters that they lack

    def unmatched_note(self, study: Study) -> list[str]:
        """Say which parameters begin at their defaults, if any do."""
        if not self.unmatched:
            return []
        names = ", ".join(self.unmatched)
        return [f"These are not in {study.warm_start}, and start anew at their defaults: {names}"]

    def adapt(self, config: CMAConfig) -> CMAConfig:
        """Return the configuration with a first step size no larger than the old results need."""
        if self.spread is None:
            return config
        sigma = min(max(self.spread, SMALLEST_SIGMA), config.sigma0)
        return dataclasses.replace(config, sigma0=sigma)


WARM_START = Entry[WarmStart | None]("warm_start", None)


@dataclass(frozen=True)
class _OldResult:
    parameters: dict[str, float]  # those that it shares with the study
    objective: float
    outputs: dict[str, float]
    is_baseline: bool = False
    is_recommended: bool = False
    was_infeasible: bool = False  # by its own study's constraints


def warm_start_of(job: Job) -> WarmStart | None:
    """Return the job's warm start, if it has one. Only a new job reads the old results."""
    source = job.study.warm_start
    if source is None:
        return None
    if source == job.folder.resolve():
        raise StudyError(f"warm_start: {source} is this run's own folder. Name another with --out.")
    if job.store.evaluations().latest_iteration() is None:
        with job.store.transaction():
            warm = read_warm_start(job.study, source)
            job.store.put(WARM_START, warm)
            for note in warm.unmatched_note(job.study):
                log.warning("%s", note)
            if source.is_dir():
                import_reusable(job, source)
    return job.store.get(WARM_START)


def read_warm_start(study: Study, source: Path) -> WarmStart:
    """Choose the starting point from a results folder or a table."""
    if not source.exists():
        raise StudyError(f"warm_start: there is no folder or table {source}")
    old = _from_folder(study, source) if source.is_dir() else _from_table(study, source)
    old = _ranked(study, [each for each in old if math.isfinite(each.objective)])
    if not old:
        raise StudyError(f"warm_start: {source} holds no result for {study.output or 'objective'}")
    best = {name: study.free[name].nearest(value) for name, value in old[0].parameters.items()}
    start = Space(study).allowed(best)
    runners_up = old[1 : 1 + max(FEWEST_RUNNERS_UP, round(RUNNER_UP_SHARE * len(old)))]
    # A parameter that the old results lack has all of its range still to be searched.
    unmatched = [name for name in study.free if name not in old[0].parameters]
    is_known = len(runners_up) >= FEWEST_RUNNERS_UP and not unmatched
    spread = _spread(study, start, runners_up) if is_known else None
    return WarmStart(start, spread, len(old), unmatched)


def _ranked(study: Study, old: Sequence[_OldResult]) -> list[_OldResult]:
    """Sort old results by this study's constraints, as far as they tell, and then by objective."""
    baseline = next((each.outputs for each in old if each.is_baseline), {})

    def merit(each: _OldResult) -> tuple[float, bool, bool, float]:
        result = judged(study, Result("ok", each.objective, each.outputs, "", 0.0, None), baseline)
        is_suspect = each.was_infeasible and bool(study.output_constraints)
        return result.violation or 0.0, is_suspect, not each.is_recommended, loss(study, result)

    return sorted(old, key=merit)


def _spread(study: Study, start: dict[str, float], runners_up: Sequence[_OldResult]) -> float:
    """Return the root mean square of their offsets from the start, in shares of each range."""
    offsets = [
        parameter.to_unit(parameter.nearest(each.parameters[name])) - parameter.to_unit(start[name])
        for each in runners_up
        for name, parameter in study.free.items()
    ]
    return math.sqrt(statistics.fmean(offset**2 for offset in offsets))


def _from_folder(study: Study, folder: Path) -> list[_OldResult]:
    with read_store(folder) as store:
        earlier = store.study()
        evaluations = [each for each in store.evaluations(run=None) if each.role != "validation"]
        best = recommend(store, earlier).best
    refuse_stand_in(study, f"warm_start: {folder}", earlier.stand_in)
    shared = [name for name in study.free if name in earlier.parameters]
    if not shared:
        raise StudyError(f"warm_start: {folder} has none of this study's free parameters")
    for name in shared:
        now, then = study.parameters[name].unit, earlier.parameters[name].unit
        if units_differ(now, then):
            raise StudyError(f"warm_start: {folder} has {name} in {then!r}, and not in {now!r}")
    is_same_output = study.output in (None, earlier.output) or earlier.output is None
    is_same_aim = (
        is_same_output
        and study.objective.goal == earlier.objective.goal
        and study.constraints == earlier.constraints
    )
    if best and is_same_aim:  # with its figures on fresh seeds, if it was validated
        evaluations = [*(each for each in evaluations if each.id != best.id), best]
    return [
        _OldResult(
            {name: each.parameters[name] for name in shared},
            each.objective if is_same_output else each.outputs.get(study.output or "", math.nan),
            each.outputs,
            is_baseline=each.role == "baseline",
            is_recommended=each is best,
        )
        for each in evaluations
        if each.objective is not None
    ]


def _from_table(study: Study, path: Path) -> list[_OldResult]:
    objective = objective_names(study.output)
    header = read_table(path, [objective], MAX_ROWS).header
    shared = {
        name: parameter
        for name, parameter in study.free.items()
        if header.find(f"x.{name}", name) is not None
    }
    if not shared:
        raise StudyError(f"{header.place}: no column is named after one of the free parameters")
    limited = (
        name for each in study.constraints.values() for name in each.watched(study.scenarios)
    )
    outputs = {
        name: [f"y.{name}", name] for name in limited if header.find(f"y.{name}", name) is not None
    }
    labels = ["role", "status", "feasible", STAND_IN_COLUMN]
    rows = read_results(path, shared, {"": objective, **outputs}, labels, MAX_ROWS)
    for row in rows:
        refuse_stand_in(study, f"warm_start: {row.place}", row.labels[STAND_IN_COLUMN])
    return [
        _OldResult(
            row.parameters,
            row.outputs[""],
            {name: value for name, value in row.outputs.items() if math.isfinite(value)},
            is_baseline=row.labels["role"] == "baseline",
            was_infeasible=row.labels["feasible"] in ("false", "falsch")
            or any(map(math.isnan, row.outputs.values())),
        )
        for row in rows
        if row.labels["role"] != "validation"
    ]
