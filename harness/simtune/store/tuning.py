"""A tuning's scored configurations, and the CMA-ES runs that a resume replays."""

import dataclasses
import json
from dataclasses import dataclass
from typing import Any

from simtune.store.database import Database


@dataclass(frozen=True)
class TrialRecord:
    """One configuration's scores at one budget of iterations."""

    trial: int
    generation: int
    iterations: int
    runs: int
    utility: float | None
    ert: float | None
    fce: float | None
    config: dict[str, Any]  # the settings that differ from the defaults


class TuningLog:
    """A tuning's trials, and the results of its tasks."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add_trial(self, trial: TrialRecord) -> None:
        *figures, config = dataclasses.astuple(trial)
        row = [*figures, json.dumps(config)]
        self._database.execute("REPLACE INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def trials(self) -> list[TrialRecord]:
        rows = self._database.execute("SELECT * FROM trials ORDER BY trial, iterations")
        return [TrialRecord(*[*figures, json.loads(config)]) for *figures, config in rows]

    def clear_trials(self) -> None:
        self._database.execute("DELETE FROM trials")

    def add_task_result(self, digest: str, result: bytes) -> None:
        """Keep the result of a task's runs under a digest of what was asked for."""
        self._database.execute("REPLACE INTO batches VALUES (?, ?)", [digest, result])

    def task_result(self, digest: str) -> bytes | None:
        rows = self._database.execute("SELECT result FROM batches WHERE task = ?", [digest])
        return rows[0][0] if rows else None

    def has_task_results(self) -> bool:
        return bool(self._database.execute("SELECT 1 FROM batches LIMIT 1"))

    def clear_task_results(self) -> None:
        self._database.execute("DELETE FROM batches")
