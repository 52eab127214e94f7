"""The store: study.sqlite, the only source of truth about a job."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from simtune.core.errors import StudyError
from simtune.files.results_folder import STORE
from simtune.store import schema
from simtune.store.database import Database
from simtune.store.entries import STUDY, Entry
from simtune.store.evaluations import EvaluationLog
from simtune.store.iterations import IterationLog
from simtune.store.migrations import migrate
from simtune.store.simulations import SimulationLog
from simtune.store.tuning import TuningLog
from simtune.study.study import Study

T = TypeVar("T")


class Store:
    """Gives each table as a log of typed records, and each single value by its `Entry`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.folder = database.path.parent
        self.simulations = SimulationLog(database)
        self.tuning = TuningLog(database)

    def evaluations(self, run: int | None = 0) -> EvaluationLog:
        """Return the points and results of one run, or of all runs if `run` is None."""
        return EvaluationLog(self._database, run)

    def iterations(self, run: int = 0) -> IterationLog:
        """Return one run's history, and its optimiser's state."""
        return IterationLog(self._database, run)

    def study(self) -> Study:
        """Read the study under which the job last ran."""
        # Its paths are absolute already; with no folder to look in, no other word can become one.
        with self._database.decoding("the study"):
            return Study.model_validate(self.get(STUDY), context={"folder": Path(os.devnull)})

    def get(self, entry: Entry[T]) -> T:
        """Read an entry's value, or its default if none has been stored."""
        rows = self._database.execute("SELECT value FROM meta WHERE key = ?", [entry.key])
        with self._database.decoding(entry.key):
            return entry.decode(rows[0][0]) if rows else entry.default

    def put(self, entry: Entry[T], value: T) -> None:
        self._database.execute("REPLACE INTO meta VALUES (?, ?)", [entry.key, entry.encode(value)])

    def of_every_run(self, entry: Entry[T]) -> list[T]:
        """Read the values that have been put under `entry.of_run`."""
        rows = self._database.execute(
            "SELECT value FROM meta WHERE key GLOB ? ORDER BY key", [f"{entry.key} *"]
        )
        with self._database.decoding(entry.key):
            return [entry.decode(text) for (text,) in rows]

    def transaction(self) -> contextlib.AbstractContextManager[None]:
        """Make all of the enclosed writes happen, or none. An inner one joins the outer one."""
        return self._database.transaction()

    def make_current(self) -> None:
        """Create the tables of a new store, or migrate those of an older format."""
        with self.transaction():
            version = schema.format_of(self._database)
            if version is None:
                schema.create_tables(self._database)
            else:
                migrate(self._database, version)
                schema.check_tables(self._database)

    def clear(self) -> None:
        """Delete every row, so that the job can start afresh."""
        for table in schema.table_names():
            self._database.execute(f'DELETE FROM "{table}"')


@contextlib.contextmanager
def read_store(folder: Path, *, is_slow: bool = False) -> Iterator[Store]:
    """Open a store for reading, as it is at this moment. The file is never changed.

    A reader that `is_slow` gets a copy in memory, so that it holds up no running job's commits.
    """
    if not (folder / STORE).is_file():
        raise StudyError(f"{folder} is not a results folder: it has no {STORE}.")
    with contextlib.ExitStack() as stack:
        database = stack.enter_context(contextlib.closing(Database(folder / STORE)))
        with database.transaction():  # a new job may be making its tables just now
            version = schema.format_of(database)
        if version is None:
            raise StudyError(f"{folder} holds no job yet. Start it with its study file.")
        if is_slow or version < schema.FORMAT_VERSION:
            database = stack.enter_context(contextlib.closing(database.copy_in_memory()))
        store = Store(database)
        with store.transaction():
            store.make_current()
            yield store


@contextlib.contextmanager
def write_store(folder: Path) -> Iterator[Store]:
    """Open or create a store for the job that holds the folder's lock.

    The job calls `make_current` inside its first transaction, so that a refusal leaves an older
    format as it was.
    """
    with contextlib.closing(Database(folder / STORE, create=True)) as database:
        schema.format_of(database)
        ((integrity,),) = database.execute("PRAGMA quick_check(1)")
        if integrity != "ok":
            raise database.damaged(integrity)
        yield Store(database)
