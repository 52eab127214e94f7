"""Checks on the numbers in a call. Each returns the plain value or raises StudyError."""

import math
from collections.abc import Iterable
from numbers import Integral, Real

from simtune.core.errors import StudyError


def whole(name: str, value: object, least: float = 1, most: float = math.inf) -> int:
    """Return the argument `name` as an int, if it is a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise StudyError(f"{name} must be a whole number, not {value!r}")
    if not least <= int(value) <= most:
        allowed = f"at least {least}" if most == math.inf else f"from {least} to {most}"
        raise StudyError(f"{name} must be {allowed}, not {value}")
    return int(value)


def distinct_wholes(name: str, values: object, least: int, most: int) -> list[int]:
    """Return the argument `name` as a list, if it holds whole numbers in range and no repeat."""
    if not isinstance(values, Iterable) or isinstance(values, str):
        raise StudyError(f"{name} must be a list or range of whole numbers, not {values!r}")
    numbers = [whole(f"each of {name}", value, least, most) for value in values]
    if len(set(numbers)) < len(numbers):
        raise StudyError(f"{name} must not repeat a number, but it is {numbers}")
    return numbers


def finite(name: str, value: object) -> float:
    """Return the argument `name` as a float, if it is a finite number."""
    if not isinstance(value, Real) or not math.isfinite(value):
        raise StudyError(f"{name} must be a finite number, not {value!r}")
    return float(value)
