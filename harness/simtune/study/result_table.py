"""Simulations that exist already: a column for each parameter, or an evaluations.csv."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from simtune.core.errors import StudyError, list_faults
from simtune.files.tables.header import loosely
from simtune.files.tables.numbers import is_number
from simtune.files.tables.table import Names, Numbers, Row, Table, read_table
from simtune.study.parameters import Parameter

ROUNDING = 1e-9  # Excel saves about ten digits in a CSV file, which can push a value past a bound
SUMMARIES = {
    *("total", "sum", "mean", "average", "avg", "median", "min", "max", "minimum", "maximum"),
    *("std", "stdev", "summe", "gesamt", "ergebnis", "gesamtergebnis", "mittelwert", "stabw"),
}


@dataclass(frozen=True)
class OldResult:
    place: str  # like "old.csv, line 7"
    parameters: dict[str, float]  # finite, but perhaps outside the bounds
    outputs: dict[str, float]  # NaN where the table has no value
    labels: dict[str, str]  # in lower case; empty where the table has no such column


def objective_names(output: str | None) -> Names:
    return [f"y.{output}", output, "objective"] if output else ["objective"]


def read_results(
    path: Path,
    parameters: Mapping[str, Parameter],
    outputs: Mapping[str, Names],
    labels: Sequence[str],
    max_rows: int,
) -> list[OldResult]:
    """Each of `outputs` must head a column under one of its names. `labels` are optional texts.

    A frozen parameter without a column gets its default.
    """
    inputs: dict[str, Names] = {name: [f"x.{name}", name] for name in parameters}
    free = [names for name, names in inputs.items() if not parameters[name].frozen]
    table = read_table(path, [*free, *outputs.values()], max_rows)
    defaults = {name: p.baseline for name, p in parameters.items()}
    inputs = {name: names for name, names in inputs.items() if table.header.has(names)}
    x, y = ({k: table.header.find(*n) or 0 for k, n in part.items()} for part in (inputs, outputs))
    texts = {label: table.header.find(label) for label in labels}
    rows = _check_units(table, {column: parameters[name].unit for name, column in x.items()})
    columns = [*x.values(), *y.values()]
    while rows and _is_footer(rows[-1], columns):
        rows = rows[:-1]
    rows = [row for row in rows if any(row.cells[column] != "" for column in columns)]
    numbers = table.numbers(columns)
    results, faults = [], []
    for row in rows:
        try:
            values = {name: _value(numbers, row, at, parameters[name]) for name, at in x.items()}
            measured = {key: numbers.read(row, column) for key, column in y.items()}
        except StudyError as fault:
            faults.append(str(fault))
            continue
        results.append(
            OldResult(
                row.place,
                defaults | values,
                {key: math.nan if value is None else value for key, value in measured.items()},
                {key: "" if at is None else row.text(at).lower() for key, at in texts.items()},
            )
        )
    if faults:
        raise StudyError(list_faults(faults))
    return results


def _is_footer(row: Row, columns: Sequence[int]) -> bool:
    """A note, or an average, which would pass for one more simulation."""
    first = next(cell for cell in row.cells if cell != "")
    return loosely(str(first)) in SUMMARIES or not any(is_number(row.cells[c]) for c in columns)


def _check_units(table: Table, units: Mapping[int, str]) -> list[Row]:
    """Compare the units in or below the header with the study's. Returns the rows of values."""
    rows, header = table.rows, table.header
    stated = {column: header.units[column] for column in units}
    if rows and not any(is_number(cell) and cell not in ("1", 1.0) for cell in rows[0].cells):
        below = {column: rows[0].text(column) for column in units}
        if not all(map(is_number, below.values())):
            stated, rows = {c: below[c].strip("[]()") or stated[c] for c in units}, rows[1:]
    for column, unit in units.items():
        if units_differ(unit, stated[column]):
            raise StudyError(
                f"{header.place}: {header.headings[column]} is in {stated[column]!r}, "
                f"but the study's unit is {unit!r}"
            )
    return rows


def units_differ(one: str, other: str) -> bool:
    """A unit that is not stated fits any."""
    return bool(one and other) and _unit(one) != _unit(other)


def _unit(text: str) -> str:
    return loosely(text).translate(dict.fromkeys(map(ord, "*·^"))).removeprefix("1")


def _value(numbers: Numbers, row: Row, column: int, parameter: Parameter) -> float:
    value = numbers.read(row, column, parameter.unit)
    if value is None or not math.isfinite(value):
        heading = numbers.header.headings[column]
        raise StudyError(f"{row.place}: {heading} is {row.text(column)!r}, and needs a number")
    nearest = min(max(value, parameter.lower), parameter.upper)
    return nearest if math.isclose(value, nearest, rel_tol=ROUNDING) else value
