"""What a job is: its kind, the options of one call, and its hold on a results folder."""

import contextlib
import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simtune.files.frozen_model import FrozenModel
from simtune.pool.pool import Pool
from simtune.runtime.pools import open_simulator_pool
from simtune.store.entries import PROGRESS, Progress
from simtune.store.store import Store
from simtune.study.reading import Overrides
from simtune.study.study import Study


@dataclass(frozen=True)
class JobOptions:
    """How one call wants its job to be started or resumed."""

    accept_model_change: bool = False
    frozen_model: bool = False
    progress: bool = True
    parent: "Job | None" = None  # the job of which this one is a stage


@dataclass(frozen=True)
class JobKind:
    """What the runtime and the commands need to know about one kind of job."""

    name: str  # its command
    sections: tuple[str, ...]  # the parts of the study that its results depend on
    has_results: Callable[[Store], bool]  # until then, a changed study simply starts afresh
    carry_out: Callable[[Study, Path, JobOptions], Any]  # starts or resumes it in a folder
    read: Callable[[Store], Any]  # its result, from the store alone; has a `summary()`
    write_report: Callable[[Path, Path], Path]  # from its results folder, to the folder given
    simulates: Callable[[Study], bool] = lambda study: False
    inputs: Callable[[Study], list[Path]] = lambda study: []  # files beside the model's
    check_overrides: Callable[[Overrides], None] = lambda overrides: None


@dataclass(frozen=True)
class Job:
    """A job that is open in its results folder, and holds the folder's lock."""

    kind: JobKind
    study: Study
    folder: Path
    store: Store
    model: FrozenModel
    options: JobOptions
    is_finished: bool  # it ran to its end before, with this very study

    def open_pool(self, workers: int | None = None) -> contextlib.AbstractContextManager[Pool]:
        """Open a pool of workers that simulate the job's frozen model."""
        return open_simulator_pool(self.study, self.model, self.folder, workers)

    @property
    def stage_options(self) -> JobOptions:
        """The options for a job that is a stage of this one."""
        return dataclasses.replace(self.options, parent=self)

    def record_progress(self, unit: str, done: int, total: int) -> None:
        """Store how far the job has come, for `simtune status`."""
        self.store.put(PROGRESS, Progress(unit, done, total))
