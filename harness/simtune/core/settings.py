"""What the sections of a study file have in common."""

import difflib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
)
from pydantic_core import InitErrorDetails

SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400}

Fault = tuple[tuple[str, ...], str]  # the keys that lead to it, and its cause


class Section(BaseModel):
    """A frozen table of settings that refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    # Settings that cannot change a result, and so may differ when a job resumes.
    OPERATIONAL: ClassVar[frozenset[str]] = frozenset()
    # Budgets, which a resume may raise to extend the job.
    GROWABLE: ClassVar[frozenset[str]] = frozenset()


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """End a message about an unknown word: suggest the nearest known one, or list them all."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    if nearest:
        return f"did you mean {by_lower_case[nearest[0]]!r}?"
    return f"choose from {', '.join(by_lower_case.values())}"


def refuse(faults: Iterable[Fault]) -> None:
    """Raise the faults that a table's validator has found, if any, each at its own key."""
    details = [
        InitErrorDetails(type="value_error", loc=keys, input=None, ctx={"error": cause})
        for keys, cause in faults
    ]
    if details:
        raise ValidationError.from_exception_data("Study", details)


def _to_seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*", value)
    if match is None or match[2] not in SECONDS_PER_UNIT:
        raise ValueError(f'{value!r} is not a duration; write it like "90s", "30min" or "2h"')
    return float(match[1]) * SECONDS_PER_UNIT[match[2]]


def beside_study(path: Path, info: ValidationInfo) -> Path:
    """Make a path absolute, starting from the study file's folder."""
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    # Path's own method raises for ~unknown.
    written = os.path.expanduser(str(path).replace("\\", "/"))  # noqa: PTH111
    return (folder / written).resolve()


def as_list(value: object) -> object:
    """Let a single name stand for a list of one."""
    return [value] if isinstance(value, str | Path) else value


Duration = Annotated[float, BeforeValidator(_to_seconds), Field(ge=0)]
StudyPath = Annotated[Path, AfterValidator(beside_study)]
