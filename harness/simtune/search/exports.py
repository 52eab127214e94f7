"""What evaluations.csv, simulations.csv, best.json and best.m say."""

import contextlib
import dataclasses
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from simtune.core.errors import SimtuneError
from simtune.core.records import Evaluation, Simulation
from simtune.files.writing import csv_text, replace_file
from simtune.runtime.job import Job
from simtune.search.matlab_script import matlab_script
from simtune.search.recommendation import recommend
from simtune.search.recording import log
from simtune.store.store import Store
from simtune.study.study import Study

FIXED_COLUMNS = ("id", "iteration", "role", "status", "objective", "seconds")

CsvTable = tuple[list[str], Iterator[list[object]]]  # the header and the rows


def evaluation_table(study: Study, evaluations: Iterable[Evaluation]) -> CsvTable:
    """Goes through `evaluations` twice. The prefixes keep a spreadsheet from running a name."""
    outputs: dict[str, float] = {}
    has_runs = False
    for evaluation in evaluations:
        outputs |= evaluation.outputs
        has_runs |= evaluation.run > 0
    fixed = ["run", *FIXED_COLUMNS] if has_runs else FIXED_COLUMNS
    last = ["feasible"] if study.output_constraints else []
    header = [*fixed, *(f"x.{n}" for n in study.parameters), *(f"y.{n}" for n in outputs), *last]
    return header, (
        [
            *(getattr(evaluation, column) for column in fixed),
            *map(evaluation.parameters.get, study.parameters),
            *map(evaluation.outputs.get, outputs),
            *(getattr(evaluation, column) for column in last),
        ]
        for evaluation in evaluations
    )


def simulation_table(simulations: Iterable[Simulation]) -> CsvTable:
    """Goes through `simulations` twice."""
    outputs = dict.fromkeys(n for each in simulations if each.result for n in each.result.outputs)
    header = ["id", "evaluation", "iteration", "scenario", "seed", "status", "objective", "seconds"]
    return [*header, *(f"y.{name}" for name in outputs)], (
        [
            *(each.id, each.evaluation, each.iteration, *each.case),
            *(result.status, result.objective, result.seconds),
            *map(result.outputs.get, outputs),
        ]
        for each in simulations
        if (result := each.result)
    )


def write_tables(folder: Path, study: Study, store: Store) -> None:
    table = evaluation_table(study, store.evaluations(run=None))
    replace_file(folder / "evaluations.csv", csv_text(*table, study.stand_in))
    if study.scenarios or study.is_random:
        table = simulation_table(store.simulations)
        replace_file(folder / "simulations.csv", csv_text(*table, study.stand_in))


def write_best(folder: Path, study: Study, store: Store) -> None:
    """Or remove both files, while there is nothing to recommend."""
    recommendation = recommend(store, study)
    best, baseline = recommendation.best, recommendation.baseline
    if best is None or baseline is None:
        for name in ("best.json", "best.m"):
            (folder / name).unlink(missing_ok=True)
        return
    document: dict[str, object] = {
        "parameters": best.parameters,
        "objective": best.objective,
        "baseline": baseline.objective,
        "id": best.id,
        "iteration": best.iteration,
    }
    if study.stand_in:
        document = {"stand_in": study.stand_in, **document}
    if study.is_random:
        document["validated"] = recommendation.is_validated
    if recommendation.gain:
        document["gain"] = dataclasses.asdict(recommendation.gain)
    if recommendation.note:
        document["note"] = recommendation.note
    replace_file(folder / "best.json", json.dumps(document, indent=2) + "\n")
    replace_file(folder / "best.m", matlab_script(study, best, baseline))


def export(job: Job) -> None:
    """Refresh evaluations.csv, simulations.csv, best.json and best.m."""
    with tolerating_export_errors():
        write_best(job.folder, job.study, job.store)
    with tolerating_export_errors():
        write_tables(job.folder, job.study, job.store)


@contextlib.contextmanager
def tolerating_export_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, SimtuneError) as error:  # a spreadsheet may hold a file open
        log.warning("Could not refresh the exported files (%s). A resume writes them again.", error)
