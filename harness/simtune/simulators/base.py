"""What a simulator is, and the ways in which it can fail.

The exception decides what the pool does next:

| Raised | By `start` | By `simulate` |
|---|---|---|
| `StudyError`, `JobError` | the job stops with that message | the same |
| `LicenceRefused` | try again later, without limit | the same; the candidate is not charged |
| `SimulatorLost` | try again, a few times | replace the worker, retry the candidate |
| `SimulationTimeout` | as `SimulatorLost` | status `timeout`; replace the worker |
| anything else | the job stops | status `error`, with the message |
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

Input = bool | int | float | str  # what a scenario may set
Values = dict[str, Any]  # the parameters, a scenario's inputs and the seed, by name


class SimulationFailed(Exception):
    """The candidate's own fault. The message is stored as it stands, with no traceback."""


class SimulationTimeout(Exception):
    """The simulation ran past its time limit."""


class SimulatorLost(Exception):
    """The process behind the simulator died, through no known fault of the candidate."""


class LicenceRefused(Exception):
    """No licence is to be had just now."""


@dataclass(frozen=True)
class Context:
    """What a simulator may know about the study, and about the seat it runs on."""

    defaults: Mapping[str, Any]  # the values of the baseline's first simulation, in order
    bounds: Mapping[str, tuple[float, float]]  # of the parameters that have a range
    output: str | None  # the objective's output, if the study names one
    seed: int
    timeout: float | None  # seconds per simulation
    seat: int  # from 0; a replacement worker inherits it
    log: Path  # this seat's file under logs/, to be appended to
    scratch: Path  # a local folder that all seats of this job share; removed when the job ends
    own_process: bool  # False on the inline backend
    # This seat's own copy of the model's folder, and where it keeps any file of the model.
    folder: Path | None = None  # None for a model that comes with simtune
    locate: Callable[[Path], Path] = lambda path: path
    maximize: bool = False
    # The least and the most that constraints allow of each output, as far as they are numbers.
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    steps: Mapping[str, float] = field(default_factory=dict)  # of the parameters that have one


class Simulator(ABC):
    """Turns named numbers into a number or named outputs. One instance serves one seat.

    The constructor must be cheap: it is also tried in the driver, to find a mistake early. The
    paths in its settings lead to the seat's own copy of the model.
    """

    # Whether files that one simulation writes are removed before the next.
    STARTS_AFRESH: ClassVar[bool] = False

    def start(self) -> None:  # noqa: B027
        """Do the slow set-up, once, in the worker. No simulation's time limit applies."""

    def reseed(self, seed: int) -> None:  # noqa: B027
        """Take the seed of the next simulation, in a study that has seeds."""

    @abstractmethod
    def simulate(self, parameters: Values) -> object:
        """Return one number, or a mapping from output names to numbers."""

    def worn_out(self) -> bool:
        """Say, after each simulation, whether this worker should make way for a fresh one."""
        return False

    def close(self) -> None:  # noqa: B027
        """Release everything. Also called after a failed start, but not after a kill."""
