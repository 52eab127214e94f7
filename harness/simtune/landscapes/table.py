"""Samples that exist already, from a table: plain columns, or an evaluations.csv."""

import math
from collections.abc import Sequence
from pathlib import Path

from simtune.errors import StudyError, list_faults
from simtune.jobs.job import Job
from simtune.pool.pool import Attempt
from simtune.store.evaluations import EvaluationLog
from simtune.study.landscape_settings import MAX_SAMPLES
from simtune.study.study import Study
from simtune.tables.results import OldResult, objective_names, read_results


def read_table(path: Path, study: Study) -> list[OldResult]:
    outputs = {"objective": objective_names(study.output)}
    rows = read_results(path, study.parameters, outputs, ["role"], MAX_SAMPLES + 1)  # + a baseline
    faults = [
        f"{row.place}: {name} is {row.parameters[name]!r}, not within [{p.lower!r}, {p.upper!r}]"
        for row in rows
        for name, p in study.parameters.items()
        if not p.lower <= row.parameters[name] <= p.upper
    ]
    if faults:
        raise StudyError(list_faults(faults))
    return rows


def store_table(job: Job, rows: Sequence[OldResult]) -> None:
    evaluations = EvaluationLog(job.database)
    if evaluations.latest_iteration() is not None:
        return
    with job.database.transaction():
        for key, row in enumerate(rows):  # ids count from 0 in the same way
            if row.labels["role"] == "baseline":
                evaluations.add_points(0, "baseline", [row.parameters])
            else:
                evaluations.add_points(1, "sample", [row.parameters])
            measured = {"objective": row.outputs["objective"], "outputs": {}}
            attempt = (
                Attempt(key, "ok", measured, "", 0.0, None)
                if math.isfinite(row.outputs["objective"])
                else Attempt(key, "error", None, "the table has no value for it", 0.0, None)
            )
            evaluations.add_attempts([attempt])
