"""Turns a file into rows of cells, in each way that it might be meant."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from simtune.core.errors import StudyError

MAX_FILE_BYTES = 100_000_000
SEPARATORS = "\t;,|"

Cell = str | float  # only a workbook stores numbers as such
Line = tuple[int, list[Cell]]  # its number as an editor shows it, and its cells


@dataclass(frozen=True)
class Sheet:
    """A workbook's sheet, or a text as one separator splits it. `lines` can be read once."""

    name: str  # for messages
    lines: Iterator[Line]
    separator: str = ""
    line_word: str = "line"

    def place(self, number: int) -> str:
        """Name a line of this sheet for a message."""
        return f"{self.name}, {self.line_word} {number}"


def read_sheets(path: Path) -> list[Sheet]:
    """Read a workbook's sheets, or a text file as one sheet for each possible separator.

    Of the latter, the one that shows the header is right.
    """
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise StudyError(f"Cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise StudyError(f"Cannot read {str(path)!r}: {error}") from error
    if len(data) > MAX_FILE_BYTES:
        raise StudyError(f"{path}: a table may hold {MAX_FILE_BYTES / 1e6:g} MB at most")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise StudyError(f"{path} is an old .xls or has a password; save it as a plain .xlsx")
    if data.startswith(b"PK\x03\x04"):
        from simtune.files.tables.workbook import read_workbook  # openpyxl loads numpy

        return read_workbook(str(path), data)
    import ftfy

    try:
        text, _ = ftfy.guess_bytes(data)  # Excel writes Windows-1252, UTF-8 or UTF-16
    except UnicodeError as error:
        raise StudyError(f"{path} is damaged: {error}") from error
    if "\0" in text:
        raise StudyError(f"{path} is not a table; save it as .xlsx, or as CSV in UTF-8")
    return [
        Sheet(str(path), _split(str(path), text, separator), separator) for separator in SEPARATORS
    ]


def split_first_column(sheet: Sheet, lines: Iterable[Line], separator: str) -> Sheet:
    """Split lines again whose first cell holds the whole row.

    German Excel opens a comma-separated file as one column, and saves it that way.
    """
    texts = ((number, sheet.separator.join(map(str, cells))) for number, cells in lines)
    split = (
        (number, cells)
        for number, text in texts
        for _, cells in _split(sheet.name, text, separator)
    )
    return Sheet(sheet.name, split, separator, sheet.line_word)


def _split(name: str, text: str, separator: str) -> Iterator[Line]:
    stream = io.StringIO(text.lstrip("\ufeff"), newline=None)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            yield number, [*cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise StudyError(f"{name}, line {number}: {error}; is a quote left open?") from error
