"""The one reader of tables: finds the header, and gives the rows below it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from simtune.core.errors import StudyError
from simtune.files.tables.header import Header, loosely
from simtune.files.tables.numbers import SPREADSHEET_ERROR, decimal_mark, is_number, to_number
from simtune.files.tables.sheets import Cell, Line, Sheet, read_sheets, split_first_column

HEADER_WITHIN = 50  # filled rows; titles and notes may stand above it

Names = Sequence[str]  # the headings that one column may have, the preferred one first

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\u00ad"))


@dataclass(frozen=True)
class Row:
    """One row below the header."""

    place: str  # like "table.csv, line 7"
    cells: list[Cell]  # at least one for each heading

    def text(self, column: int) -> str:
        """Return a cell as text, and a workbook's whole number without its decimal point."""
        cell = self.cells[column]
        return cell.strip() if isinstance(cell, str) else repr(cell).removesuffix(".0")


@dataclass(frozen=True)
class Table:
    """A header and the rows below it. A workbook's `separator` is empty."""

    header: Header
    rows: list[Row]
    separator: str

    def numbers(self, columns: Iterable[int]) -> "Numbers":
        """Return a reader of these columns, which together show what 1.234 means."""
        cells = (row.cells[column] for column in columns for row in self.rows)
        return Numbers(self.header, decimal_mark(cells, self.separator))


@dataclass(frozen=True)
class Numbers:
    """Reads a table's cells as numbers. `mark` is the decimal mark, or None if it is in doubt."""

    header: Header
    mark: str | None

    def read(self, row: Row, column: int, unit: str = "") -> float | None:
        """Return a cell's number: None for a blank, and NaN for an error like #DIV/0!.

        The cell may end in `unit`.
        """
        cell = row.cells[column]
        if unit and isinstance(cell, str) and is_number(bare := cell.removesuffix(unit).strip()):
            cell = bare
        try:
            return to_number(cell, self.mark)
        except ValueError as cause:
            heading = self.header.headings[column]
            raise StudyError(f"{row.place}: {heading} is {cell!r:.60}, {cause}") from None


def read_table(
    path: Path, needed: Sequence[Names], max_rows: int, optional: Sequence[Names] = ()
) -> Table:
    """Read the table that has the `needed` columns, without its empty rows and # comments."""
    sheet, header = _find_table(path, needed, optional)
    rows = list(islice(_rows(sheet, header, needed), max_rows + 1))
    if len(rows) > max_rows:
        raise StudyError(f"{sheet.name} has more than {max_rows:,} rows, which is the limit")
    return Table(header, rows, sheet.separator)


@dataclass(frozen=True)
class _PossibleHeader:
    """A line near the top of a sheet, taken as its header."""

    sheet: Sheet  # its lines begin below the header
    header: Header
    missing: list[Names]
    optional: int  # how many such columns it has
    is_split_again: bool

    @property
    def rank(self) -> tuple[int, int, int, bool]:
        """A sort key that puts the likeliest header first. A title may well hold a needed word."""
        width = sum(map(bool, self.header.headings))
        return len(self.missing), -self.optional, -width, self.is_split_again


def _find_table(
    path: Path, needed: Sequence[Names], optional: Sequence[Names]
) -> tuple[Sheet, Header]:
    found = [
        header
        for sheet in read_sheets(path)
        for header in _possible_headers(sheet, needed, optional)
    ]
    if not found:
        raise StudyError(f"{path} is empty")
    best = min(found, key=lambda header: header.rank)
    if best.missing:
        raise StudyError(
            f"{best.header.place}: no column {' or '.join(map(repr, best.missing[0][:3]))}. "
            f"Its columns are {', '.join(map(repr, filter(None, best.header.headings))):.600}."
        )
    for other in found:
        if other.sheet.name != best.sheet.name and other.rank[:2] == best.rank[:2]:
            raise StudyError(
                f"{best.sheet.name} and {other.sheet.name} both hold such a table; "
                "hide the sheet that is not meant"
            )
    return best.sheet, best.header


def _possible_headers(
    sheet: Sheet, needed: Sequence[Names], optional: Sequence[Names]
) -> Iterator[_PossibleHeader]:
    lines = _filled(sheet.lines)
    top = list(islice(lines, HEADER_WITHIN))
    for index, (number, cells) in enumerate(top):
        if index and sum(map(is_number, cells)) > len(cells) / 2:
            continue
        below = chain(top[index + 1 :], lines)
        unsplit = replace(sheet, lines=below)
        readings = [(unsplit, cells)]
        for separator in ",;":
            if len(cells) == 1 and separator in str(cells[0]):
                split = split_first_column(sheet, chain([top[index]], below), separator)
                readings.append((split, next(split.lines)[1]))
        for reading, headings in readings:
            header = Header(sheet.place(number), list(map(str, headings)))
            yield _PossibleHeader(
                reading,
                header,
                missing=[names for names in needed if not header.has(names)],
                optional=sum(map(header.has, optional)),
                is_split_again=reading is not unsplit,
            )


def _filled(lines: Iterable[Line]) -> Iterator[Line]:
    """Yield the lines that hold anything, without stray spaces and empty cells at the end."""
    for number, raw in lines:
        cells = [_tidy(cell) if isinstance(cell, str) else cell for cell in raw]
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            yield number, cells


def _tidy(text: str) -> str:
    """Strip invisible characters and outer spaces. Several lines stay, for `_check_quotes`."""
    visible = text if text.isascii() else text.translate(_INVISIBLE)
    return visible if "\n" in visible else visible.strip().rstrip("\x1a")


def _rows(sheet: Sheet, header: Header, needed: Sequence[Names]) -> Iterator[Row]:
    columns = [header.find(*names) or 0 for names in needed]
    meanings: dict[int, str] = {}
    for column, (name, *_) in zip(columns, needed, strict=True):
        if meanings.setdefault(column, name) != name:
            raise StudyError(f"{header.place}: {meanings[column]} and {name} need a column each")
    width = len(header.headings)
    for number, cells in _filled(sheet.lines):
        row = Row(sheet.place(number), cells + [""] * (width - len(cells)))
        if sheet.separator:
            _check_quotes(row, sheet.separator, width)
        is_header = all(
            loosely(row.text(column)) == loosely(header.headings[column]) for column in columns
        )
        if is_header or _is_comment(row.text(0), is_needed=0 in columns):
            continue
        if sheet.separator == "," and len(cells) > width:
            raise StudyError(
                f"{row.place}: {len(cells)} cells under a header of {width}; "
                "a cell with a comma in it needs quotes"
            )
        yield row


def _is_comment(first: str, is_needed: bool) -> bool:
    is_label = re.fullmatch(r"#\d+", first) and not is_needed
    return first.startswith("#") and not (is_label or SPREADSHEET_ERROR.fullmatch(first))


def _check_quotes(row: Row, separator: str, width: int) -> None:
    """Refuse a stray quote, which makes one cell of the rows that follow and so hides them."""
    for cell in row.cells:
        if isinstance(cell, str) and "\n" in cell:
            swallowed = (line.split(separator) for line in cell.split("\n")[1:])
            if any(len(cells) > 1 and any(map(is_number, cells[1:width])) for cells in swallowed):
                raise StudyError(f"{row.place}: a quote is left open, and hides the next rows")
