"""A run as it stands in its folder, finished or not."""

from dataclasses import dataclass, field

from simtune.core.errors import JobError
from simtune.core.records import Evaluation
from simtune.core.wording import counted, results_in, stand_in_warning
from simtune.problem.outcome import Gain
from simtune.problem.recommendation import Recommendation
from simtune.problem.search_state import StopReason
from simtune.search.recommendation import recommend
from simtune.search.results import SimulatedResult
from simtune.store.entries import (
    SEARCH,
)
from simtune.store.store import Store

EARLY_STOPS = {
    "converged": "The search converged, so the rest of the budget was not spent.",
    "flat": "The search stopped early: a whole iteration returned one value.",
    "target": "The search stopped early: it reached stop.target.",
    "deadline": "The search stopped early, to keep stop.deadline.",
    "patience": "The search stopped early: it made no progress within stop.patience iterations.",
}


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


def read_run(store: Store) -> RunResult:
    latest = store.iterations().latest()
    diagnostics = latest.diagnostics if latest else {}
    study = store.study()
    return RunResult(
        store.folder,
        study,
        store.evaluations().all(),
        store.get(SEARCH.of_run(0)).ending,
        int(diagnostics.get("repairs", 0)),
        int(diagnostics.get("restarts", 0)),
        store.simulations.count(),
        recommend(store, study),
    )
