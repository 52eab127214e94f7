"""The single values that a store holds beside its tables, each with a name and a type.

Those that several layers use are listed here. A job declares its own in the same way.
"""

import copy
import functools
import json
import typing
from dataclasses import dataclass
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import TypeAdapter

from simtune.files.frozen_model import FrozenModel
from simtune.problem.outcome import Validation
from simtune.problem.search_state import SearchState

T = TypeVar("T")


class Entry(Generic[T]):
    """Names one stored value, as in `Entry[list[int]]("dimensions", [])`. It is kept as JSON."""

    def __init__(self, key: str, default: T) -> None:
        self.key, self._default = key, default

    @property
    def default(self) -> T:
        """The value before one has been stored."""
        return copy.deepcopy(self._default)

    def of_run(self, run: int) -> Self:
        """Name the value of one run, since a transfer study's store holds many runs."""
        entry = copy.copy(self)
        entry.key = f"{self.key} {run}"
        return entry

    def encode(self, value: T) -> str:
        """Write a value as JSON."""
        return json.dumps(self._adapter().dump_python(value, warnings=False))

    def decode(self, text: str) -> T:
        """Read a value back. Raises `ValueError` if it is not of this entry's type."""
        value: T = self._adapter().validate_python(json.loads(text))
        return value

    def _adapter(self) -> TypeAdapter[Any]:
        (kind,) = typing.get_args(vars(self)["__orig_class__"])  # the T in Entry[T](...)
        return _adapter_for(kind)


@functools.cache
def _adapter_for(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


JobState = Literal["running", "finished", "failed", "interrupted"]


@dataclass(frozen=True)
class Progress:
    unit: str  # such as "iteration"
    done: int
    total: int


JOB = Entry[str]("job", "")  # the command that the folder belongs to
STUDY = Entry[dict[str, Any]]("study", {})  # read it through `Store.study`
STATE = Entry[JobState]("state", "running")
MESSAGE = Entry[str]("message", "")  # why the job failed
PROGRESS = Entry[Progress | None]("progress", None)
STAGE = Entry[str | None]("stage", None)  # the subfolder of the job that this one is waiting for
VERSIONS = Entry[list[dict[str, str]]]("versions", [])  # of each installation that worked on it
MODEL = Entry[FrozenModel | None]("model", None)  # None until a folder of format 1 is resumed
FORMAT_1_DIGESTS = Entry[dict[str, str]]("files", {})  # all that such a folder knows of its model
ACCEPTED_CHANGES = Entry[list[str]]("accepted_changes", [])
SEARCH = Entry[SearchState]("search", SearchState())  # one for each run
VALIDATION = Entry[Validation | None]("validation", None)  # one for each run
