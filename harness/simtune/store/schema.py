"""The tables of study.sqlite, and how its format is told."""

import contextlib
import functools
import sqlite3
from collections.abc import Iterable
from typing import Any, Protocol

from simtune.core.errors import StudyError
from simtune.store.database import Database

APPLICATION_ID = int.from_bytes(b"SMTN")
FORMAT_VERSION = 2  # migrations.py says how to raise it

TABLES = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    # An evaluation is a point with its result, which sums up the point's simulations.
    """CREATE TABLE points (
        id INTEGER PRIMARY KEY,
        run INTEGER NOT NULL,
        iteration INTEGER NOT NULL,
        role TEXT NOT NULL,
        parameters TEXT NOT NULL,
        digest INTEGER NOT NULL
    )""",
    "CREATE INDEX points_by_iteration ON points (run, iteration)",
    "CREATE INDEX points_by_digest ON points (digest)",
    """CREATE TABLE results (
        point INTEGER PRIMARY KEY REFERENCES points,
        run INTEGER NOT NULL,
        status TEXT NOT NULL,
        objective REAL,
        outputs TEXT NOT NULL,
        message TEXT NOT NULL,
        seconds REAL NOT NULL,
        seat INTEGER,
        violation REAL
    )""",
    "CREATE INDEX results_by_merit ON results (run, violation, objective)",
    """CREATE TABLE simulations (
        id INTEGER PRIMARY KEY,
        point INTEGER NOT NULL REFERENCES points,
        iteration INTEGER NOT NULL,
        scenario TEXT,
        seed INTEGER
    )""",
    "CREATE INDEX simulations_by_point ON simulations (point)",
    """CREATE TABLE attempts (
        id INTEGER PRIMARY KEY,
        simulation INTEGER NOT NULL REFERENCES simulations,
        final INTEGER NOT NULL,
        status TEXT NOT NULL,
        objective REAL,
        outputs TEXT NOT NULL,
        message TEXT NOT NULL,
        seconds REAL NOT NULL,
        seat INTEGER,
        finished REAL NOT NULL
    )""",
    # However often a simulation is tried, one attempt counts.
    "CREATE UNIQUE INDEX one_result ON attempts (simulation) WHERE final",
    # A warm start's results that may be reused, each under a digest of its request.
    "CREATE TABLE inherited (request BLOB PRIMARY KEY, measurement TEXT NOT NULL)",
    # How a run stood after each batch.
    """CREATE TABLE iterations (
        run INTEGER NOT NULL,
        iteration INTEGER NOT NULL,
        violation REAL,
        objective REAL,
        diagnostics TEXT NOT NULL,
        PRIMARY KEY (run, iteration)
    )""",
    "CREATE TABLE arrays (run INTEGER, name TEXT, npy BLOB NOT NULL, PRIMARY KEY (run, name))",
    # A tuning's CMA-ES runs, under a digest of what was asked for, and its trials.
    "CREATE TABLE batches (task TEXT PRIMARY KEY, result BLOB NOT NULL)",
    """CREATE TABLE trials (
        trial INTEGER NOT NULL,
        generation INTEGER NOT NULL,
        iterations INTEGER NOT NULL,
        runs INTEGER NOT NULL,
        utility REAL,
        ert REAL,
        fce REAL,
        config TEXT NOT NULL,
        PRIMARY KEY (trial, iterations)
    )""",
)


class _Connection(Protocol):
    def execute(self, statement: str, /) -> Iterable[Any]: ...


def create_tables(database: Database) -> None:
    """Create the tables, and mark the file as simtune's and of the present format."""
    for statement in TABLES:
        database.execute(statement)
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def format_of(database: Database) -> int | None:
    """Return the file's format version, or None if it is empty. Refuses a foreign or newer file."""
    ((application,),) = database.execute("PRAGMA application_id")
    ((version,),) = database.execute("PRAGMA user_version")
    if application == 0 and not database.execute("SELECT 1 FROM sqlite_master"):
        return None
    if application != APPLICATION_ID:
        raise StudyError(f"{database.path} was not written by simtune. It is left as it is.")
    if version > FORMAT_VERSION:
        raise StudyError(
            f"{database.path} has format {version}, and this simtune reads up to "
            f"{FORMAT_VERSION}. Upgrade simtune to open it."
        )
    return int(version)


def check_tables(database: Database) -> None:
    """Refuse a file that lacks a table or an index of the present format, or has other columns."""
    if not _present_layout() <= _layout(database):
        raise database.damaged("its tables are not those of its format")


def table_names() -> list[str]:
    return [name for kind, name, _ in _present_layout() if kind == "table"]


def _layout(connection: _Connection) -> set[tuple[str, str, tuple[str, ...]]]:
    """Describe each table and index by its kind, its name and its columns."""
    layout = set()
    for kind, name in list(connection.execute("SELECT type, name FROM sqlite_master")):
        if kind in ("table", "index") and name.isidentifier() and not name.startswith("sqlite_"):
            columns = connection.execute(f"SELECT name FROM pragma_{kind}_info('{name}')")
            layout.add((kind, name, tuple(column for (column,) in columns)))
    return layout


@functools.cache
def _present_layout() -> set[tuple[str, str, tuple[str, ...]]]:
    with contextlib.closing(sqlite3.connect(":memory:")) as empty:
        for statement in TABLES:
            empty.execute(statement)
        return _layout(empty)
