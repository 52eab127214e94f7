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

import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field

from simtune.core.settings import Section, StudyPath, as_list

Input = bool | int | float | str  # what a scenario may set
Values = dict[str, Any]  # the parameters, a scenario's inputs and the seed, by name


@dataclass(frozen=True)
class Context:
    """What a simulator may know about the study, and about the seat it runs on."""

    defaults: Mapping[str, Any]  # the values of the baseline's first simulation, in order
    bounds: Mapping[str, tuple[float, float]]  # of the parameters that have a range
    output: str | None  # the objective's output, if the study names one
    seed: int
    timeout: float | None  # seconds per simulation
    seat: int  # from 0; a replacement worker has the same one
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


def split_option(word: str) -> tuple[str, str]:
    """Split `--data=road.csv` into `--data=` and its value. Any other word is all value."""
    option, equals, value = word.partition("=")
    return (f"{option}=", value) if equals and option.startswith("-") else ("", word)


def with_copies(value: Any, locate: Callable[[Path], Path]) -> Any:
    """Replace each full path in a value, at any depth, by that of its copy."""
    if isinstance(value, Path):
        return locate(value)
    if isinstance(value, str):
        option, word = split_option(value)
        copy = locate(Path(word)) if Path(word).is_absolute() else None
        return value if copy in (None, Path(word)) else f"{option}{copy}"
    if isinstance(value, tuple | list):
        return type(value)(with_copies(item, locate) for item in value)
    if isinstance(value, dict):
        return {key: with_copies(item, locate) for key, item in value.items()}
    return value


class SimulatorSettings(Section):
    """The `[simulator]` table. Each kind is a subclass, and imports its adapter late.

    Validation does not touch the disk, since a stored study must open after its model is gone.
    """

    kind: str
    folder: StudyPath | None = Field(
        None,
        description="The model's folder, which each seat gets a copy of. Default: the study's.",
    )
    depends_on: Annotated[tuple[StudyPath, ...], BeforeValidator(as_list)] = Field(
        (), description="Files or folders of the model that lie outside that folder."
    )
    ignore: Annotated[tuple[str, ...], BeforeValidator(as_list)] = Field(
        (), description='Files or folders that are no part of the model, like "plots" or "*.png".'
    )
    seed_input: str | None = Field(
        None, description="The name under which the model takes a seed, beside its parameters."
    )
    noisy: bool = Field(False, description="The same inputs may give another result next time.")

    # The model's files are compared one by one, so where they are found may change.
    OPERATIONAL = frozenset({"folder", "depends_on", "ignore"})
    IS_BUILT_IN: ClassVar[bool] = False  # its model comes with simtune, and has no folder

    @abstractmethod
    def build(self, context: Context) -> Simulator:
        """Make the adapter for one seat, not yet started."""

    def files(self) -> list[Path]:
        """List the files and folders that the settings of this kind name."""
        return []

    def scripts(self) -> list[Path]:
        """List those of the files whose whole folder belongs to the model."""
        return []

    def programs(self) -> list[Path]:
        """List the files that are used where they are installed, and so are only watched."""
        return []

    def model_values(self) -> dict[str, str]:
        """Digest, by name, whatever the results depend on beside files and settings."""
        return {}

    @property
    def home(self) -> Path:
        """The folder in whose copy simulations run."""
        return self.folder or Path.cwd()

    @property
    def stand_in(self) -> str | None:
        """What gives the results, if they say nothing about a real model."""
        return None

    def in_folder(self, given: Path, *, has_study_file: bool) -> Self:
        """Fill in `folder`, from the study file's folder or else the working directory."""
        if self.folder or (self.IS_BUILT_IN and not has_study_file):
            return self
        first = next(iter([*self.scripts(), *self.files()]), None)
        # A stored study is read with the null device for its folder.
        general = (Path.home(), Path(tempfile.gettempdir()), Path(given.anchor), Path(os.devnull))
        is_general = given in general
        if has_study_file or (not is_general and (first is None or first.is_relative_to(given))):
            return self.model_copy(update={"folder": given})
        beside = first.parent if first and first not in self.programs() else None
        return self.model_copy(update={"folder": beside})

    def for_another_process(self) -> Self:
        """Return these settings in the form in which they are pickled for a worker."""
        return self

    def relocated(self, locate: Callable[[Path], Path]) -> Self:
        """Return these settings with each full path replaced by that of its copy."""
        return self.model_copy(update={key: with_copies(value, locate) for key, value in self})

    def own_parameters(self) -> dict[str, dict[str, float | str]]:
        """Return the `[parameters]` that a built-in model brings along."""
        return {}

    def own_outputs(self) -> tuple[str, ...]:
        """Name the outputs known without a simulation. The first is the default objective."""
        return ()

    def scenario_inputs(self, name: str, inputs: Mapping[str, Input]) -> dict[str, Input]:
        """Complete a scenario's inputs. Raises `ValueError` for one that cannot be passed."""
        return dict(inputs)

    @property
    def takes_seed(self) -> bool:
        """Whether the model can be given a seed for each simulation."""
        return self.seed_input is not None

    @property
    def is_random(self) -> bool:
        """Whether a result is partly luck."""
        return self.noisy or self.takes_seed

    def preflight(self) -> None:
        """Raise `StudyError` or `JobError` at once if this machine cannot run the simulator."""

    def describe(self) -> list[str]:
        """Return the lines that `simtune check` prints about the installation."""
        return []

    def dead_parameter_causes(self) -> list[str]:
        """List the likely reasons, for this kind, why a parameter changes nothing."""
        return []

    @property
    def grace(self) -> float:
        """Seconds past the timeout that the adapter gets to stop a simulation by itself."""
        return 0.0

    @property
    def memory_per_worker(self) -> float:
        """A guess in bytes, which sets the default number of workers."""
        return 0.3e9


class StandInSettings(SimulatorSettings):
    """What the kinds share that may take the place of a real model."""

    replaces: str | None = Field(
        None, description="The kind that it was swapped in for. `--set simulator.kind` sets it."
    )

    OPERATIONAL = SimulatorSettings.OPERATIONAL | {"replaces"}
    IS_BUILT_IN = True
