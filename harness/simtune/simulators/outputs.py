"""Decides whether what a simulator returned is a result."""

import contextlib
import enum
import math
from collections.abc import Mapping
from typing import Any, SupportsFloat

from simtune.core.failures import SimulationFailed
from simtune.core.records import Expected, Form, SimulationValues
from simtune.core.settings import did_you_mean

BARE_NAME = "value"  # of a bare number, in a study that names no output


def measure(
    returned: object, output: str | None, expected: Expected | None = None
) -> SimulationValues:
    """Turn what a simulator returned into outputs and an objective, or raise `SimulationFailed`.

    Outputs that are not single numbers, such as traces, are not kept. `expected` is the form of the
    baseline's result, which this one must have too.
    """
    is_named = isinstance(returned, Mapping)
    if expected:
        output = expected["output"]
        if expected["is_named"] and not is_named:
            raise SimulationFailed(
                f"expected the output {output!r}, as the baseline gave, but got {returned!r:.200}"
            )
    given = returned if isinstance(returned, Mapping) else {output or BARE_NAME: returned}
    named = {str(name): _scalar(value) for name, value in given.items()}
    outputs = {
        name: number for name, value in named.items() if (number := _number(value)) is not None
    }
    numbers = [name for name in outputs if not isinstance(named[name], bool | enum.Enum)]
    if output is None and len(numbers) > 1:
        raise SimulationFailed(f"set objective.output to one of {', '.join(numbers)}")
    output = output or next(iter(numbers), None)
    if output is not None and output not in named and numbers:
        raise SimulationFailed(f"no output {output!r}; {did_you_mean(output, numbers)}")
    if output is None or output not in numbers:
        raise SimulationFailed(f"the objective should be one number, but got {returned!r:.200}")
    if not math.isfinite(outputs[output]):
        raise SimulationFailed(f"{output} is {outputs[output]}")
    for name in expected["quantities"] if expected else []:
        if name in outputs and name not in numbers:
            raise SimulationFailed(f"{name} is {named[name]}, where the baseline gave a number")
    form = Form(output=output, is_named=is_named)
    return SimulationValues(objective=outputs[output], outputs=outputs, form=form)


def _scalar(value: Any) -> object:
    """Unwrap an array of one element. A masked one is NaN, though NumPy would give its data."""
    if not hasattr(value, "item"):
        return value
    with contextlib.suppress(ValueError, TypeError, RuntimeError):
        item, mask = value.item(), getattr(value, "mask", False)
        return item if callable(mask) or not mask else math.nan  # in pandas, `mask` is a method
    return None


def _number(value: object) -> float | None:
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        return float(value) if isinstance(value, SupportsFloat) else None
    return None
