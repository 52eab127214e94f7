"""The connection to study.sqlite. Only this package may use it; all others use `Store`."""

import contextlib
import copy
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from simtune.core.errors import JobError, StudyError

BUSY_SECONDS = 600  # someone may be browsing the file


class Database:
    """Runs SQL, and turns SQLite's errors into messages for the user.

    It uses the rollback journal, since a write-ahead log is unsafe on network drives.
    """

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        journal = path.with_name(f"{path.name}-journal")
        with self._explained():
            if journal.exists() and not os.access(path.parent, os.W_OK):
                self.connection = _rolled_back_copy(path, journal)
            else:
                # Even a reader asks for write access, since after a crash it must roll a journal
                # back. On a read-only disk SQLite then opens the file for reading.
                self.connection = _connect(path, "rwc" if create else "rw")

    def close(self) -> None:
        self.connection.close()

    def copy_in_memory(self) -> "Database":
        """Return a copy that can be read slowly, or changed, without touching the file."""
        duplicate = copy.copy(self)
        with self._explained():
            duplicate.connection = _in_memory(self.connection)
        return duplicate

    def execute(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        """Run one statement, and return its rows."""
        with self._explained():
            return self.connection.execute(statement, values).fetchall()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Make all of the enclosed writes happen, or none. An inner one joins the outer one."""
        if self.connection.in_transaction:
            yield
            return
        with self._explained(), self.connection:
            self.connection.execute("BEGIN")
            yield

    @contextlib.contextmanager
    def decoding(self, what: str) -> Iterator[None]:
        """Report a value that cannot be decoded as damage to the file."""
        try:
            yield
        except (ValueError, EOFError) as error:
            raise self.damaged(f"cannot read {what}") from error

    def damaged(self, cause: str) -> StudyError:
        """Build the error that says the file is damaged."""
        return StudyError(f"{self.path} is damaged ({cause}). It is left as it is.")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn SQLite's errors within the block into simtune's."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            is_misshapen = str(error).startswith(("no such table", "no such column"))
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or is_misshapen:
                raise self.damaged(str(error)) from error
            raise JobError(f"Cannot use {self.path}: {error}. What it holds is safe.") from error


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS, isolation_level=None)


def _in_memory(source: sqlite3.Connection) -> sqlite3.Connection:
    duplicate = sqlite3.connect(":memory:", isolation_level=None)
    source.backup(duplicate)
    return duplicate


def _rolled_back_copy(path: Path, journal: Path) -> sqlite3.Connection:
    """Open a store whose job was killed in a commit, from a disk on which that cannot be undone."""
    with tempfile.TemporaryDirectory() as folder:
        for file in (path, journal):
            with contextlib.suppress(FileNotFoundError):  # another user's commit has just ended
                shutil.copyfile(file, Path(folder, file.name))
        with contextlib.closing(_connect(Path(folder, path.name), "rw")) as connection:
            return _in_memory(connection)
