"""Samples that exist already, from a table: plain columns, or an evaluations.csv."""

from pathlib import Path

from simtune.errors import StudyError, list_faults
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
