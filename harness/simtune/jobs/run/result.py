"""A run as it stands in its folder, finished or not."""

from dataclasses import dataclass, field

from simtune.core.errors import JobError
from simtune.core.records import Evaluation
from simtune.core.wording import counted, results_in, stand_in_warning
from simtune.problem.outcome import Gain
from simtune.problem.outlook import outlook
from simtune.problem.recommendation import Recommendation
from simtune.problem.search_state import StopReason
from simtune.search.recommendation import recommend
from simtune.search.results import SimulatedResult
from simtune.store.entries import SEARCH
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
    """What a run has found so far."""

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
        """The baseline's evaluation, on the same seeds as `best`."""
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
        """The number of simulations and iterations so far, in words."""
        iterations = counted(self.records[-1].iteration if self.records else 0, "iteration")
        return f"{counted(self.simulation_count, 'simulation')} in {iterations}"

    @property
    def outlook(self) -> str:
        """Whether more iterations would help, in a sentence; empty if the run cannot tell."""
        # A CMA-ES alone narrows on a schedule, so its last iterations gain little in any case.
        can_tell = self.stop_reason == "budget" and self.study.algorithm() == "auto"
        return outlook(self.study, self.records) if can_tell else ""

    def summary(self) -> str:
        """Return the text that `simtune run` prints at its end."""
        best, baseline = self.recommendation.best, self.baseline
        lines = []
        if best:
            name = self.study.output or "objective"
            against = "" if baseline.objective is None else f" (baseline {baseline.objective:.6g})"
            lines.append(f"Best {name}: {best.objective:.6g}{against}, from {self.effort}.")
        lines.append(self.recommendation.note)
        lines.append(self.outlook)
        if self.stop_reason in EARLY_STOPS:
            lines.append(EARLY_STOPS[self.stop_reason])
        if self.failures:
            failed = counted(len(self.failures), "evaluation")
            lines.append(f"{failed} failed; `simtune status` shows why.")
        if self.repairs:
            lines.append(f"The covariance was repaired {counted(self.repairs, 'time')}.")
        lines.append(stand_in_warning(self.study.stand_in))
        lines.append(results_in(self.folder, "report.html", "best.json"))
        return "\n".join(line for line in lines if line)

    def _required(self, evaluation: Evaluation | None) -> Evaluation:
        if evaluation is None:
            note = self.recommendation.note
            raise JobError(note or f"No simulation in {self.folder} has succeeded yet.")
        return evaluation


def read_run(store: Store) -> RunResult:
    """Read a run's result from its store."""
    latest = store.iterations().latest()
    diagnostics = latest.diagnostics if latest else {}
    study = store.study()
    return RunResult(
        store.folder,
        study,
        store.evaluations().all(),
        stop_reason=store.get(SEARCH.of_run(0)).ending,
        repairs=int(diagnostics.get("repairs", 0)),
        restarts=int(diagnostics.get("restarts", 0)),
        simulation_count=store.simulations.count(),
        recommendation=recommend(store, study),
    )
