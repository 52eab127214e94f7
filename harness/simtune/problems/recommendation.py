"""What a job recommends. The exports, the result, the status and the report all ask here."""

from dataclasses import dataclass, replace

from simtune.problems.finalists import Searched
from simtune.problems.scoring import breaches, loss
from simtune.problems.verdict import NONE_FEASIBLE, on_tolerances, verdict
from simtune.store.database import Database
from simtune.store.evaluations import Evaluation, EvaluationLog
from simtune.store.searches import SearchState
from simtune.store.validations import Gain as Gain
from simtune.store.validations import Validation as Validation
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


def recommend(database: Database, study: Study) -> Recommendation:
    """A finished validation has the last word, until an extended run has finished the next."""
    if validations := Validation.load_all(database):
        advice = _from_validations(study, validations)
    else:
        leader, baseline = _leader(database, study)
        is_unvalidated = study.is_random and database.get("job") == "run"
        advice = _from_the_search(study, leader, baseline, is_unvalidated=is_unvalidated)
    return replace(advice, note=f"{advice.note} {on_tolerances(study)}".strip())


def _leader(database: Database, study: Study) -> tuple[Evaluation | None, Evaluation | None]:
    """Read the search's leader, within the margins if any point is, and the baseline."""
    evaluations = EvaluationLog(database, run=None)
    baseline = evaluations.baseline()
    if baseline and (margins := SearchState.load(database).margins):
        feasible = [each for each in evaluations if each.feasible]
        if ranking := Searched(study, feasible, baseline, margins).ranking():
            return evaluations.get(ranking[0].id), baseline
    return evaluations.leader(study.objective.sign), baseline


def _from_validations(study: Study, validations: list[Validation]) -> Recommendation:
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


def _from_the_search(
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
