"""One tunable parameter, and how its values map to the optimiser's axis."""

import math
from decimal import Decimal
from typing import Literal, Self

from pydantic import Field, model_validator

from simtune.core.settings import Section


class Parameter(Section):
    """One entry of `[parameters]`."""

    lower: float = Field(description="Smallest value allowed.")
    upper: float = Field(description="Largest value allowed.")
    default: float | None = Field(
        None, description="Today's calibration, where the search starts. Default: mid-range."
    )
    scale: Literal["linear", "log"] = Field(
        "linear", description='"log" searches by factors, for a range that spans decades.'
    )
    step: float | None = Field(None, gt=0, description="Try only `lower` plus whole steps.")
    integer: bool = Field(False, description="Try only whole numbers, and pass them as such.")
    frozen: bool = Field(False, description="Keep it at `default`. It then needs no bounds.")
    unit: str = Field("", description="Shown beside the value.")

    OPERATIONAL = frozenset({"unit"})

    @model_validator(mode="before")
    @classmethod
    def _bound_frozen(cls, given: object) -> object:
        if not isinstance(given, dict) or given.get("frozen") is not True:
            return given
        if given.get("default") is None:
            raise ValueError("a frozen parameter needs a default")
        return {"lower": given["default"], "upper": given["default"], **given}

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        lower, upper = self.lower, self.upper
        faults = []
        if lower > upper or (lower == upper and not self.frozen):
            faults.append(f"lower ({lower:g}) must be below upper ({upper:g})")
        elif not math.isfinite(upper - lower):
            faults.append("the range is too wide to compute with")
        elif self.default is not None and not lower <= self.default <= upper:
            faults.append(f"default ({self.default:g}) is outside [{lower:g}, {upper:g}]")
        elif self.step is not None and not self.frozen and self.last_step == 0:
            faults.append(f"step ({self.step:g}) is wider than the range")
        if self.scale == "log" and min(lower, upper) <= 0:
            faults.append(f"a log scale needs bounds above zero, not {min(lower, upper):g}")
        numbers = {"lower": lower, "upper": upper, "default": self.default, "step": self.step}
        fractional = [key for key, number in numbers.items() if number and number % 1]
        if self.integer and fractional:
            faults.append(f"an integer's {' and '.join(fractional)} must be whole")
        if faults:
            raise ValueError("; ".join(faults))
        return self

    @property
    def baseline(self) -> float:
        """The default, or else the allowed value nearest to the middle of the axis."""
        if self.default is not None:
            return int(self.default) if self.integer else self.default
        return self.from_axis((self.to_axis(self.lower) + self.to_axis(self.upper)) / 2)

    @property
    def spacing(self) -> float | None:
        """The distance between two neighbouring values, unless any value will do."""
        return self.step or (1.0 if self.integer else None)

    def to_axis(self, value: float) -> float:
        """Return a value's position on the axis that is searched: on a log scale, its logarithm."""
        return math.log(value) if self.scale == "log" else value

    def to_unit(self, value: float) -> float:
        """Return where a value lies along the axis: 0 at `lower` and 1 at `upper`."""
        lower, upper = self.to_axis(self.lower), self.to_axis(self.upper)
        return (self.to_axis(value) - lower) / (upper - lower)

    def from_axis(self, position: float) -> float:
        """Return the value to simulate: in the user's units, on a step and inside the bounds."""
        return self.nearest(math.exp(position) if self.scale == "log" else position)

    def nearest(self, value: float) -> float:
        """Return the nearest value that may be tried."""
        value = min(max(value, self.lower), self.upper)
        if self.spacing is None:
            return value
        steps = min(round((value - self.lower) / self.spacing), self.last_step)
        exact = _as_written(self.lower) + steps * _as_written(self.spacing)
        return int(exact) if self.integer else float(exact)

    @property
    def last_step(self) -> int:
        """The number of whole steps that fit between the bounds."""
        assert self.spacing is not None
        return int((_as_written(self.upper) - _as_written(self.lower)) / _as_written(self.spacing))


def _as_written(number: float) -> Decimal:
    """Convert to a decimal, in which three steps of 0.1 are 0.3, not 0.30000000000000004."""
    return Decimal(repr(number))
