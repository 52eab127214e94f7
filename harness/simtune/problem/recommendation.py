"""What to recommend, given a search's results or its validations."""

from dataclasses import dataclass

from simtune.core.records import Evaluation
from simtune.problem.outcome import Gain, Validation
from simtune.problem.scoring import breaches, loss
from simtune.problem.verdict import NONE_FEASIBLE, verdict
from simtune.study.study import Study


@dataclass(frozen=True)
class Recommendation:
    """The calibration that a job recommends, and the evidence for it."""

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
    """Recommend the result of a run's validation or, of several runs, the one that gains most."""

    def merit(validation: Validation) -> tuple[bool, float]:
        if validation.best is None:
            return True, 0.0
        return False, loss(study, validation.best) - loss(study, validation.baseline)

    validation = min(validations, key=merit)
    best, baseline = validation.best, validation.baseline
    if best and validation.seeds_matter and len(validations) > 1:  # the runs of a transfer study
        note = f"It is the best of {len(validations)} validated runs, so part of its lead is luck."
        return Recommendation(best, baseline, note, validation)
    gain = validation.gain if best is validation.choice and validation.seeds_matter else None
    return Recommendation(best, baseline, verdict(study, validation), validation, gain)


def from_the_search(
    study: Study, best: Evaluation | None, baseline: Evaluation | None, *, is_unvalidated: bool
) -> Recommendation:
    """Recommend the search's best point, unless it is only the nearest to being feasible."""
    baseline_outputs = baseline.outputs if baseline else {}
    if best and not best.feasible:
        note = (
            f"{NONE_FEASIBLE} The nearest is evaluation {best.id}, "
            f"where {breaches(study, best.outputs, baseline_outputs)}."
        )
        return Recommendation(None, baseline, note)
    sentences = []
    if broken := breaches(study, baseline_outputs, baseline_outputs):
        sentences.append(f"The baseline is not feasible: {broken}.")
    if best and is_unvalidated:
        sentences.append(
            "The best has not been validated on fresh seeds, so part of its lead is luck."
        )
        if study.output_constraints:
            sentences.append("It may break its limits on other seeds.")
    return Recommendation(best, baseline, " ".join(sentences))
