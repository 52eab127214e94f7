"""The simulations that a point takes, one for each scenario and seed, and the attempts at them."""

import hashlib
import json
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from simtune.core.records import (
    Attempt,
    Case,
    Point,
    Request,
    Result,
    Simulation,
    SimulationValues,
    request_for,
    result_of,
)
from simtune.store.database import Database
from simtune.store.evaluations import PAGE


class SimulationLog:
    """The simulations of all runs, and a warm start's results that may be reused."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, point: Point, iteration: int, case: Case) -> None:
        self._database.execute(
            "INSERT INTO simulations SELECT coalesce(max(id) + 1, 0), ?, ?, ?, ? FROM simulations",
            [point.id, iteration, *case],
        )

    def add_attempts(self, attempts: Sequence[Attempt]) -> None:
        """Store attempts. A second final attempt at a simulation is ignored."""
        for attempt in attempts:
            result = result_of(attempt)
            if attempt.final and attempt.status == "timeout":  # it may be on record as not final
                self._database.execute(
                    "DELETE FROM attempts WHERE simulation = ? AND seconds = ? AND NOT final",
                    [attempt.key, attempt.seconds],
                )
            self._database.execute(
                "INSERT OR IGNORE INTO attempts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    attempt.key,
                    attempt.final,
                    result.status,
                    result.objective,
                    json.dumps(result.outputs),
                    result.message,
                    result.seconds,
                    result.seat,
                    time.time(),
                ],
            )

    def point_of(self, simulation: int) -> int:
        """Return the id of the point that a simulation belongs to."""
        rows = self._database.execute("SELECT point FROM simulations WHERE id = ?", [simulation])
        point: int = rows[0][0]
        return point

    def points_that_timed_out(self) -> set[int]:
        """Return the ids of the points with any attempt that ran out of time."""
        rows = self._database.execute(
            "SELECT point FROM attempts JOIN simulations ON simulations.id = simulation "
            "WHERE status = 'timeout'"
        )
        return {point for (point,) in rows}

    def of(self, point: int) -> list[Simulation]:
        """Return a point's simulations, finished or not."""
        return self._select("point = ? ORDER BY 1", point)

    def unfinished(self, points: Iterable[Point]) -> dict[int, Request]:
        """Return what is left to do for these points, by the id of each simulation."""
        return {
            simulation.id: request_for(point.parameters, simulation.case)
            for point in points
            for simulation in self.of(point.id)
            if simulation.result is None
        }

    def __iter__(self) -> Iterator[Simulation]:
        """Yield the finished simulations by id, reading a page at a time."""
        after = -1
        while page := self._select("final AND simulations.id > ? ORDER BY 1 LIMIT ?", after, PAGE):
            yield from page
            after = page[-1].id

    def count(self) -> int:
        """Count the finished simulations."""
        count: int = self._database.execute("SELECT count(*) FROM attempts WHERE final")[0][0]
        return count

    def add_reusable(self, request: Request, values: SimulationValues) -> None:
        """Keep what a warm start's folder has measured for a request."""
        self._database.execute(
            "REPLACE INTO inherited VALUES (?, ?)", [_digest(request), json.dumps(values)]
        )

    def reusable(self, request: Request) -> SimulationValues | None:
        """Return a warm start's values for this very request, if there is one."""
        rows = self._database.execute(
            "SELECT measurement FROM inherited WHERE request = ?", [_digest(request)]
        )
        return json.loads(rows[0][0]) if rows else None

    def clear_reusable(self) -> None:
        self._database.execute("DELETE FROM inherited")

    def reopen_all(self) -> None:
        """Have every simulation done again. Their attempts stay on record."""
        self._database.execute("UPDATE attempts SET final = 0")

    def _select(self, where: str, *values: object) -> list[Simulation]:
        rows = self._database.execute(
            "SELECT simulations.id, point, iteration, scenario, seed, "
            "status, objective, outputs, message, seconds, seat FROM simulations "
            f"LEFT JOIN attempts ON simulation = simulations.id AND final WHERE {where}",
            values,
        )
        return [_simulation(row) for row in rows]


def _simulation(row: Sequence[Any]) -> Simulation:
    id, point, iteration, scenario, seed, status, objective, outputs, message, seconds, seat = row
    result = None
    if status:
        result = Result(status, objective, json.loads(outputs), message, seconds, seat)
    return Simulation(id, point, iteration, Case(scenario, seed), result)


def _digest(request: Request) -> bytes:
    return hashlib.blake2b(json.dumps(request, sort_keys=True).encode(), digest_size=16).digest()
