"""What the sections of a study file have in common."""

import difflib
import os
import re
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
)
from pydantic_core import InitErrorDetails

from simtune.simulators.base import Context, Simulator
from simtune.simulators.base import Input as Input

SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400}

Fault = tuple[tuple[str, ...], str]  # the keys that lead to it, and its cause


class Section(BaseModel):
    """A frozen table of settings that refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    # Settings that cannot change a result, and so may differ when a job resumes.
    OPERATIONAL: ClassVar[frozenset[str]] = frozenset()
    # Budgets, which a resume may raise to extend the job.
    GROWABLE: ClassVar[frozenset[str]] = frozenset()


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or all of them."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    if nearest:
        return f"did you mean {by_lower_case[nearest[0]]!r}?"
    return f"choose from {', '.join(by_lower_case.values())}"


def refuse(faults: Iterable[Fault]) -> None:
    """From a table's validator: report faults of its entries, each at its own place."""
    details = [
        InitErrorDetails(type="value_error", loc=keys, input=None, ctx={"error": cause})
        for keys, cause in faults
    ]
    if details:
        raise ValidationError.from_exception_data("Study", details)


def _to_seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*", value)
    if match is None or match[2] not in SECONDS_PER_UNIT:
        raise ValueError(f'{value!r} is not a duration; write it like "90s", "30min" or "2h"')
    return float(match[1]) * SECONDS_PER_UNIT[match[2]]


def beside_study(path: Path, info: ValidationInfo) -> Path:
    """Make a path absolute, starting from the study file's folder."""
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    # Path's own method raises for ~unknown.
    written = os.path.expanduser(str(path).replace("\\", "/"))  # noqa: PTH111
    return (folder / written).resolve()


def as_list(value: object) -> object:
    """Let a single name stand for a list of one."""
    return [value] if isinstance(value, str | Path) else value


def _relocated(value: object, locate: Callable[[Path], Path]) -> object:
    if isinstance(value, Path):
        return locate(value)
    if isinstance(value, str) and Path(value).is_absolute():
        copy = locate(Path(value))
        return value if copy == Path(value) else str(copy)
    if isinstance(value, tuple | list):
        return type(value)(_relocated(item, locate) for item in value)
    if isinstance(value, dict):
        return {key: _relocated(item, locate) for key, item in value.items()}
    return value


Duration = Annotated[float, BeforeValidator(_to_seconds), Field(ge=0)]
StudyPath = Annotated[Path, AfterValidator(beside_study)]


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

    def in_folder(self, given: Path, *, is_study_files: bool) -> Self:
        """Fill in `folder`, from the study file's folder or else the working directory."""
        if self.folder or (self.IS_BUILT_IN and not is_study_files):
            return self
        first = next(iter([*self.scripts(), *self.files()]), None)
        is_general = given in (Path.home(), Path(tempfile.gettempdir()), Path(given.anchor))
        if is_study_files or (not is_general and (first is None or first.is_relative_to(given))):
            return self.model_copy(update={"folder": given})
        beside = first.parent if first and first not in self.programs() else None
        return self.model_copy(update={"folder": beside})

    def for_another_process(self) -> Self:
        """Return these settings in the form in which they are pickled for a worker."""
        return self

    def relocated(self, locate: Callable[[Path], Path]) -> Self:
        """Return these settings with each full path replaced by that of its copy."""
        return self.model_copy(update={key: _relocated(value, locate) for key, value in self})

    def own_parameters(self) -> dict[str, dict[str, float | str]]:
        """The `[parameters]` that a built-in model brings along."""
        return {}

    def own_outputs(self) -> tuple[str, ...]:
        """The outputs known without a simulation. The first is the default objective."""
        return ()

    def scenario_inputs(self, name: str, inputs: Mapping[str, Input]) -> dict[str, Input]:
        """A scenario's inputs, completed. Raises `ValueError` for one that cannot be passed."""
        return dict(inputs)

    @property
    def takes_seed(self) -> bool:
        return self.seed_input is not None

    @property
    def is_random(self) -> bool:
        """Whether a result is partly luck."""
        return self.noisy or self.takes_seed

    def preflight(self) -> None:
        """Raise `StudyError` or `JobError` at once if this machine cannot run the simulator."""

    def describe(self) -> list[str]:
        """What `simtune check` prints about the installation."""
        return []

    def dead_parameter_causes(self) -> list[str]:
        """Likely reasons, for this kind, why a parameter changes nothing."""
        return []

    @property
    def grace(self) -> float:
        """Seconds past the timeout that the adapter gets to stop a simulation by itself."""
        return 0.0

    @property
    def memory_per_worker(self) -> float:
        """A guess in bytes, which sets the default number of workers."""
        return 0.3e9
