"""The visible sheets of an .xlsx file, with the values that Excel last computed."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import openpyxl

from simtune.core.errors import StudyError
from simtune.files.tables.sheets import Cell, Line, Sheet

MAX_UNPACKED_BYTES = 300_000_000
EXCEL_ROWS = 1_048_576


def read_workbook(name: str, data: bytes) -> list[Sheet]:
    """Return the visible sheets of the workbook in `data`. `name` is for messages."""
    with _reading(name):
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
    if unpacked > MAX_UNPACKED_BYTES:
        raise StudyError(
            f"{name}: a workbook may unpack to {MAX_UNPACKED_BYTES / 1e6:g} MB at most"
        )
    with _reading(name):
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True)
    return [
        Sheet(f"{name}, sheet {sheet.title!r}", _lines(name, data, sheet), line_word="row")
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    ]


def _lines(name: str, data: bytes, sheet: Any) -> Iterator[Line]:
    """Yield a sheet's rows, with each formula's saved result.

    openpyxl gives formulas or their results. Only both show that a result was never saved.
    """
    rows, results = _rows(name, sheet), None
    for number, row in rows:
        computed = row
        if any(cell.data_type == "f" for cell in row):
            if results is None:
                with _reading(name):
                    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
                results = _rows(name, book[sheet.title])
            computed = next(cells for at, cells in results if at == number)
        yield number, list(map(_cell, row, computed))


def _rows(name: str, sheet: Any) -> Iterator[tuple[int, tuple[Any, ...]]]:
    """Yield the rows that have cells, with their numbers."""
    sheet.reset_dimensions()  # some programs store a wrong size
    rows, numbers = sheet.iter_rows(), count(1)
    while True:
        with _reading(name):
            numbered = zip(numbers, rows, strict=False)
            found = next((pair for pair in numbered if pair[1] or pair[0] > EXCEL_ROWS), None)
        if found is None or found[0] > EXCEL_ROWS:
            return
        yield found


def _cell(written: Any, computed: Any) -> Cell:
    value = computed.value
    if value is None:
        is_unsaved = written.data_type == "f" and computed.data_type == "n"
        return "=(a formula without a saved result)" if is_unsaved else ""
    if isinstance(value, datetime.date):
        return f"{value:%Y-%m-%d}"
    return float(str(value)) if type(value) in (int, float) else str(value)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Turn any error in reading the workbook into a `StudyError`."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not know
            yield
    except Exception as error:  # a damaged file raises whatever zip, XML or openpyxl happen to
        raise StudyError(f"{name} is damaged, or not an .xlsx workbook: {error}") from error
