"""A run as it stands in its folder, finished or not."""

import contextlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from simtune.errors import JobError
from simtune.jobs.job import stored_study
from simtune.jobs.wording import counted, results_in, stand_in_warning
from simtune.problems.recommendation import Gain, Recommendation, recommend
from simtune.store.contents import evaluation_table, simulation_table
from simtune.store.database import Database
from simtune.store.evaluations import Evaluation, EvaluationLog
from simtune.store.searches import SearchState, StopReason
from simtune.store.simulations import SimulationLog
from simtune.study.study import Study

if TYPE_CHECKING:
    from pandas import DataFrame

EARLY_STOPS = {
    "converged": "The search converged, so the rest of the budget was not spent.",
    "flat": "The search stopped early: a whole iteration returned one value.",
    "target": "The search stopped early: it reached stop.target.",
    "deadline": "The search stopped early, to keep stop.deadline.",
    "patience": "The search stopped early: it made no progress within stop.patience iterations.",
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

    @cached_property
    def simulations(self) -> "DataFrame":
        """A row for each scenario and seed of each evaluation, as the folder holds them now."""
        from pandas import DataFrame

        with contextlib.closing(Database(self.folder)) as database:
            header, rows = simulation_table(list(SimulationLog(database)))
        return DataFrame(rows, columns=header).astype({"objective": float})


@dataclass(frozen=True)
class RunResult(SimulatedResult):
    stop_reason: StopReason | None  # None while unfinished
    repairs: int  # of a degenerate covariance
    restarts: int
    simulation_count: int
    recommendation: Recommendation = field(repr=False)

    @property
    def best(self) -> Evaluation:
        """The calibration to use: `.parameters`, `.objective` and `.outputs`.

        After a validation its figures come from fresh seeds. Raises unless `is_feasible`.
        """
        return self._required(self.recommendation.best)

    @property
    def baseline(self) -> Evaluation:
        """On the same seeds as `best`."""
        return self._required(self.recommendation.baseline)

    @property
    def is_feasible(self) -> bool:
        """Whether there is a calibration to recommend."""
        return self.recommendation.best is not None

    @property
    def gain(self) -> Gain | None:
        """The best's lead on fresh seeds, if it was measured: `.mean`, `.low` and `.high`."""
        return self.recommendation.gain

    @property
    def effort(self) -> str:
        iterations = counted(self.records[-1].iteration if self.records else 0, "iteration")
        return f"{counted(self.simulation_count, 'simulation')} in {iterations}"

    def summary(self) -> str:
        best, baseline = self.recommendation.best, self.baseline
        against = "" if baseline.objective is None else f" (baseline {baseline.objective:.6g})"
        lines = [
            best
            and f"Best {self.study.output or 'objective'}: {best.objective:.6g}{against}, "
            f"from {self.effort}.",
            self.recommendation.note,
            EARLY_STOPS.get(self.stop_reason or ""),
            self.failures
            and f"{counted(len(self.failures), 'evaluation')} failed; `simtune status` shows why.",
            self.repairs and f"The covariance was repaired {counted(self.repairs, 'time')}.",
            stand_in_warning(self.study.stand_in),
            results_in(self.folder, "report.html", "best.json"),
        ]
        return "\n".join(str(line) for line in lines if line)

    def _required(self, evaluation: Evaluation | None) -> Evaluation:
        if evaluation is None:
            note = self.recommendation.note
            raise JobError(note or f"No simulation in {self.folder} has succeeded yet.")
        return evaluation


def read_run(database: Database) -> RunResult:
    counters = database.execute(
        "SELECT repairs, restarts FROM iterations ORDER BY iteration DESC LIMIT 1"
    )
    repairs, restarts = counters[0] if counters else (0, 0)
    study = stored_study(database)
    return RunResult(
        database.path.parent,
        study,
        EvaluationLog(database).all(),
        SearchState.load(database).ending,
        repairs,
        restarts,
        SimulationLog(database).count(),
        recommend(database, study),
    )
