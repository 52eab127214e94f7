"""What a calibration must keep to, beside its bounds."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from simtune.core.settings import Fault, Section, did_you_mean
from simtune.study.parameters import Parameter
from simtune.study.scenarios import output_in

RELATIVE = re.compile(r"baseline(?:([+-](?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?)(%?))?")
ROUNDING = 1e-13  # of a sum's terms: 0.1 + 0.2 is at most 0.3
DEFAULT_TOLERANCE = 0.001  # of the value that an output must equal


def _to_limit(value: object) -> float | str | None:
    if value is None:
        return None
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e308:
        return float(value)
    if isinstance(value, str) and RELATIVE.fullmatch(value.replace(" ", "")):
        return value
    raise ValueError(
        f'should be a number, "baseline", "baseline + 0.1" or "baseline - 2%", not {value!r:.60}'
    )


Limit = Annotated[float | str | None, BeforeValidator(_to_limit)]


class Constraint(Section):
    """One entry of `[constraints]`: limits on an output, or on a weighted sum of parameters."""

    output: str | None = Field(None, description="The output to limit, as its mean over the seeds.")
    scenario: str | None = Field(None, description="Where it must hold. Default: in each one.")
    parameters: dict[str, float] = Field(
        {}, description="In place of `output`: the factor of each parameter in a sum."
    )
    at_most: Limit = Field(
        None, description='A number. For an output also "baseline", or like "baseline + 2%".'
    )
    at_least: Limit = Field(None, description="The same, from below.")
    tolerance: float | None = Field(
        None,
        ge=0,
        description="How far an output may be from equal `at_least` and `at_most`, in its units. "
        "Default: 0.1% of that value or, if it is 0, of the baseline's output.",
    )

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if (self.output is None) == (not self.parameters):
            raise ValueError('give either output = "name" or parameters = { a = 1, b = -1 }')
        if self.at_most is None and self.at_least is None:
            raise ValueError("give at_most, at_least or both")
        if self.parameters and (self.scenario or self.is_relative):
            raise ValueError("a sum of parameters takes no scenario, and only numbers as limits")
        if self.tolerance is not None and not self.is_equality:
            raise ValueError("tolerance is for an output whose at_least and at_most are equal")
        lowest, highest = self.limits()
        if lowest > highest:
            raise ValueError(f"at_least ({lowest:g}) is above at_most ({highest:g})")
        return self

    @property
    def is_relative(self) -> bool:
        """Whether a limit is given in terms of the baseline."""
        return isinstance(self.at_most, str) or isinstance(self.at_least, str)

    @property
    def is_equality(self) -> bool:
        """Whether an output must equal a value. A search never hits one exactly."""
        least, most = (str(limit).replace(" ", "") for limit in (self.at_least, self.at_most))
        return self.output is not None and (least == most or self.at_least == self.at_most)

    @property
    def has_default_tolerance(self) -> bool:
        return self.is_equality and self.tolerance is None

    def limits(self, baseline: float | None = None) -> tuple[float, float]:
        """Return the least and the most allowed. Relative limits need the baseline's output."""
        lowest = _resolve(self.at_least, baseline, -math.inf)
        highest = _resolve(self.at_most, baseline, math.inf)
        tolerance = self.tolerance or 0.0
        if self.has_default_tolerance:
            tolerance = DEFAULT_TOLERANCE * abs(highest or baseline or 1)
        return lowest - tolerance, highest + tolerance

    def watched(self, scenarios: Mapping[str, object]) -> list[str]:
        """Name the outputs of an evaluation that this constraint applies to."""
        if self.output is None:
            return []
        where: list[str | None] = [*scenarios] if self.scenario is None else [self.scenario]
        return [output_in(self.output, scenario) for scenario in where or [None]]

    def total(self, values: Mapping[str, float]) -> float:
        """Return the weighted sum of these parameters."""
        return sum(factor * values[name] for name, factor in self.parameters.items())

    def allows(self, values: Mapping[str, float]) -> bool:
        """Say whether the weighted sum of these parameters is within the limits."""
        lowest, highest = self.limits()
        slack = ROUNDING * sum(
            abs(factor * values[name]) for name, factor in self.parameters.items()
        )
        return lowest - slack <= self.total(values) <= highest + slack


def limits_in_words(lowest: float, highest: float) -> str:
    """Word the finite limits, like "at least 1 and at most 2"."""
    sides = {"at least": lowest, "at most": highest}
    return " and ".join(f"{side} {x:.6g}" for side, x in sides.items() if math.isfinite(x))


def _resolve(limit: float | str | None, baseline: float | None, absent: float) -> float:
    """Turn a limit into a number: `absent` if there is none, or if it lacks its baseline."""
    if not isinstance(limit, str):
        return absent if limit is None else limit
    if baseline is None:
        return absent
    match = RELATIVE.fullmatch(limit.replace(" ", ""))
    assert match is not None
    offset, percent_sign = match.groups()
    unit = abs(baseline) / 100 if percent_sign else 1
    return baseline + float(offset or 0) * unit


def constraint_faults(
    constraint: Constraint,
    parameters: Mapping[str, Parameter],
    scenarios: Mapping[str, object],
    outputs: tuple[str, ...],
) -> Iterator[Fault]:
    """Yield the faults of a constraint that show only beside the rest of the study.

    `outputs` are all that the simulator has, or empty where only a simulation can tell.
    """
    if (scenario := constraint.scenario) is not None and scenario not in scenarios:
        hint = did_you_mean(scenario, scenarios) if scenarios else "the study has no [scenarios]"
        yield ("scenario",), f"no scenario {scenario!r}; {hint}"
    if (output := constraint.output) is not None and outputs and output not in outputs:
        yield ("output",), f"no output {output!r}; {did_you_mean(output, outputs)}"
    unknown = [name for name in constraint.parameters if name not in parameters]
    for name in unknown:
        yield ("parameters",), f"no parameter {name!r}; {did_you_mean(name, parameters)}"
    defaults = {name: parameter.baseline for name, parameter in parameters.items()}
    if constraint.parameters and not unknown and not constraint.allows(defaults):
        values = ", ".join(f"{name} = {defaults[name]:g}" for name in constraint.parameters)
        yield (
            (),
            f"the baseline breaks it, as {values} come to {constraint.total(defaults):.15g}. "
            "Such a point is never simulated, so give defaults that keep to it",
        )
