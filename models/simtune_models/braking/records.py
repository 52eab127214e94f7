"""The memory layout of the compiled model: ten stops side by side, in numpy records.

A record's fields sit at fixed offsets and have fixed lengths, so the compiler turns a plain loop
over the wheels into vector instructions. Lanes never mix: a stop's result does not depend on which
stops run beside it.
"""

from collections.abc import Hashable, Mapping
from functools import cache
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import numpy as np
from numpy.typing import NDArray

STOPS = 10
CORNERS = 4
WHEELS = STOPS * CORNERS  # corner c of stop n is lane CORNERS * n + c
FRONT_LEFT, FRONT_RIGHT, REAR_LEFT, REAR_RIGHT = range(CORNERS)

Floats = NDArray[np.float64]
PerStop = Annotated[Floats, STOPS]
PerWheel = Annotated[Floats, WHEELS]

Layout = TypeVar("Layout")


def record(layout: type[Layout], values: Mapping[str, Any]) -> Layout:
    """Return a record with the fields that `layout` declares. Those not in `values` are zero."""
    fields = np.zeros(1, _dtype(cast(Hashable, layout)))
    for name, value in values.items():
        fields[name] = value
    return cast(Layout, fields[0])


def by_axle(front: float, rear: float) -> Floats:
    """Return a value for every wheel, given one for each axle."""
    return np.array([front, front, rear, rear] * STOPS)


def by_side(left: float, right: float) -> Floats:
    """Return a value for every wheel, given one for each side."""
    return np.array([left, right, left, right] * STOPS)


@cache
def _dtype(layout: Any) -> np.dtype[Any]:
    """Return the numpy type of a layout, from its annotations."""
    if layout is float:
        return np.dtype(np.float64)
    if layout in (PerStop, PerWheel):
        return np.dtype((np.float64, layout.__metadata__))
    hints = get_type_hints(layout, include_extras=True)
    fields = np.dtype([(name, _dtype(kind)) for name, kind in hints.items()], align=True)
    return np.dtype((np.record, fields))
