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
    "total",
    "sum",
    "mean",
    "average",
    "avg",
    "median",
    "min",
    "max",
    "minimum",
    "maximum",
    "std",
    "stdev",
    "summe",
    "gesamt",
    "ergebnis",
    "gesamtergebnis",
    "mittelwert",
    "stabw",
}


@dataclass(frozen=True)
class OldResult:
    """One row of a table of old results."""

    place: str  # like "old.csv, line 7"
    parameters: dict[str, float]  # finite, but perhaps outside the bounds
    outputs: dict[str, float]  # NaN where the table has no value
    labels: dict[str, str]  # in lower case; empty where the table has no such column


def objective_names(output: str | None) -> Names:
    """List the headings that the objective's column may have, the preferred one first."""
    return [f"y.{output}", output, "objective"] if output else ["objective"]


def read_results(
    path: Path,
    parameters: Mapping[str, Parameter],
    outputs: Mapping[str, Names],
    labels: Sequence[str],
    max_rows: int,
) -> list[OldResult]:
    """Read a table of old results, or raise a `StudyError` with the faults of all its rows.

    Each of `outputs` must head a column under one of its names. `labels` are optional texts. A
    frozen parameter without a column gets its default.
    """
    inputs: dict[str, Names] = {name: [f"x.{name}", name] for name in parameters}
    free = [names for name, names in inputs.items() if not parameters[name].frozen]
    table = read_table(path, [*free, *outputs.values()], max_rows)
    defaults = {name: parameter.baseline for name, parameter in parameters.items()}
    inputs = {name: names for name, names in inputs.items() if table.header.has(names)}
    input_columns = {name: table.header.find(*names) or 0 for name, names in inputs.items()}
    output_columns = {name: table.header.find(*names) or 0 for name, names in outputs.items()}
    label_columns = {label: table.header.find(label) for label in labels}
    units = {column: parameters[name].unit for name, column in input_columns.items()}
    rows = _check_units(table, units)
    columns = [*input_columns.values(), *output_columns.values()]
    while rows and _is_footer(rows[-1], columns):
        rows = rows[:-1]
    rows = [row for row in rows if any(row.cells[column] != "" for column in columns)]
    numbers = table.numbers(columns)
    results, faults = [], []
    for row in rows:
        try:
            values = {
                name: _value(numbers, row, column, parameters[name])
                for name, column in input_columns.items()
            }
            measured = {key: numbers.read(row, column) for key, column in output_columns.items()}
        except StudyError as fault:
            faults.append(str(fault))
            continue
        results.append(
            OldResult(
                row.place,
                defaults | values,
                {key: math.nan if value is None else value for key, value in measured.items()},
                {
                    key: "" if column is None else row.text(column).lower()
                    for key, column in label_columns.items()
                },
            )
        )
    if faults:
        raise StudyError(list_faults(faults))
    return results


def _is_footer(row: Row, columns: Sequence[int]) -> bool:
    """Say whether a row is a remark, or an average that would pass for one more simulation."""
    first = next(cell for cell in row.cells if cell != "")
    has_numbers = any(is_number(row.cells[column]) for column in columns)
    return loosely(str(first)) in SUMMARIES or not has_numbers


def _check_units(table: Table, units: Mapping[int, str]) -> list[Row]:
    """Compare the units in or below the header with the study's, and return the rows of values."""
    rows, header = table.rows, table.header
    stated = {column: header.units[column] for column in units}
    if rows and not any(is_number(cell) and cell not in ("1", 1.0) for cell in rows[0].cells):
        below = {column: rows[0].text(column) for column in units}
        if not all(map(is_number, below.values())):
            stated = {column: below[column].strip("[]()") or stated[column] for column in units}
            rows = rows[1:]
    for column, unit in units.items():
        if units_differ(unit, stated[column]):
            raise StudyError(
                f"{header.place}: {header.headings[column]} is in {stated[column]!r}, "
                f"but the study's unit is {unit!r}"
            )
    return rows


def units_differ(one: str, other: str) -> bool:
    """Say whether two units differ in more than spelling. One that is not stated fits any."""
    return bool(one and other) and _unit(one) != _unit(other)


def _unit(text: str) -> str:
    return loosely(text).translate(dict.fromkeys(map(ord, "*·^"))).removeprefix("1")


def _value(numbers: Numbers, row: Row, column: int, parameter: Parameter) -> float:
    """Read a parameter's value, and put it on its bound if only rounding took it outside."""
    value = numbers.read(row, column, parameter.unit)
    if value is None or not math.isfinite(value):
        heading = numbers.header.headings[column]
        raise StudyError(f"{row.place}: {heading} is {row.text(column)!r}, and needs a number")
    nearest = min(max(value, parameter.lower), parameter.upper)
    return nearest if math.isclose(value, nearest, rel_tol=ROUNDING) else value
