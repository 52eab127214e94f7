"""Parses a place in a MATLAB variable, such as `axle(2).gain`, so that it can travel as data."""

import itertools
import re
from collections.abc import Mapping

IDENTIFIER = r"[A-Za-z][A-Za-z0-9_]{0,62}"
INDEX = r"\( *[1-9][0-9]* *(?:, *[1-9][0-9]* *)*\)"
PART = f"{IDENTIFIER}(?:{INDEX})?"

# A field's name, or the subscripts of one element.
Step = str | tuple[float, ...]


def is_identifier(text: str) -> bool:
    return re.fullmatch(IDENTIFIER, text) is not None


def parse(text: str) -> list[Step]:
    """Split a place into its steps: `"a(2).b"` gives `["a", (2.0,), "b"]`.

    Raises `ValueError` for anything but such a place.
    """
    if not re.fullmatch(rf"{PART}(?:\.{PART})*", text):
        raise ValueError(f"{text!r} is not a MATLAB name such as gain, ctrl.kp or table(2,3)")
    return [
        tuple(map(float, token[1:-1].split(","))) if token[0] == "(" else token
        for token in re.findall(f"{IDENTIFIER}|{INDEX}", text)
    ]


def check_distinct(places: Mapping[str, list[Step]]) -> None:
    """Raise `ValueError` if setting one place would overwrite another."""
    for (first, one), (second, other) in itertools.combinations(places.items(), 2):
        if one[: len(other)] == other[: len(one)]:
            raise ValueError(f"{first!r} and {second!r} would overwrite each other")
