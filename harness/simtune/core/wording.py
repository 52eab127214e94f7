"""Quantities and sentences that several messages share."""

from pathlib import Path


def duration(seconds: float) -> str:
    """Write a time in the unit that suits it, such as "40 s" or "2.5 h"."""
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, such as "1 seat" or "1,200 seats"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def results_in(folder: Path, *names: str) -> str:
    """Return the last line of a summary, which points to those of the named files that exist."""
    present = [name for name in names if (folder / name).exists()]
    if not present:
        return f"Results are in {folder}."
    *others, last = present
    listed = f"{', '.join(others)} and {last}" if others else last
    return f"Results are in {folder}: see {listed}."


def stand_in_warning(stand_in: str | None) -> str:
    """Say that results are the mock's or a surrogate's, or nothing if they are real."""
    return f"These results come from {stand_in}, not from a real model." if stand_in else ""
