"""The asked points and the attempts at them."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from simtune.pool.pool import Attempt, Status
from simtune.store.database import Database

Role = Literal["baseline", "sample", "search", "validation"]


@dataclass(frozen=True)
class Point:
    id: int
    run: int  # 0, except for the runs that a transfer study compares
    iteration: int
    role: Role
    parameters: dict[str, float]


@dataclass(frozen=True)
class Evaluation(Point):
    status: Status
    objective: float | None  # None unless the status is ok
    outputs: dict[str, float]
    message: str
    seconds: float
    seat: int | None


_POINT = "points.id, run, iteration, role, parameters"
_RESULT = "status, objective, outputs, message, seconds, seat"


class EvaluationLog:
    """The points of one run, or of them all if `run` is None."""

    def __init__(self, database: Database, run: int | None = 0) -> None:
        self.database, self.run = database, run
        self._mine = "TRUE" if run is None else f"run = {run:d}"

    def add_points(self, iteration: int, role: Role, points: Iterable[dict[str, float]]) -> None:
        with self.database.transaction():
            for parameters in points:
                self.database.execute(
                    "INSERT INTO points SELECT coalesce(max(id) + 1, 0), ?, ?, ?, ? FROM points",
                    [self.run, iteration, role, json.dumps(parameters)],
                )

    def add_attempts(self, attempts: Sequence[Attempt]) -> None:
        with self.database.transaction():
            for attempt in attempts:
                measured = attempt.value or {"objective": None, "outputs": {}}
                self.database.execute(
                    "INSERT INTO attempts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    [
                        attempt.key,
                        attempt.final,
                        attempt.status,
                        measured["objective"],
                        json.dumps(measured["outputs"]),
                        attempt.message,
                        attempt.seconds,
                        attempt.seat,
                        time.time(),
                    ],
                )

    def reopen(self, failures: Sequence[Evaluation]) -> None:
        """Have failed points tried again. Their attempts stay on record."""
        with self.database.transaction():
            for failure in failures:
                self.database.execute(
                    "UPDATE attempts SET final = 0 WHERE point = ? AND final AND status != 'ok'",
                    [failure.id],
                )

    def latest_iteration(self) -> int | None:
        rows = self.database.execute(f"SELECT max(iteration) FROM points WHERE {self._mine}")
        latest: int | None = rows[0][0]
        return latest

    def unfinished(self, iteration: int) -> list[Point]:
        rows = self.database.execute(
            f"SELECT * FROM points WHERE {self._mine} AND iteration = ? AND NOT EXISTS "
            "(SELECT 1 FROM attempts WHERE point = points.id AND final) ORDER BY id",
            [iteration],
        )
        return [Point(id, run, iteration, role, json.loads(x)) for id, run, _, role, x in rows]

    def all(self) -> list[Evaluation]:
        return self._select("ORDER BY points.id")

    def of_iteration(self, iteration: int) -> list[Evaluation]:
        return self._select("AND iteration = ? ORDER BY points.id", iteration)

    def last(self, count: int) -> list[Evaluation]:
        return self._select("ORDER BY points.id DESC LIMIT ?", count)[::-1]

    def failures(self, limit: int = -1) -> list[Evaluation]:
        """Newest first."""
        return self._select("AND status != 'ok' ORDER BY points.id DESC LIMIT ?", limit)

    def baseline(self) -> Evaluation | None:
        return next((e for e in self.of_iteration(0) if e.status == "ok"), None)

    def best(self, sign: float) -> Evaluation | None:
        """The least of `sign` times the objective; of equals, the one asked first."""
        best = self._select("AND status = 'ok' ORDER BY objective * ?, points.id LIMIT 1", sign)
        return next(iter(best), None)

    def count_by_status(self) -> dict[Status, int]:
        return dict(
            self.database.execute("SELECT status, count(*) FROM attempts WHERE final GROUP BY 1")
        )

    def busy_spans(self) -> list[tuple[float, float]]:
        """When each attempt began and ended, in seconds since 1970."""
        return self.database.execute("SELECT finished - seconds, finished FROM attempts")

    def has_results(self) -> bool:
        return "ok" in self.count_by_status()

    def slowest(self) -> float | None:
        rows = self.database.execute("SELECT max(seconds) FROM attempts WHERE status = 'ok'")
        seconds: float | None = rows[0][0]
        return seconds

    def _select(self, clauses: str, *values: object) -> list[Evaluation]:
        rows = self.database.execute(
            f"SELECT {_POINT}, {_RESULT} FROM points JOIN attempts ON point = points.id AND final "
            f"WHERE {self._mine} {clauses}",
            values,
        )
        return [
            Evaluation(
                id, run, iteration, role, json.loads(x), status, objective, json.loads(y), *rest
            )
            for id, run, iteration, role, x, status, objective, y, *rest in rows
        ]
