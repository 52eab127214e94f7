"""Finds columns by their headings, whatever their case and spacing, and with or without a unit."""

import functools
import re
import unicodedata
from collections.abc import Sequence

from simtune.core.errors import StudyError

# "gain [N/m]", "gain (N/m)", "gain / N" or "gain in N"; but k(2) and k(1,2) are names.
_WITH_UNIT = re.compile(r"(.+?)(?: ?\[(.*)\]| ?\((?![\d, ]+\))(.*)\)| (?:/|in) (\S+))")


def loosely(text: str) -> str:
    """Return a form in which different spellings of one heading or word are equal."""
    return re.sub(r"[\s_'-]+", "", unicodedata.normalize("NFKC", text).casefold()).rstrip(":.*?")


class Header:
    """A table's row of headings, with the unit that each states. `place` is for messages."""

    def __init__(self, place: str, headings: Sequence[str]) -> None:
        self.place = place
        self.headings = [" ".join(heading.split()) for heading in headings]
        self.units: list[str] = []
        self._index: dict[tuple[int, str], list[int]] = {}  # exact, without the unit, then loose
        for column, heading in enumerate(self.headings):
            if column == 0:
                heading = heading.removeprefix("#").strip()  # as numpy's savetxt writes it
            match = _WITH_UNIT.fullmatch(heading) if len(heading) < 300 else None
            bare, *units = match.groups("") if match else [heading]
            self.units.append("".join(units).strip())
            for form in {(0, heading), (1, bare), (2, loosely(heading)), (2, loosely(bare))}:
                self._index.setdefault(form, []).append(column)

    def has(self, names: Sequence[str]) -> bool:
        """Say whether any of these names heads a column."""
        return bool(self._columns(names))

    def find(self, *names: str) -> int | None:
        """Return the column of the first of these names that heads one. Raises if it heads two."""
        columns = self._columns(names)
        if len(columns) > 1:
            raise StudyError(f"{self.place}: more than one column {self.headings[columns[0]]!r}")
        return columns[0] if columns else None

    def find_all(self, names: Sequence[str]) -> list[int]:
        """Return every column that one of these names heads, in the order of the names."""
        forms = (form for name in names for form in enumerate(_spellings(name)))
        return list(dict.fromkeys(column for form in forms for column in self._index.get(form, [])))

    def _columns(self, names: Sequence[str]) -> list[int]:
        """Return the columns of the first name that heads any, in its most exact spelling."""
        forms = (form for name in names for form in enumerate(_spellings(name)))
        return next(filter(None, map(self._index.get, forms)), [])


@functools.cache
def _spellings(name: str) -> tuple[str, str, str]:
    """Return what to look for among the exact, the unitless and the loose headings."""
    return name, name, loosely(name)
