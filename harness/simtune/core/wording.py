"""Quantities as people read them."""

from pathlib import Path


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def results_in(folder: Path, *names: str) -> str:
    """The last line of a summary. It names those of the files that were written."""
    *others, last = [name for name in names if (folder / name).exists()] or [""]
    present = f"{', '.join(others)} and {last}" if others else last
    return f"Results are in {folder}{present and f': see {present}'}."


def stand_in_warning(stand_in: str | None) -> str:
    """Say that results are the mock's or a surrogate's, or nothing if they are real."""
    return f"These results come from {stand_in}, not from a real model." if stand_in else ""
