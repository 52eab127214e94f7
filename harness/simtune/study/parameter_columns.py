"""Decides what each column of a parameter table means, so that none that matters is passed over."""

import difflib
import logging
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from simtune.core.errors import StudyError
from simtune.files.tables.header import Header, loosely
from simtune.files.tables.numbers import BLANKS
from simtune.files.tables.table import Row, Table
from simtune.study import parameter_words as words
from simtune.study.parameter_words import ParameterKeys

log = logging.getLogger(__name__)

_IDENTIFIER = re.compile(r"[A-Za-z_][\w.,()\[\]]*", re.ASCII)


@dataclass(frozen=True)
class Columns:
    """The columns of a parameter table that are read, by what they mean."""

    keys: dict[str, int]  # "name", and the keys of `[parameters]`
    tuned: list[int]
    log: list[int]
    kinds: list[int]

    def __contains__(self, column: int) -> bool:
        return column in (*self.keys.values(), *self.tuned, *self.log, *self.kinds)


def find_columns(table: Table) -> Columns:
    """Decide from the headings, and where need be the cells, what each column means."""
    header = table.header
    keys = {}
    for key, headings in words.HEADINGS.items():
        if (first := header.find(*headings)) is not None:
            # A # before the first heading may be numpy's, so it counts only beside another match.
            uncommented = _headed(header, headings)
            keys[key] = uncommented[0] if uncommented else first
    if _is_petab(header):
        keys["name"] = _headed(header, [words.PETAB_ID])[0]
    names, heading = filled_cells(table.rows, keys["name"]), header.headings[keys["name"]]
    if names and all(map(str.isdigit, names)):
        raise StudyError(f"{header.place}: {heading!r} holds numbers; head the names with 'name'")
    return Columns(
        keys,
        tuned=_headed(header, words.TUNED_HEADINGS),
        log=_headed(header, words.LOG_HEADINGS),
        # Under "type" there may as well be words like "spring" and "damper".
        kinds=[
            column
            for column in _headed(header, words.KIND_HEADINGS)
            if any(_is_kind(text) for text in filled_cells(table.rows, column))
        ],
    )


def filled_cells(rows: Sequence[Row], column: int) -> list[str]:
    """Return the column's cells in lower case, without the blank ones."""
    return [text for row in rows if (text := row.text(column).lower()) not in BLANKS]


def overlooked(
    table: Table, columns: Columns, rows: list[tuple[Row, ParameterKeys]]
) -> Iterator[str]:
    """Name each column that is not read, and yet may be more than a comment."""
    header = table.header
    for column, heading in enumerate(header.headings):
        if column in columns or heading.startswith("#"):
            continue
        if column in _headed(header, words.START_PRIOR_HEADINGS):
            if filled_cells(table.rows, column):
                log.warning(
                    "%s: %s is not used; a search starts at the defaults.", header.place, heading
                )
        elif doubt := _doubt(table, columns, column, rows):
            yield f"{header.place}: {doubt} If it is a comment, begin its heading with #"


def _headed(header: Header, headings: Sequence[str]) -> list[int]:
    """Return the columns that have one of these headings, and are not marked as comments."""
    return [
        column
        for column in header.find_all(headings)
        if not header.headings[column].startswith("#")
    ]


def _is_petab(header: Header) -> bool:
    """Say whether this is a PEtab table, in which parameterName is only a label."""
    own_headings = ["estimate", "parameterScale", "nominalValue"]
    is_spelt_so = words.PETAB_ID in header.headings
    return bool(_headed(header, [words.PETAB_ID])) and (is_spelt_so or header.has(own_headings))


def _is_kind(text: str) -> bool:
    return loosely(text) in words.KINDS or loosely(text) in words.UNSUPPORTED_KINDS


def _doubt(
    table: Table, columns: Columns, column: int, rows: list[tuple[Row, ParameterKeys]]
) -> str | None:
    """Say why a column that is not read may matter, if it may."""
    header, heading = table.header, table.header.headings[column]
    parameters = [row for row, _ in rows]
    cells = filled_cells(parameters, column)
    for key, chosen in columns.keys.items():
        if column in _headed(header, words.HEADINGS[key]):
            if not _conflicts(header, parameters, key, chosen, column):
                return None
            return (
                f"{header.headings[chosen]!r} and {heading!r} differ, and either may be the {key}."
            )
    if cells and column in _headed(header, words.UNSUPPORTED_HEADINGS):
        return f"the column {heading!r} would change the problem, and simtune cannot apply it."
    unknown = f"unknown column {heading!r}" if heading else f"column {column + 1} has no heading"
    absent = [key for key in words.HEADINGS if key not in columns.keys]
    if meant := difflib.get_close_matches(loosely(heading), absent, n=1, cutoff=0.75):
        return f"{unknown}; did you mean {meant[0]!r}?"
    if _is_numbering(cells, len(rows), heading):
        return None
    if column not in _headed(header, words.COMMENT_HEADINGS):
        if cells and all(cell in words.SWITCHES for cell in cells):
            return f"{unknown}; for a switch, write 'tune', 'frozen', 'integer' or 'log'."
        if setting := next(filter(_changes_a_parameter, cells), None):
            return f"{unknown}; for words like {setting!r}, write 'type'."
    if "default" in absent and _lies_within_bounds(table, column, rows):
        return f"{unknown}; did you mean 'default'?"
    return None


def _conflicts(header: Header, rows: list[Row], key: str, chosen: int, other: int) -> bool:
    """Say whether a second column for one key says something else than the first."""
    texts = [row.text(other) for row in rows if row.text(other).lower() not in BLANKS]
    if all(
        row.text(other) == row.text(chosen) or row.text(other).lower() in BLANKS for row in rows
    ):
        return False
    if key != "name":
        return True
    are_names = all(map(_IDENTIFIER.fullmatch, texts))
    return are_names and not _is_petab(header)  # otherwise they are labels or row numbers


def _changes_a_parameter(text: str) -> bool:
    meaning = words.KINDS.get(loosely(text), {})
    return any(value in (True, "log") for value in meaning.values())


def _is_numbering(cells: list[str], rows: int, heading: str) -> bool:
    """Say whether the cells count the rows: from 1, or from 0 under no heading, as pandas does."""
    starts = (1,) if heading else (0, 1)
    return any(cells == [str(n) for n in range(start, start + rows)] for start in starts)


def _lies_within_bounds(table: Table, column: int, rows: list[tuple[Row, ParameterKeys]]) -> bool:
    numbers = table.numbers([column])
    try:
        values = [(numbers.read(row, column), entry) for row, entry in rows]
    except StudyError:
        return False
    filled = [(value, entry) for value, entry in values if value is not None]
    return bool(filled) and all(
        float(entry.get("lower", math.inf)) <= value <= float(entry.get("upper", -math.inf))
        for value, entry in filled
    )
