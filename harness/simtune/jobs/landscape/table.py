"""Samples that exist already, from a table: plain columns, or an evaluations.csv."""

import math
from pathlib import Path

from simtune.core.errors import StudyError, list_faults
from simtune.files.writing import STAND_IN_COLUMN
from simtune.study.identity import refuse_stand_in
from simtune.study.landscape_settings import MAX_SAMPLES
from simtune.study.parameters import Parameter
from simtune.study.result_table import ROUNDING, OldResult, objective_names, read_results
from simtune.study.study import Study


def read_table(path: Path, study: Study) -> list[OldResult]:
    """Read the samples in a table, and refuse values that the study does not allow."""
    outputs = {"objective": objective_names(study.output)}
    labels = ["role", STAND_IN_COLUMN]
    rows = read_results(path, study.parameters, outputs, labels, MAX_SAMPLES + 1)  # + a baseline
    if study.simulator:
        for row in rows:
            refuse_stand_in(study, f"landscape.table: {row.place}", row.labels[STAND_IN_COLUMN])
    faults = [
        f"{row.place}: {name} is {row.parameters[name]!r}, {cause}"
        for row in rows
        for name, parameter in study.parameters.items()
        if (cause := _objection(row.parameters[name], parameter))
    ]
    if faults:
        raise StudyError(list_faults(faults))
    return rows


def _objection(value: float, parameter: Parameter) -> str:
    """Return why the parameter cannot have this value, or "" if it can."""
    if parameter.frozen and not math.isclose(value, parameter.baseline, rel_tol=ROUNDING):
        return f"but the study freezes it at {parameter.baseline!r}"
    if not parameter.lower <= value <= parameter.upper:
        return f"not within [{parameter.lower!r}, {parameter.upper!r}]"
    return ""
