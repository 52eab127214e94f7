"""Reads `parameters = "table.csv"`: one row a parameter, with the keys of `[parameters]`."""

import contextlib
import math
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from simtune.core.errors import StudyError, list_faults
from simtune.files.tables.header import Header, loosely
from simtune.files.tables.numbers import BLANKS, SPREADSHEET_ERROR, is_number
from simtune.files.tables.table import Numbers, Row, Table, read_table
from simtune.study.parameter_columns import Columns, filled_cells, find_columns, overlooked
from simtune.study.parameter_words import HEADINGS, KINDS, SCALES, SWITCHES, ParameterKeys
from simtune.study.parameters import Parameter
from simtune.study.result_table import SUMMARIES, units_differ

MAX_ROWS = 1000
RANGE_KEYS = ("lower", "upper", "scale")


@dataclass(frozen=True)
class ParameterTable:
    """The rows that could be read and the faults of the others, so that all show at once."""

    entries: dict[str, ParameterKeys]
    places: dict[str, str]
    faults: list[str]


def read_parameter_table(path: Path) -> dict[str, ParameterKeys]:
    """Return a table's parameters by name, or raise a `StudyError` with all its faults."""
    table = scan_parameter_table(path)
    if table.faults:
        raise StudyError(list_faults(table.faults))
    return table.entries


def scan_parameter_table(path: Path) -> ParameterTable:
    """Read a table, and collect its rows' faults. Raises if no parameter can be read at all."""
    name_headings, *others = HEADINGS.values()
    table = read_table(path, [name_headings], MAX_ROWS + 1, optional=others)  # + a row of units
    columns = find_columns(table)
    numeric = [column for key, column in columns.keys.items() if _takes(key, float)]
    numbers = table.numbers(numeric)
    result = ParameterTable({}, {}, [])
    rows = {}
    for row in table.rows:
        name = row.text(columns.keys["name"])
        if row is table.rows[-1] and _is_total(name, table, numbers, numeric):
            break
        if not name or name.strip("[]()") in BLANKS:  # a remark or a row of units
            if any(is_number(row.cells[column]) for column in numeric):
                result.faults.append(f"{row.place}: the parameter has no name")
        elif SPREADSHEET_ERROR.fullmatch(name):
            result.faults.append(f"{row.place}: the name is a spreadsheet's error, {name}")
        elif name in result.places:
            first = result.places[name].rpartition(", ")[2]
            result.faults.append(f"{row.place}: {name!r} appears twice, first in {first}")
        else:
            result.places[name], rows[name] = row.place, row
            entry, faults = _read_row(table, row, columns, numbers)
            faults += _unit_faults(row, entry, table.header, numeric)
            result.faults.extend(faults)
            if not faults:
                result.entries[name] = entry
    if not result.entries:
        raise StudyError(
            list_faults(result.faults or [f"{path} has no parameter below its header"])
        )
    valid_rows = [(rows[name], entry) for name, entry in result.entries.items()]
    result.faults.extend(overlooked(table, columns, valid_rows))
    return result


def _is_total(name: str, table: Table, numbers: Numbers, columns: list[int]) -> bool:
    """Say whether the last row is Excel's row of sums.

    A parameter may be called "total" too, so the numbers must add up.
    """
    if loosely(name) not in SUMMARIES:
        return False
    for column in columns:
        with contextlib.suppress(StudyError):
            *parts, total = (numbers.read(each, column) or 0 for each in table.rows)
            if total and len(parts) > 1 and math.isclose(total, sum(parts), rel_tol=1e-3):
                return True
    return False


def _takes(key: str, kind: type) -> bool:
    """Say whether a key of `[parameters]` takes values of this type."""
    annotation = Parameter.model_fields[key].annotation if key != "name" else str
    return kind in (annotation, *typing.get_args(annotation))


