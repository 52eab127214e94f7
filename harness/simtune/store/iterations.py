"""How a run stood after each batch, and the state of its optimiser."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from simtune.store.database import Database

if TYPE_CHECKING:  # `simtune status` is quicker without numpy
    from numpy.typing import NDArray


@dataclass(frozen=True)
class IterationRecord:
    """How a run stood after the batch that ended in this iteration."""

    iteration: int
    # Of the best point so far or, while none is feasible, of the one that is nearest to it.
    violation: float | None
    objective: float | None
    diagnostics: dict[str, float]  # the optimiser's own figures, such as its step size


class IterationLog:
    """One run's history, and its optimiser's latest state."""

    def __init__(self, database: Database, run: int) -> None:
        self._database, self._run = database, run

    def add(self, record: IterationRecord) -> None:
        """Store a record, in place of any earlier one of the same iteration."""
        diagnostics = json.dumps(record.diagnostics)
        self._database.execute(
            "REPLACE INTO iterations VALUES (?, ?, ?, ?, ?)",
            [self._run, record.iteration, record.violation, record.objective, diagnostics],
        )

    def all(self) -> list[IterationRecord]:
        return self._select("ORDER BY iteration")

    def latest(self, until: float = float("inf")) -> IterationRecord | None:
        """Find the last record, or the last up to this iteration."""
        found = self._select("AND iteration <= ? ORDER BY iteration DESC LIMIT 1", until)
        return found[0] if found else None

    def optimizer_state(self) -> dict[str, "NDArray[Any]"]:
        """Read the optimiser's named arrays. There are none before its first batch."""
        import numpy as np

        rows = self._database.execute("SELECT name, npy FROM arrays WHERE run = ?", [self._run])
        with self._database.decoding("the optimiser's state"):
            return {name: np.load(io.BytesIO(npy), allow_pickle=False) for name, npy in rows}

    def put_optimizer_state(self, arrays: Mapping[str, "NDArray[Any]"]) -> None:
        """Replace all of the optimiser's arrays."""
        import numpy as np

        with self._database.transaction():
            self._database.execute("DELETE FROM arrays WHERE run = ?", [self._run])
            for name, array in arrays.items():
                npy = io.BytesIO()
                np.save(npy, array, allow_pickle=False)
                row = [self._run, name, npy.getvalue()]
                self._database.execute("INSERT INTO arrays VALUES (?, ?, ?)", row)

    def _select(self, clauses: str, *values: object) -> list[IterationRecord]:
        rows = self._database.execute(
            "SELECT iteration, violation, objective, diagnostics FROM iterations "
            f"WHERE run = ? {clauses}",
            [self._run, *values],
        )
        return [
            IterationRecord(iteration, violation, objective, json.loads(diagnostics))
            for iteration, violation, objective, diagnostics in rows
        ]
