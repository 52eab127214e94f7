"""study.sqlite, the only source of truth: opening it, its tables, and named values."""

import contextlib
import copy
import io
import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simtune.errors import JobError, StudyError
from simtune.files.results_folder import STORE
from simtune.store.schema import TABLES

if TYPE_CHECKING:
    from numpy.typing import NDArray

FILE_NAME = STORE
APPLICATION_ID = int.from_bytes(b"SMTN")
FORMAT_VERSION = 1
BUSY_SECONDS = 600  # someone may be browsing the file


class Database:
    """Uses SQLite's rollback journal, since WAL is unsafe on network drives."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.path = folder / FILE_NAME
        if not create and not self.path.is_file():
            raise StudyError(f"{folder} is not a results folder: it has no {FILE_NAME}.")
        with self._explained():
            # Even a reader asks for write access: after a crash it must roll a journal back.
            self.connection = sqlite3.connect(
                f"{self.path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}",
                uri=True,
                timeout=BUSY_SECONDS,
                isolation_level=None,
            )
        try:
            with self.transaction():  # a new job may be making its tables just now
                self.is_new = self._check_format()
            if self.is_new and not create:
                raise StudyError(f"{folder} holds no job yet. Start it with its study file.")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.connection.close()

    def snapshot(self) -> "Database":
        """A copy in memory, for slow reading that must not hold a running job's commits up."""
        snapshot = copy.copy(self)
        snapshot.connection = sqlite3.connect(":memory:", isolation_level=None)
        with self._explained():
            self.connection.backup(snapshot.connection)
        return snapshot

    def execute(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        with self._explained():
            return self.connection.execute(statement, values).fetchall()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the enclosed writes happen, or none. An inner one joins the outer one."""
        if self.connection.in_transaction:
            yield
            return
        with self._explained(), self.connection:
            self.connection.execute("BEGIN")
            yield

    def create_tables(self) -> None:
        for statement in TABLES:
            self.execute(statement)
        self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        self.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def clear(self) -> None:
        for (table,) in self.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            self.execute(f'DELETE FROM "{table}"')

    def get(self, key: str) -> Any:
        rows = self.execute("SELECT value FROM meta WHERE key = ?", [key])
        with self._decoding(key):
            return json.loads(rows[0][0]) if rows else None

    def put(self, key: str, value: object) -> None:
        self.execute("REPLACE INTO meta VALUES (?, ?)", [key, json.dumps(value)])

    def get_arrays(self, run: int = 0) -> dict[str, "NDArray[Any]"]:
        import numpy as np

        rows = self.execute("SELECT name, npy FROM arrays WHERE run = ?", [run])
        with self._decoding("the optimiser's state"):
            return {name: np.load(io.BytesIO(npy), allow_pickle=False) for name, npy in rows}

    def put_arrays(self, arrays: Mapping[str, "NDArray[Any]"], run: int = 0) -> None:
        import numpy as np

        with self.transaction():
            for name, array in arrays.items():
                npy = io.BytesIO()
                np.save(npy, array, allow_pickle=False)
                self.execute("REPLACE INTO arrays VALUES (?, ?, ?)", [run, name, npy.getvalue()])

    def check_integrity(self) -> None:
        ((verdict,),) = self.execute("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise self._damaged(verdict)

    def _check_format(self) -> bool:
        """Refuse a foreign or newer file, and say whether this one is still empty."""
        ((application,),) = self.execute("PRAGMA application_id")
        ((version,),) = self.execute("PRAGMA user_version")
        if application == 0 and not self.execute("SELECT 1 FROM sqlite_master"):
            return True
        if application != APPLICATION_ID:
            raise StudyError(f"{self.path} was not written by simtune. It is left as it is.")
        if version > FORMAT_VERSION:
            raise StudyError(
                f"{self.path} has format {version}, and this simtune reads up to "
                f"{FORMAT_VERSION}. Upgrade simtune to open it."
            )
        if not {sql for (sql,) in self.execute("SELECT sql FROM sqlite_master")} >= set(TABLES):
            raise self._damaged("its tables are not those of its format")
        return False

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "").startswith(
                ("SQLITE_CORRUPT", "SQLITE_NOTADB")
            ):
                raise self._damaged(str(error)) from error
            raise JobError(f"Cannot use {self.path}: {error}. What it holds is safe.") from error

    @contextlib.contextmanager
    def _decoding(self, what: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, EOFError) as error:
            raise self._damaged(f"cannot read {what}") from error

    def _damaged(self, cause: str) -> StudyError:
        return StudyError(f"{self.path} is damaged ({cause}). It is left as it is.")
