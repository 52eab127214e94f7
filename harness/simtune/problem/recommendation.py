"""What to recommend, given a search's results or its validations."""

from dataclasses import dataclass

from simtune.core.records import Evaluation
from simtune.problem.outcome import Gain as Gain
from simtune.problem.outcome import Validation as Validation
from simtune.problem.scoring import breaches, loss
from simtune.problem.verdict import NONE_FEASIBLE, verdict
from simtune.study.study import Study


@dataclass(frozen=True)
class Recommendation:
    best: Evaluation | None  # never an infeasible one
    baseline: Evaluation | None  # on the same seeds as the best
    note: str  # what to know about it, in a few sentences; may be empty
    validation: Validation | None = None
    gain: Gain | None = None  # the best's own, if fresh seeds have measured it without bias

    @property
    def is_validated(self) -> bool:
        """Whether it was tested on fresh seeds, and those changed the model's results."""
        return self.validation is not None and self.validation.seeds_matter


def from_validations(study: Study, validations: list[Validation]) -> Recommendation:
    def merit(validation: Validation) -> tuple[bool, float]:
        best = validation.best
        return best is None, loss(study, best) - loss(study, validation.baseline) if best else 0.0

    validation = min(validations, key=merit)
    best, baseline = validation.best, validation.baseline
    if best and validation.seeds_matter and len(validations) > 1:  # the runs of a transfer study
        note = f"It is the best of {len(validations)} validated runs, so part of its lead is luck."
        return Recommendation(best, baseline, note, validation)
    gain = validation.gain if best is validation.candidate and validation.seeds_matter else None
    return Recommendation(best, baseline, verdict(study, validation), validation, gain)


def from_the_search(
    study: Study, leader: Evaluation | None, baseline: Evaluation | None, *, is_unvalidated: bool
) -> Recommendation:
    usual = baseline.outputs if baseline else {}
    if leader and not leader.feasible:
        note = (
            f"{NONE_FEASIBLE} The nearest is evaluation {leader.id}, "
            f"where {breaches(study, leader.outputs, usual)}."
        )
        return Recommendation(None, baseline, note)
    notes = []
    if broken := breaches(study, usual, usual):
        notes.append(f"The baseline is not feasible: {broken}.")
    if leader and is_unvalidated:
        notes.append("The best has not been validated on fresh seeds, so part of its lead is luck.")
        if study.output_constraints:
            notes.append("It may break its limits on other seeds.")
    return Recommendation(leader, baseline, " ".join(notes))
