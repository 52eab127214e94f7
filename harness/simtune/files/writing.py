"""The files derived from the store. Each is replaced whole, so a reader never sees half of one."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from simtune.files.results_folder import draft_of

STAND_IN_COLUMN = "stand_in"

# Where a spreadsheet would begin a formula. A German one splits this file at semicolons instead.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "]*[-+=@])""")


def replace_file(path: Path, text: str) -> None:
    """Write a file by way of a draft, so that it is either whole or unchanged."""
    draft = draft_of(path)
    try:
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def csv_text(
    header: Sequence[str], rows: Iterable[Sequence[object]], stand_in: str | None = None
) -> str:
    """Format a table. Each row of the mock's or a surrogate's results says whose they are."""
    if stand_in:
        header, rows = [*header, STAND_IN_COLUMN], ([*row, stand_in] for row in rows)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in (header, *rows):
        writer.writerow([_as_text(cell) if type(cell) is str else cell for cell in row])
    return text.getvalue()


def _as_text(cell: str) -> str:
    """Put an apostrophe wherever a spreadsheet would take what follows for a formula."""
    return _FORMULA_START.sub("'", cell.replace("\r", "\n"))
