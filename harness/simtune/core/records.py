"""The records that pass between the search, the store and the pool."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict  # the only one that pydantic reads on Python 3.11

Status = Literal["ok", "error", "timeout", "crashed"]


class Case(NamedTuple):
    """What one simulation of a candidate is run on."""

    scenario: str | None
    seed: int | None


Order = tuple[dict[str, float], list[Case]]  # a point to evaluate, and its simulations


class Form(TypedDict):
    """How a simulation gave its objective."""

    output: str
    is_named: bool  # False for a bare number


class Expected(Form):
    """What the baseline gave, and so every later simulation must."""

    quantities: list[str]  # limited outputs that are more than a yes or no


class SimulationValues(TypedDict):
    """What one successful simulation returned."""

    objective: float
    outputs: dict[str, float]
    form: NotRequired[Form]  # it is not stored


class Request(TypedDict):
    """What a worker is asked to simulate."""

    parameters: dict[str, float]
    scenario: str | None
    seed: int | None
    expected: NotRequired[Expected]  # once there is a baseline


def request_for(parameters: dict[str, float], case: Case) -> Request:
    return Request(parameters=parameters, scenario=case.scenario, seed=case.seed)


@dataclass(frozen=True)
class Attempt:
    """One try at a task. It is not `final` if the task may be tried again.

    If no further try follows, as may be after a derived time limit, it is reported again as final.
    """

    key: int
    status: Status
    value: Any
    message: str
    seconds: float
    seat: int | None  # None for a result recovered from its receipt
    final: bool = True


# A "validation" point is any retest, a noise check's included. It stands for one seed.
Role = Literal["baseline", "sample", "search", "validation"]


@dataclass(frozen=True)
class Point:
    """A candidate that is in the store."""

    id: int
    run: int  # 0, except for the runs that a transfer study compares
    iteration: int
    role: Role
    parameters: dict[str, int | float]  # an integer parameter stays an int


@dataclass(frozen=True)
class Result:
    """How a simulation ended, or several of them combined."""

    status: Status
    objective: float | None  # None unless the status is ok
    outputs: dict[str, float]
    message: str
    seconds: float
    seat: int | None
    # 0 if it keeps to the constraints. None for a failure, and for one seed of a validation.
    # A validation's verdict also raises it for a point that fails too often, or is too uncertain.
    violation: float | None = None

    @property
    def feasible(self) -> bool | None:
        """Whether it keeps the constraints, or None if it has not been judged."""
        return None if self.violation is None else self.violation == 0


@dataclass(frozen=True)
class Evaluation(Result, Point):
    """One candidate's result, over all of its scenarios and seeds."""


@dataclass(frozen=True)
class Simulation:
    """One scenario and seed of a point."""

    id: int
    evaluation: int
    iteration: int
    case: Case
    result: Result | None  # None until an attempt is final


def result_of(attempt: Attempt) -> Result:
    measured = attempt.value or {"objective": None, "outputs": {}}
    objective, outputs = measured["objective"], measured["outputs"]
    return Result(
        attempt.status, objective, outputs, attempt.message, attempt.seconds, attempt.seat
    )
