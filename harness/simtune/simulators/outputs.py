"""Decides whether what a simulator returned is a result."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any, SupportsFloat, TypedDict

from simtune.simulators.base import SimulationFailed
from simtune.study.section import did_you_mean


class Measurement(TypedDict):
    objective: float
    outputs: dict[str, float]


def measure(returned: object, output: str | None) -> Measurement:
    """Pick the objective. Outputs that are not single numbers, such as traces, are not kept."""
    named = returned if isinstance(returned, Mapping) else {output or "value": returned}
    outputs = {str(name): n for name, value in named.items() if (n := _number(value)) is not None}
    if output is None and len(outputs) > 1:
        raise SimulationFailed(f"set objective.output to one of {', '.join(outputs)}")
    output = output or next(iter(outputs), None)
    if output is not None and output not in named and outputs:
        raise SimulationFailed(f"no output {output!r}; {did_you_mean(output, outputs)}")
    if output not in outputs:
        raise SimulationFailed(f"the objective should be one number, but got {returned!r:.200}")
    if not math.isfinite(outputs[output]):
        raise SimulationFailed(f"{output} is {outputs[output]}")
    return Measurement(objective=outputs[output], outputs=outputs)


def _number(value: Any) -> float | None:
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        value = value.item() if hasattr(value, "item") else value  # arrays of one element
        return float(value) if isinstance(value, SupportsFloat) else None
    return None
