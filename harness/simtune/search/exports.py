"""Writes evaluations.csv, simulations.csv, best.json and best.m."""

import contextlib
import dataclasses
import json
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from simtune.core.errors import SimtuneError
from simtune.core.records import Evaluation, Result, Simulation
from simtune.files.writing import csv_text, replace_file
from simtune.runtime.job import Job
from simtune.search.matlab_script import matlab_script
from simtune.search.recommendation import recommend
from simtune.store.store import Store
from simtune.study.study import Study

log = logging.getLogger(__name__)

FIXED_COLUMNS = ("id", "iteration", "role", "status", "objective", "seconds")

CsvTable = tuple[list[str], Iterator[list[object]]]  # the header and the rows


def evaluation_table(study: Study, evaluations: Iterable[Evaluation]) -> CsvTable:
    """Return the header and rows of evaluations.csv. It goes through `evaluations` twice.

    The prefixes `x.` and `y.` keep a spreadsheet from running a name as a formula.
    """
    outputs: dict[str, float] = {}
    has_runs = False
    for evaluation in evaluations:
        outputs |= evaluation.outputs
        has_runs |= evaluation.run > 0
    fixed = ["run", *FIXED_COLUMNS] if has_runs else FIXED_COLUMNS
    last = ["feasible"] if study.output_constraints else []

    def row(evaluation: Evaluation) -> list[object]:
        cells = [getattr(evaluation, column) for column in fixed]
        cells += [evaluation.parameters.get(name) for name in study.parameters]
        cells += [evaluation.outputs.get(name) for name in outputs]
        cells += [getattr(evaluation, column) for column in last]
        return cells

    parameter_columns = [f"x.{name}" for name in study.parameters]
    output_columns = [f"y.{name}" for name in outputs]
    return [*fixed, *parameter_columns, *output_columns, *last], map(row, evaluations)


def simulation_table(simulations: Iterable[Simulation]) -> CsvTable:
    """Return the header and rows of simulations.csv. It goes through `simulations` twice."""
    outputs: dict[str, float] = {}
    for simulation in simulations:
        if simulation.result:
            outputs |= simulation.result.outputs

    def row(simulation: Simulation, result: Result) -> list[object]:
        cells: list[object] = [simulation.id, simulation.evaluation, simulation.iteration]
        cells += [simulation.case.scenario, simulation.case.seed]
        cells += [result.status, result.objective, result.seconds]
        cells += [result.outputs.get(name) for name in outputs]
        return cells

    header = ["id", "evaluation", "iteration", "scenario", "seed", "status", "objective", "seconds"]
    header += [f"y.{name}" for name in outputs]
    return header, (row(each, each.result) for each in simulations if each.result)


def write_tables(folder: Path, study: Study, store: Store) -> None:
    """Write evaluations.csv, and simulations.csv if the study has scenarios or seeds."""
    table = evaluation_table(study, store.evaluations(run=None))
    replace_file(folder / "evaluations.csv", csv_text(*table, study.stand_in))
    if study.scenarios or study.is_random:
        table = simulation_table(store.simulations)
        replace_file(folder / "simulations.csv", csv_text(*table, study.stand_in))


def write_best(folder: Path, study: Study, store: Store) -> None:
    """Write best.json and best.m, or remove them while there is nothing to recommend."""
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
    """Turn a failure to write an exported file into a warning, so that the job goes on."""
    try:
        yield
    except (OSError, SimtuneError) as error:  # a spreadsheet may hold a file open
        log.warning("Could not refresh the exported files (%s). A resume writes them again.", error)
