"""A run as it stands in its folder, finished or not."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from simtune.errors import JobError
from simtune.jobs.job import stored_study
from simtune.jobs.wording import counted
from simtune.store.contents import evaluation_table
from simtune.store.database import Database
from simtune.store.evaluations import Evaluation, EvaluationLog
from simtune.study.study import Study

if TYPE_CHECKING:
    from pandas import DataFrame

EARLY_STOPS = {
    "converged": "The search converged, so the rest of the budget was not spent.",
    "flat": "The search stopped early: a whole iteration returned one value.",
}


@dataclass(frozen=True)
class SimulatedResult:
    """What the results of all jobs that simulate have in common."""

    folder: Path
    study: Study = field(repr=False)
    records: list[Evaluation] = field(repr=False)

    @property
    def failures(self) -> list[Evaluation]:
        """The failed evaluations, each with its `.status` and `.message`."""
        return [record for record in self.records if record.status != "ok"]

    @cached_property
    def evaluations(self) -> "DataFrame":
        from pandas import DataFrame

        header, rows = evaluation_table(self.study, self.records)
        return DataFrame(rows, columns=header).astype({"objective": float})

    def _best_of(self, records: list[Evaluation]) -> Evaluation:
        sign = self.study.objective.sign
        return min(self._successes(records), key=lambda record: sign * (record.objective or 0.0))

    def _successes(self, records: list[Evaluation]) -> list[Evaluation]:
        successes = [record for record in records if record.status == "ok"]
        if not successes:
            raise JobError(f"No simulation in {self.folder} has succeeded yet.")
        return successes


@dataclass(frozen=True)
class RunResult(SimulatedResult):
    stop_reason: str | None  # "budget", "converged" or "flat"; None while unfinished
    repairs: int  # of a degenerate covariance
    restarts: int

    @cached_property
    def best(self) -> Evaluation:
        """The best evaluation: `.parameters`, `.objective` and `.outputs`. Never a failed one."""
        return self._best_of(self.records)

    @property
    def baseline(self) -> Evaluation:
        return self._successes(self.records)[0]

    def summary(self) -> str:
        lines = [
            f"Best {self.study.output or 'objective'}: {self.best.objective:.6g} "
            f"(baseline {self.baseline.objective:.6g}), from "
            f"{counted(len(self.records), 'simulation')} in "
            f"{counted(self.records[-1].iteration, 'iteration')}.",
            EARLY_STOPS.get(self.stop_reason or ""),
            self.failures and f"{len(self.failures)} failed; `simtune status` shows why.",
            self.repairs and f"The covariance was repaired {counted(self.repairs, 'time')}.",
            f"Results are in {self.folder}: see report.html and best.json.",
        ]
        return "\n".join(str(line) for line in lines if line)


def read_run(database: Database) -> RunResult:
    ending = database.execute(
        "SELECT stop_reason, repairs, restarts FROM iterations ORDER BY iteration DESC LIMIT 1"
    )
    stop_reason, repairs, restarts = ending[0] if ending else (None, 0, 0)
    records = EvaluationLog(database).all()
    folder, study = database.path.parent, stored_study(database)
    return RunResult(folder, study, records, stop_reason, repairs, restarts)
