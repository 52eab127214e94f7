"""Numbers in cells, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable

from simtune.files.tables.sheets import Cell

BLANKS = {"", "-", "--", "—", "nan", "-nan", "na", "n/a", "n.a.", "k.a.", "none", "null"}
SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|DIV/0!|[A-ZÄÖÜ]+[!?])")

_SPELLINGS = str.maketrans("−–’\u00a0\u202f\u2009", "--'   ")
_AS_TEXT = re.compile(r"""'(.*)|="(.*)\"""")  # two ways to keep Excel from converting a number
_WITH_MARK = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*([{mark}]\d*)?([eE][+-]?\d+)?"
        rf"|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+([{mark}]\d*)?)",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_TO_PYTHON = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
# What German Excel makes of 1.23456789012, whose point it takes for a thousands separator.
_MANGLED = re.compile(r"-?\d{1,3}(\.\d{3}){3,}(?<!000)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{2,4}|\d\d?[.-] ?\w{3}|[^\W\d]{3}[ -]\d\d")


def decimal_mark(cells: Iterable[Cell], separator: str) -> str | None:
    """Return the decimal mark of these cells, or None if it is in doubt.

    That is the one that the unambiguous numbers agree on, or else the one that the separator
    implies.
    """
    texts = {_plain(cell) for cell in cells if isinstance(cell, str)}
    marks = {possible[0] for possible in map(_marks, texts) if len(possible) == 1}
    implied = {",": ".", ";": ","}.get(separator)
    if len(marks) > 1:
        return None
    mark = marks.pop() if marks else ""
    if mark and (separator != "," or mark == implied):
        return mark
    # On a weak clue, a mark may be taken for the decimal one, but never for a thousands separator.
    other = {".": ",", ",": "."}.get(mark or implied or "", "")
    is_doubtful = any(other in text and len(_marks(text)) > 1 for text in texts)
    return None if is_doubtful else mark or implied


def to_number(cell: Cell, mark: str | None) -> float | None:
    """Read a cell as a number: None for a blank, and NaN for an error like #DIV/0!.

    For anything else, a `ValueError` says what the cell holds.
    """
    if isinstance(cell, float):
        return cell
    text = _plain(cell)
    if text.lower() in BLANKS:
        return None
    readings = {mark: _value(text, mark) for mark in _marks(text)}
    if not readings:
        return _to_special(text)
    if _MANGLED.fullmatch(text):
        raise ValueError(
            "which looks like a decimal number whose point a spreadsheet took for a thousands "
            "separator; use the original file"
        )
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    if mark is None:
        small, large = sorted(readings.values(), key=abs)
        raise ValueError(f"which may mean {small:g} or {large:g}; write {text}0 or {large:g}")
    return readings[mark]


def is_number(cell: Cell) -> bool:
    """Say whether a cell is a number with either decimal mark."""
    return isinstance(cell, float) or bool(_marks(_plain(cell)))


def _plain(text: str) -> str:
    """Strip Excel's text markers, and turn typographic signs and spaces into ASCII."""
    text = text.strip()
    if text[:1] in "'=" and (match := _AS_TEXT.fullmatch(text)):
        text = match[match.lastindex or 0]
    return text if text.isascii() else text.translate(_SPELLINGS)


def _marks(text: str) -> list[str]:
    """Return the decimal marks with which the text is a number."""
    return [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(text)]


def _value(text: str, mark: str) -> float:
    return float(text.translate(_TO_PYTHON[mark]))


def _to_special(text: str) -> float:
    """Read a spreadsheet's error or an infinity, or raise `ValueError` with what the text is."""
    if SPREADSHEET_ERROR.fullmatch(text):
        return math.nan
    if re.fullmatch(r"[+-]?inf(inity)?", text, re.IGNORECASE | re.ASCII):
        return float(text)
    if text.endswith("%") and _marks(text[:-1].strip()):
        raise ValueError("and a percentage may mean either number; write it without the sign")
    if _DATE.fullmatch(text):
        raise ValueError("which is a date; a spreadsheet may have made it from a number like 1.5")
    raise ValueError("which is not a number")
