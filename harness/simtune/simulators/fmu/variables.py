"""Finds an FMU's variables and array elements by name, and checks the values that they get."""

import contextlib
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from simtune.core.errors import StudyError, list_faults
from simtune.core.settings import did_you_mean
from simtune.simulators.base import Input, Values
from simtune.simulators.fmu.stepping import Element, StartValues

REALS = ("Real", "Float32", "Float64")
NOT_NUMBERS = ("String", "Binary", "Clock")
TRUTHS = {"false": 0, "true": 1}

_INDEXED = re.compile(r"(.+)[\[(] *(\d+(?: *, *\d+)*) *[\])]")  # A[1,2] or A(1,2)


class Variables:
    """The variables of one FMU. Whatever the study asks of them in vain raises `StudyError`."""

    def __init__(self, model: str, variables: list[Any]) -> None:
        self.model = model
        self.by_name = {variable.name: variable for variable in variables}
        self.counts = Counter(variable.name for variable in variables)
        self.sizes = {  # the structural parameters that give an array its size
            dimension.valueReference: variable.name
            for variable in variables
            for dimension in variable.dimensions
        }

    def output_names(self) -> tuple[list[str], list[str]]:
        """Return the names of the scalar outputs, and of the elements of the other outputs."""
        outputs = [
            variable
            for variable in self.by_name.values()
            if variable.causality == "output" and variable.type not in NOT_NUMBERS
        ]
        scalars = [variable.name for variable in outputs if not variable.shape]
        return scalars, [name for variable in outputs for name in _element_names(variable)]

    def check(self, baseline: Values, signals: Iterable[str]) -> None:
        """Refuse all the names that cannot be set or read, in one message."""
        faults = []
        for find, names in ((self.parameter, baseline), (self.signal, signals)):
            for name in names:
                try:
                    find(name)
                except StudyError as fault:
                    faults.append(str(fault))
        if faults:
            raise StudyError(list_faults(faults))
        self.start_values(baseline)

    def signal(self, name: str) -> Element:
        """Find a number that can be recorded."""
        element = self._find(name, "signal", self.by_name)
        if element.variable.type in NOT_NUMBERS:
            raise self._refusal(name, f"is a {element.variable.type}, and no number")
        return element

    def parameter(self, name: str) -> Element:
        """Find a variable or an element that can be set before a simulation."""
        settable = (key for key, variable in self.by_name.items() if not _obstacle(variable))
        element = self._find(name, "parameter", settable)
        if obstacle := _obstacle(element.variable):
            raise self._refusal(name, f"cannot be set, since {obstacle}")
        return element

    def start_values(self, values: Values) -> StartValues:
        """Convert each value to its variable's type, and refuse one that this would change."""
        start_values: StartValues = []
        names: dict[tuple[str, int, int], str] = {}
        for name, value in values.items():
            element = self.parameter(name)
            variable = element.variable
            first = names.setdefault((variable.type, variable.valueReference, element.index), name)
            if first != name:
                raise self._refusal(name, f"is another name for {first!r}; keep one of them")
            try:
                converted = _convert(variable, value)
            except ValueError as cause:
                raise self._refusal(name, f"cannot be {value!r}: {cause}") from None
            is_structural = variable.causality == "structuralParameter"
            array = self.sizes.get(variable.valueReference) if is_structural else None
            if array and converted != int(variable.start):
                raise self._refusal(name, f"is a size of {array!r}, and must stay {variable.start}")
            start_values.append((element, converted))
        return start_values

    def _find(self, name: str, noun: str, known: Iterable[str]) -> Element:
        """Find a variable or an element. `noun` and `known` word the error for a wrong name."""
        match = None if name in self.by_name else _INDEXED.fullmatch(name)
        variable = self.by_name.get(match[1] if match else name)
        if variable is None or (match and not variable.shape):
            raise StudyError(f"{self.model} has no {noun} {name!r}; {did_you_mean(name, known)}")
        if self.counts[variable.name] > 1:
            raise self._refusal(name, "is the name of more than one variable")
        if match is None and math.prod(variable.shape) == 1:
            return Element(name, variable, 0)
        position = [int(number) - 1 for number in match[2].split(",")] if match else []
        with contextlib.suppress(ValueError, TypeError):  # it is not in the array
            return Element(name, variable, int(np.ravel_multi_index(position, variable.shape)))
        first = _element_name(variable, [1] * len(variable.shape))
        last = _element_name(variable, variable.shape)
        raise self._refusal(name, f"must name one element of its array, from {first} to {last}")

    def _refusal(self, name: str, cause: str) -> StudyError:
        return StudyError(f"{self.model}: {name!r} {cause}.")


def _element_name(variable: Any, position: Iterable[int]) -> str:
    return f"{variable.name}[{','.join(map(str, position))}]"


def _element_names(variable: Any) -> Iterator[str]:
    for position in np.ndindex(variable.shape) if variable.shape else ():
        yield _element_name(variable, (number + 1 for number in position))


def _obstacle(variable: Any) -> str | None:
    """Say why a variable cannot be set before a simulation, if it cannot."""
    if variable.variability == "constant":
        return "it is a constant"
    is_computed = variable.initial == "calculated" or (
        variable.initial is None and variable.start is None  # FMI 1 has no `initial`
    )
    if is_computed and variable.causality != "input":
        return "the FMU computes it"
    if variable.type == "Clock" or (variable.shape and variable.type in NOT_NUMBERS):
        return f"it holds {variable.type} values"
    size = math.prod(variable.shape)
    if size > 1 and len((variable.start or "").split()) not in (1, size):
        return "the FMU does not state the array's other values"
    return None


def _convert(variable: Any, value: Input) -> Input:
    """Return the same value in the variable's type, or raise `ValueError` with the reason."""
    if variable.type in NOT_NUMBERS:
        if not isinstance(value, str):
            raise ValueError("it takes text")
        return value
    items = {item.name: int(item.value) for item in getattr(variable.declaredType, "items", ())}
    if isinstance(value, str):
        value = _from_text(value, items)
    if variable.type in REALS:
        return float(value)
    if value % 1:
        raise ValueError("it takes whole numbers. Give such a parameter integer = true")
    if items and value not in items.values():
        choices = ", ".join(f"{number} ({name})" for name, number in items.items())
        raise ValueError(f"it takes {choices}")
    least, most = _whole_range(variable.type)
    if not least <= value <= most:
        raise ValueError(f"its type, {variable.type}, holds {least} to {most}")
    return int(value)


def _from_text(text: str, items: dict[str, int]) -> float:
    if text in items:
        return items[text]
    if text.lower() in TRUTHS:
        return TRUTHS[text.lower()]
    try:
        return float(text)
    except ValueError:
        raise ValueError(did_you_mean(text, items) if items else "it takes a number") from None


def _whole_range(kind: str) -> tuple[int, int]:
    if kind == "Boolean":
        return 0, 1
    limits = np.iinfo("int32" if kind in ("Integer", "Enumeration") else kind.lower())
    return int(limits.min), int(limits.max)
