"""The asked points, and the result of each."""

import json
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from simtune.core.records import Evaluation, Point, Result, Role, Status
from simtune.store.database import Database

PAGE = 1000  # rows that are held at a time


_POINT = "id, points.run, iteration, role, parameters"
_RESULT = "status, objective, outputs, message, seconds, seat, violation"


class EvaluationLog:
    """The points of one run, or of them all if `run` is None."""

    def __init__(self, database: Database, run: int | None = 0) -> None:
        self._database, self.run = database, run

    def add_point(self, iteration: int, role: Role, parameters: dict[str, float]) -> Point:
        """Store a point under the next free id, and return it."""
        assert self.run is not None
        text = json.dumps(parameters)
        ((id,),) = self._database.execute("SELECT coalesce(max(id) + 1, 0) FROM points")
        self._database.execute(
            "INSERT INTO points VALUES (?, ?, ?, ?, ?, ?)",
            [id, self.run, iteration, role, text, zlib.crc32(text.encode())],
        )
        return Point(id, self.run, iteration, role, parameters)

    def add_result(self, point: Point, result: Result) -> None:
        """Store a point's result, unless it has one already."""
        self._database.execute(
            "INSERT OR IGNORE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                point.id,
                point.run,
                result.status,
                result.objective,
                json.dumps(result.outputs),
                result.message,
                result.seconds,
                result.seat,
                result.violation,
            ],
        )

    def find(self, parameters: dict[str, float]) -> int | None:
        """Return the id of the first point with these very values, in this run or in run 0.

        The points of a validation do not count.
        """
        text = json.dumps(parameters)
        rows = self._database.execute(
            "SELECT id FROM points INDEXED BY points_by_digest WHERE digest = ? AND parameters = ? "
            "AND run IN (0, ?) AND role != 'validation' ORDER BY id LIMIT 1",
            [zlib.crc32(text.encode()), text, self.run],
        )
        return rows[0][0] if rows else None

    def reopen(self, evaluations: Sequence[Evaluation]) -> None:
        """Have the failed simulations of these tried again. Their attempts stay on record."""
        with self._database.transaction():
            for id in (each.id for each in evaluations if each.status != "ok"):
                self._database.execute("DELETE FROM results WHERE point = ?", [id])
                self._database.execute(
                    "UPDATE attempts SET final = 0 WHERE final AND status != 'ok' "
                    "AND simulation IN (SELECT id FROM simulations WHERE point = ?)",
                    [id],
                )

    def latest_iteration(self) -> int | None:
        """Return the last iteration that has a point, or None if there is no point yet."""
        rows = self._database.execute(f"SELECT max(iteration) FROM points WHERE {self._in_run()}")
        latest: int | None = rows[0][0]
        return latest

    def point(self, id: int) -> Point:
        """Return the point with this id, whichever run it belongs to."""
        (row,) = self._database.execute(f"SELECT {_POINT} FROM points WHERE id = ?", [id])
        return Point(*_point_fields(row))

    def unfinished(self, first: int, last: int) -> list[Point]:
        """Return the points of these iterations that have no result yet."""
        rows = self._database.execute(
            f"SELECT {_POINT} FROM points WHERE {self._in_run()} AND iteration BETWEEN ? AND ? "
            "AND NOT EXISTS (SELECT 1 FROM results WHERE point = id) ORDER BY iteration, id",
            [first, last],
        )
        return [Point(*_point_fields(row)) for row in rows]

    def get(self, id: int) -> Evaluation:
        """Return the evaluation with this id, whichever run it belongs to."""
        return self._select("id = ?", id)[0]

    def all(self) -> list[Evaluation]:
        return list(self)

    def __iter__(self) -> Iterator[Evaluation]:
        """Yield the evaluations by id, reading a page at a time."""
        after = -1
        in_run = self._in_run("+points")  # the plus keeps SQLite from sorting by way of an index
        while page := self._select(f"{in_run} AND id > ? ORDER BY id LIMIT ?", after, PAGE):
            yield from page
            after = page[-1].id

    def between(self, first: int, last: int) -> list[Evaluation]:
        """Return the evaluations of the iterations from `first` to `last`, both included."""
        where = f"{self._in_run()} AND iteration BETWEEN ? AND ? ORDER BY iteration, id"
        return self._select(where, first, last)

    def last(self, count: int) -> list[Evaluation]:
        """Return the latest evaluations, oldest first, leaving out those of a validation."""
        where = (
            f"{self._in_run()} AND role != 'validation' ORDER BY iteration DESC, id DESC LIMIT ?"
        )
        return self._select(where, count)[::-1]

    def failures(self, limit: int = -1) -> list[Evaluation]:
        """Return the failed evaluations, newest first: up to `limit`, or all of them."""
        return self._select(f"{self._in_run()} AND status != 'ok' ORDER BY id DESC LIMIT ?", limit)

    def timed_out(self, within: float) -> list[Evaluation]:
        """Return those that failed by timeouts alone, each after less than `within` seconds.

        Those of a validation are left out, since its verdict does not change afterwards.
        """
        return self._select(
            f"{self._in_run()} AND status = 'timeout' AND role != 'validation' AND NOT EXISTS ("
            "SELECT 1 FROM simulations s JOIN attempts a ON a.simulation = s.id AND a.final "
            "WHERE s.point = points.id AND a.status != 'ok' "
            "AND (a.status != 'timeout' OR a.seconds >= ?)) ORDER BY id",
            within,
        )

    def baseline(self) -> Evaluation | None:
        """Return the baseline on the search's seeds, once it has succeeded. All runs share it."""
        where = "points.run = 0 AND iteration = 0 AND role = 'baseline' AND status = 'ok'"
        return next(iter(self._select(where)), None)

    def best(self, sign: float) -> Evaluation | None:
        """Return the feasible one with the least `sign` times objective; of equals, the first."""
        return self._first(f"violation = 0 ORDER BY objective {'ASC' if sign > 0 else 'DESC'}")

    def best_or_nearest(self, sign: float) -> Evaluation | None:
        """Return the best or, while none is feasible, the one with the least violation."""
        return self.best(sign) or self._first("violation > 0 ORDER BY violation")

    def best_by_iteration(self, sign: float) -> dict[int, float]:
        """Return each iteration's least feasible objective times `sign`, from iteration 0."""
        rows = self._database.execute(
            "SELECT iteration, min(objective * ?) FROM points CROSS JOIN results ON point = id "
            "WHERE points.run IN (0, ?) AND violation = 0 GROUP BY iteration",
            [sign, self.run],
        )
        return dict(rows)

    def count_points(self, role: Role) -> int:
        """Count the points of this role that have been asked for, with or without a result."""
        rows = self._database.execute(
            f"SELECT count(*) FROM points WHERE {self._in_run()} AND role = ?", [role]
        )
        return int(rows[0][0])

    def count_by_status(self) -> dict[Status, int]:
        """Count the evaluations of all runs by their status."""
        return dict(self._database.execute("SELECT status, count(*) FROM results GROUP BY 1"))

    def busy_spans(self) -> list[tuple[float, float]]:
        """Return when each attempt began and ended, in seconds since 1970."""
        return self._database.execute("SELECT finished - seconds, finished FROM attempts")

    def has_results(self) -> bool:
        """Say whether the baseline has succeeded, which comes before any other result counts."""
        return self.baseline() is not None

    def slowest(self) -> float | None:
        """Return the seconds of the longest successful attempt of any run, if there is one."""
        rows = self._database.execute("SELECT max(seconds) FROM attempts WHERE status = 'ok'")
        seconds: float | None = rows[0][0]
        return seconds

    def _in_run(self, table: str = "points") -> str:
        """Return the SQL condition that selects this log's run."""
        return "TRUE" if self.run is None else f"{table}.run = {self.run:d}"

    def _first(self, clauses: str) -> Evaluation | None:
        in_run = self._in_run("results")
        rows = self._database.execute(
            f"SELECT point FROM results WHERE {in_run} AND {clauses}, point LIMIT 1"
        )
        return self.get(rows[0][0]) if rows else None

    def _select(self, where: str, *values: object) -> list[Evaluation]:
        # CROSS JOIN fixes the order of the two loops: the points' indexes are the ones to use.
        rows = self._database.execute(
            f"SELECT {_POINT}, {_RESULT} FROM points CROSS JOIN results ON point = id "
            f"WHERE {where}",
            values,
        )
        return [_evaluation(row) for row in rows]


def _evaluation(row: Sequence[Any]) -> Evaluation:
    point = _point_fields(row)
    status, objective, outputs, message, seconds, seat, violation = row[5:]
    outputs = json.loads(outputs)
    return Evaluation(*point, status, objective, outputs, message, seconds, seat, violation)


def _point_fields(row: Sequence[Any]) -> tuple[int, int, int, Role, dict[str, float]]:
    id, run, iteration, role, parameters = row[:5]
    return id, run, iteration, role, json.loads(parameters)
