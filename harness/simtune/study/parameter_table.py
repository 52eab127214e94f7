"""Reads `parameters = "table.csv"`: one row a parameter, with the keys of `[parameters]`."""

import contextlib
import difflib
import math
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from simtune.errors import StudyError, list_faults
from simtune.study.parameters import Parameter
from simtune.tables.header import Header, loosely
from simtune.tables.numbers import BLANKS, SPREADSHEET_ERROR, is_number
from simtune.tables.results import SUMMARIES, units_differ
from simtune.tables.table import Numbers, Row, Table, read_table

MAX_ROWS = 1000

_SYNONYMS = {
    "name": "parameter name, parameter, param, variable, bezeichner, bezeichnung",
    "lower": "min, minimum, lower bound, lower limit, min value, low, lb, untergrenze, "
    "untere grenze, minimalwert",
    "upper": "max, maximum, upper bound, upper limit, max value, high, ub, obergrenze, "
    "obere grenze, maximalwert",
    "default": "default value, baseline, nominal, initial, initial value, start, start value, x0, "
    "standard, standardwert, defaultwert, startwert, vorgabe, value, wert",
    "scale": "scaling, skala, skalierung",
    "step": "step size, increment, schritt, schrittweite, raster",
    "unit": "units, einheit",
    "integer": "ganzzahlig",
    "frozen": "fixed, constant, locked, fest, fixiert, konstant, eingefroren",
}
HEADINGS = {
    key: [key, *filter(None, _SYNONYMS.get(key, "").split(", "))]
    for key in ("name", *Parameter.model_fields)
}
SCALES = {"lin": "linear", "logarithmic": "log", "logarithmisch": "log", "log10": "log"}
YES, NO = {"true", "wahr", "yes", "ja", "x", "1"}, {"false", "falsch", "no", "nein", "0"}

Entry = dict[str, float | str | bool]


@dataclass(frozen=True)
class ParameterTable:
    """The rows that could be read and the faults of the others, so that all show at once."""

    entries: dict[str, Entry]
    places: dict[str, str]
    faults: list[str]


def read_parameter_table(path: Path) -> dict[str, Entry]:
    table = scan_parameter_table(path)
    if table.faults:
        raise StudyError(list_faults(table.faults))
    return table.entries


def scan_parameter_table(path: Path) -> ParameterTable:
    name_headings, *others = HEADINGS.values()
    table = read_table(path, [name_headings], MAX_ROWS + 1, optional=others)  # + a row of units
    found = {key: table.header.find(*names) for key, names in HEADINGS.items()}
    columns = {key: column for key, column in found.items() if column is not None}
    numeric = [column for key, column in columns.items() if _takes(key, float)]
    numbers = table.numbers(numeric)
    result = ParameterTable({}, {}, [])
    rows = {}
    for row in table.rows:
        name = row.text(columns["name"])
        if row is table.rows[-1] and _is_total(name, table, numbers, numeric):
            break
        if not name or name.strip("[]()") in BLANKS:  # a note or a row of units, unless ...
            if any(is_number(row.cells[column]) for column in numeric):
                result.faults.append(f"{row.place}: the parameter has no name")
        elif SPREADSHEET_ERROR.fullmatch(name):
            result.faults.append(f"{row.place}: the name is a spreadsheet's error, {name}")
        elif name in result.places:
            first = result.places[name].rpartition(", ")[2]
            result.faults.append(f"{row.place}: {name!r} appears twice, first in {first}")
        else:
            result.places[name], rows[name] = row.place, row
            entry, faults = _entry(row, columns, numbers)
            faults += _other_units(row, entry, table.header, numeric)
            result.faults.extend(faults)
            if not faults:
                result.entries[name] = entry
    if not result.entries:
        raise StudyError(
            list_faults(result.faults or [f"{path} has no parameter below its header"])
        )
    result.faults.extend(
        _overlooked(table, columns, [(rows[n], e) for n, e in result.entries.items()])
    )
    return result


def _is_total(name: str, table: Table, numbers: Numbers, columns: list[int]) -> bool:
    """Excel's row of sums. A parameter may be called "total" too, so the numbers must add up."""
    if loosely(name) not in SUMMARIES:
        return False
    for column in columns:
        with contextlib.suppress(StudyError):
            *parts, total = (numbers.read(each, column) or 0 for each in table.rows)
            if total and len(parts) > 1 and math.isclose(total, sum(parts), rel_tol=1e-3):
                return True
    return False


def _takes(key: str, kind: type) -> bool:
    annotation = Parameter.model_fields[key].annotation if key != "name" else str
    return kind in (annotation, *typing.get_args(annotation))


def _entry(row: Row, columns: Mapping[str, int], numbers: Numbers) -> tuple[Entry, list[str]]:
    entry: Entry = {}
    faults = []
    unit = row.text(columns["unit"]) if "unit" in columns else ""
    for key, column in columns.items():
        text, word = row.text(column), row.text(column).lower()
        if key == "name" or not text or (word in BLANKS and key != "unit"):
            continue
        if _takes(key, bool) and word in YES | NO:
            entry[key] = word in YES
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


def _other_units(row: Row, entry: Entry, header: Header, columns: list[int]) -> list[str]:
    unit = str(entry.get("unit", ""))
    return [
        f"{row.place}: the unit is {unit!r}, but a column is headed {header.headings[column]!r}"
        for column in columns
        if row.text(column) and units_differ(unit, header.units[column])
    ][:1]


def _overlooked(
    table: Table, columns: Mapping[str, int], rows: list[tuple[Row, Entry]]
) -> Iterator[str]:
    """Other columns are comments, unless ignoring one would quietly change the study."""
    header = table.header
    absent = [key for key in HEADINGS if key not in columns]
    for column, heading in enumerate(header.headings):
        if column in columns.values() or heading.startswith("#"):
            continue
        meant = difflib.get_close_matches(loosely(heading), absent, n=1, cutoff=0.75)
        if not meant and "default" in absent and _lies_within_bounds(table, column, rows):
            meant = ["default"]
        if meant:
            yield (
                f"{header.place}: unknown column {heading!r}; did you mean {meant[0]!r}? "
                "If it is a comment, begin its heading with #"
            )


def _lies_within_bounds(table: Table, column: int, rows: list[tuple[Row, Entry]]) -> bool:
    numbers = table.numbers([column])
    try:
        values = [(numbers.read(row, column), entry) for row, entry in rows]
    except StudyError:
        return False
    filled = [(value, entry) for value, entry in values if value is not None]
    is_numbering = [value for value, _ in values] == list(range(1, len(rows) + 1))
    return (
        bool(filled)
        and not is_numbering
        and all(
            float(entry.get("lower", math.inf)) <= value <= float(entry.get("upper", -math.inf))
            for value, entry in filled
        )
    )
