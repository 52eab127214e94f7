"""What a job recommends. The exports, the result, the status and the report all ask here."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

from simtune.jobs.wording import counted
from simtune.problems.scoring import breaches, loss, readings
from simtune.store.database import Database
from simtune.store.evaluations import Evaluation, EvaluationLog
from simtune.study.study import Study

NONE_FEASIBLE = "No feasible calibration was found, so none is recommended."


@dataclass(frozen=True)
class Gain:
    """Over the baseline, in the objective's units, with its 95% interval. More is better."""

    mean: float
    low: float | None  # None if fewer than two seeds gave a result
    high: float | None
    seeds: int
    failed_seeds: int

    def __str__(self) -> str:
        interval = "no interval"
        if self.low is not None:
            interval = f"95% interval {self.low:.3g} to {self.high:.3g}"
        failed = f"; it failed on {self.failed_seeds} more" if self.failed_seeds else ""
        return f"{self.mean:.3g} ({interval}) on {counted(self.seeds, 'fresh seed')}{failed}"


@dataclass(frozen=True)
class Validation:
    """Each evaluation here holds the means over a stage's seeds, under its first id."""

    selection: list[Evaluation]  # the finalists and the mean as they ranked, then the baseline
    challenger: Evaluation  # the winner of the selection or its reserve, as confirmed
    baseline: Evaluation  # on the same seeds
    gain: Gain | None  # the challenger's; None if no seed gave both a result
    rejected: list[Evaluation]  # a first choice that the confirmation found infeasible, if any

    @property
    def best(self) -> Evaluation | None:
        """Today's calibration stays unless the challenger is feasible and ahead."""
        is_ahead = self.gain is not None and self.gain.mean > 0
        if self.challenger.feasible and (is_ahead or not self.baseline.feasible):
            return self.challenger
        return self.baseline if self.baseline.feasible else None

    def save(self, database: Database, run: int) -> None:
        database.put(f"validation {run}", dataclasses.asdict(self))

    @classmethod
    def load(cls, database: Database, run: int = 0) -> Self | None:
        stored: dict[str, Any] | None = database.get(f"validation {run}")
        if stored is None:
            return None
        return cls(
            [Evaluation(**each) for each in stored["selection"]],
            Evaluation(**stored["challenger"]),
            Evaluation(**stored["baseline"]),
            stored["gain"] and Gain(**stored["gain"]),
            [Evaluation(**each) for each in stored["rejected"]],
        )


@dataclass(frozen=True)
class Recommendation:
    best: Evaluation | None  # never an infeasible one
    baseline: Evaluation | None  # on the same seeds as the best
    note: str  # what to know about it, in a sentence or two; may be empty
    validation: Validation | None = None
    gain: Gain | None = None  # the best's own, if fresh seeds have measured it without bias


def recommend(database: Database, study: Study) -> Recommendation:
    """A finished validation has the last word, until an extended run has finished the next."""
    keys = database.execute("SELECT key FROM meta WHERE key GLOB 'validation *' ORDER BY key")
    validations = [Validation.load(database, int(key.split()[1])) for (key,) in keys]
    if not validations:
        return _from_the_search(database, study)

    def merit(validation: Validation) -> tuple[bool, float]:
        best = validation.best
        return best is None, loss(study, best) - loss(study, validation.baseline) if best else 0.0

    validation = min(filter(None, validations), key=merit)
    best, baseline = validation.best, validation.baseline
    if best and len(validations) > 1:  # a transfer study has one for each run
        note = f"It is the best of {len(validations)} validated runs, so part of its lead is luck."
        return Recommendation(best, baseline, note, validation)
    gain = validation.gain if best is validation.challenger else None
    return Recommendation(best, baseline, _verdict(study, validation), validation, gain)


def _from_the_search(database: Database, study: Study) -> Recommendation:
    evaluations = EvaluationLog(database, run=None)
    leader, baseline = evaluations.leader(study.objective.sign), evaluations.baseline()
    usual = baseline.outputs if baseline else {}
    if leader and not leader.feasible:
        note = (
            f"{NONE_FEASIBLE} The nearest is evaluation {leader.id}, "
            f"where {breaches(study, leader.outputs, usual)}."
        )
        return Recommendation(None, baseline, note)
    notes = [_on_the_baseline(study, baseline)] if baseline else []
    if leader and study.is_random and database.get("job") == "run":
        notes.append("It has not been validated on fresh seeds, so part of its lead is luck.")
    return Recommendation(leader, baseline, " ".join(filter(None, notes)))


def _verdict(study: Study, validation: Validation) -> str:
    challenger, baseline, gain = validation.challenger, validation.baseline, validation.gain
    if validation.best is challenger:
        is_unsure = gain and gain.mean > 0 and (gain.low is None or gain.low <= 0)
        doubt = " That is no measurable difference." if is_unsure else ""
        lead = f"It gains {gain}.{doubt}" if gain else "The baseline failed on every fresh seed."
        reserve = (
            f"It is the reserve: for the first choice, {each.message}."
            for each in validation.rejected
        )
        return " ".join([lead, *reserve, _on_the_baseline(study, baseline)]).rstrip()
    if challenger.status != "ok":
        cause = f"The best finalist failed on every fresh seed: {challenger.message}."
    elif challenger.feasible:
        cause = f"The best finalist gains only {gain}."
    else:
        cause = f"On fresh seeds the best finalist is not feasible: {challenger.message}."
    if validation.best:
        return f"{cause} Keep the baseline."
    return f"{NONE_FEASIBLE} {cause}"


def _on_the_baseline(study: Study, baseline: Evaluation) -> str:
    found = readings(study, baseline.outputs, baseline.outputs)
    broken = dict.fromkeys(reading.constraint for reading in found if reading.excess > 0)
    return f"The baseline is not feasible: it breaks {', '.join(broken)}." if broken else ""
