"""How a run ends: its stop rules, and the validation that follows the search."""

import math
from datetime import UTC, date, datetime, time
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from simtune.core.settings import Duration, Section


def _to_deadline(value: object) -> float | datetime | None:
    if isinstance(value, str) and value[4:5] == "-":
        value = datetime.fromisoformat(value)
    if isinstance(value, datetime):
        return value.astimezone()  # without a zone, it is this machine's time
    if isinstance(value, date | time):
        raise ValueError("give the day and the time, like 2027-03-01T08:00:00")
    return None if value is None else TypeAdapter[float](Duration).validate_python(value)


class StopSettings(Section):
    """The `[stop]` table: reasons to end the search before `optimizer.iterations`."""

    target: float | None = Field(None, description="Stop at a feasible objective this good.")
    deadline: Annotated[float | datetime | None, BeforeValidator(_to_deadline)] = Field(
        None, description='End within this running time, like "36h", or by 2027-03-01T08:00:00.'
    )
    patience: int | None = Field(
        None, ge=1, description="Stop after this many iterations without progress."
    )
    min_gain: float = Field(
        0, ge=0, description="Progress is a gain of more than this within `patience` iterations."
    )

    OPERATIONAL = frozenset({"target", "deadline", "patience", "min_gain"})

    @model_validator(mode="after")
    def _needs_patience(self) -> Self:
        if self.min_gain and self.patience is None:
            raise ValueError("min_gain does nothing without patience")
        return self

    def seconds_left(self, spent: float) -> float:
        """Return the seconds until the deadline, for a run that has worked for `spent` seconds."""
        if isinstance(self.deadline, datetime):
            return (self.deadline - datetime.now(UTC)).total_seconds()
        return math.inf if self.deadline is None else self.deadline - spent


class ValidationSettings(Section):
    """The `[validation]` table: the last simulations of a run, on seeds that it has not seen."""

    iterations: int | None = Field(
        None,
        ge=0,
        description="How many of `optimizer.iterations` it takes; 0 for none. "
        "Default: about a tenth, if the simulator is noisy or takes a seed; "
        "up to a quarter under limits on outputs.",
    )
    finalists: int = Field(
        5,
        ge=1,
        le=100,
        description="The most candidates to try beside the search's centre and the baseline.",
    )