def _read_row(
    table: Table, row: Row, columns: Columns, numbers: Numbers
) -> tuple[ParameterKeys, list[str]]:
    """Read the keys' own columns, and add what the other columns imply."""
    entry, faults = _entry(row, columns.keys, numbers)
    sources = dict(columns.keys)
    headings = table.header.headings
    for column in [*columns.tuned, *columns.log, *columns.kinds]:
        try:
            implied = _implied(table, row, columns, column)
        except ValueError as cause:
            return entry, [
                *faults,
                f"{row.place}: {headings[column]} is {row.text(column)!r}, {cause}",
            ]
        for key, value in implied.items():
            if key not in entry:
                entry[key], sources[key] = value, column
            elif entry[key] != value:
                both = f"{headings[sources[key]]} and {headings[column]}"
                return entry, [*faults, f"{row.place}: {both} contradict each other"]
    if (
        entry.get("frozen") is True
        and sources["frozen"] in columns.tuned
        and not _has_valid_range(entry)
    ):
        # As in PEtab, the range of a parameter that is not estimated may hold anything.
        kept = {key: column for key, column in columns.keys.items() if key not in RANGE_KEYS}
        faults = _entry(row, kept, numbers)[1]
        entry = {key: value for key, value in entry.items() if key not in RANGE_KEYS}
    return entry, faults


def _has_valid_range(entry: ParameterKeys) -> bool:
    """Say whether the entry has a range, and one that suits its default and its scale."""
    lower, default, upper = (
        float(entry.get(key, math.nan)) for key in ("lower", "default", "upper")
    )
    return lower <= default <= upper and (lower > 0 or entry.get("scale") != "log")


def _implied(table: Table, row: Row, columns: Columns, column: int) -> ParameterKeys:
    """Return the keys that a cell gives in other words. Raises `ValueError` with the cause."""
    word = row.text(column).lower()
    if column in columns.tuned:
        cells = filled_cells(table.rows, column)
        return {"frozen": not _is_tuned(word, cells)} if cells else {}
    if word in BLANKS:
        return {}
    if column in columns.log:
        if word in SWITCHES:
            return {"scale": "log" if SWITCHES[word] else "linear"}
        if word in SCALES:
            return {"scale": SCALES[word]}
        raise ValueError("and needs yes or no")
    if word == "discrete" and "step" in columns.keys and filled_cells([row], columns.keys["step"]):
        return {}
    if loosely(word) not in KINDS:
        raise ValueError("and needs real, integer, log or fixed")
    return KINDS[loosely(word)]


def _is_tuned(word: str, column: list[str]) -> bool:
    """Read a switch. A blank is the opposite of the others, where only one kind is marked."""
    marked = {SWITCHES[cell] for cell in column if cell in SWITCHES}
    if word in SWITCHES:
        return SWITCHES[word]
    if word in BLANKS and len(marked) < 2:
        return True not in marked
    raise ValueError("and needs yes or no")


def _entry(
    row: Row, columns: Mapping[str, int], numbers: Numbers
) -> tuple[ParameterKeys, list[str]]:
    """Read a row's cells in the keys' own columns, and return the entry and its faults."""
    entry: ParameterKeys = {}
    faults = []
    unit = row.text(columns["unit"]) if "unit" in columns else ""
    for key, column in columns.items():
        text, word = row.text(column), row.text(column).lower()
        if key == "name" or not text or (word in BLANKS and key != "unit"):
            continue
        if _takes(key, bool) and word in SWITCHES:
            entry[key] = SWITCHES[word]
        elif _takes(key, float):
            try:
                value = numbers.read(row, column, unit)
            except StudyError as fault:
                faults.append(str(fault))
                continue
            if value is not None and math.isfinite(value):
                entry[key] = value
            else:
                faults.append(f"{row.place}: {key} is {text!r}, and needs a finite number")
        else:
            entry[key] = SCALES.get(word, word) if key == "scale" else text
    return entry, faults


def _unit_faults(row: Row, entry: ParameterKeys, header: Header, columns: list[int]) -> list[str]:
    """Report the first column whose heading states another unit than the row does."""
    unit = str(entry.get("unit", ""))
    return [
        f"{row.place}: the unit is {unit!r}, but a column is headed {header.headings[column]!r}"
        for column in columns
        if row.text(column) and units_differ(unit, header.units[column])
    ][:1]
