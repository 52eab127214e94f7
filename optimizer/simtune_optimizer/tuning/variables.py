"""The three kinds of variable that a search space is made of."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

VariableValues = Mapping[str, Any]  # by the variables' names


@dataclass(frozen=True)
class Choice:
    """A variable that takes one of some options."""

    name: str
    options: tuple[Any, ...]


@dataclass(frozen=True)
class Integer:
    """A whole number from `low` to `high`, both included."""

    name: str
    low: int
    high: int
    first_step: float = 1.0  # of a self-adaptive mutation


@dataclass(frozen=True)
class Real:
    """A real number from `low` to `high`, on a linear or a logarithmic scale."""

    name: str
    low: float
    high: float
    log: bool = False
    needs: tuple[str, Any] | None = None  # the choice and option without which it has no effect

    def is_active(self, values: VariableValues) -> bool:
        """Say whether this variable has an effect, given the values of the choices."""
        return self.needs is None or values[self.needs[0]] == self.needs[1]

    def to_unit(self, value: float) -> float:
        """Map a value to [0, 1]."""
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def from_unit(self, unit: float) -> float:
        """Map a number in [0, 1] to a value."""
        if self.log:
            value = self.low * math.pow(self.high / self.low, unit)
        else:
            value = self.low + (self.high - self.low) * unit
        return min(max(value, self.low), self.high)  # against rounding


Variable = Choice | Integer | Real
