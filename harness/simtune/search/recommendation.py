"""Reads what a job recommends. The exports, the result, the status and the report all ask here."""

from dataclasses import replace

from simtune.core.records import Evaluation
from simtune.problem.finalists import SearchResults
from simtune.problem.recommendation import Recommendation, from_the_search, from_validations
from simtune.problem.verdict import on_tolerances
from simtune.store.entries import JOB, SEARCH, VALIDATION
from simtune.store.store import Store
from simtune.study.study import Study


def recommend(store: Store, study: Study) -> Recommendation:
    """Return what the job recommends: its validation's result, or else the search's best.

    A finished validation holds until an extended run has finished the next one.
    """
    if validations := [each for each in store.of_every_run(VALIDATION) if each]:
        recommendation = from_validations(study, validations)
    else:
        best, baseline = _best_within_margins(store, study)
        is_unvalidated = study.is_random and store.get(JOB) == "run"
        recommendation = from_the_search(study, best, baseline, is_unvalidated=is_unvalidated)
    return replace(recommendation, note=f"{recommendation.note} {on_tolerances(study)}".strip())


def _best_within_margins(store: Store, study: Study) -> tuple[Evaluation | None, Evaluation | None]:
    """Read the search's best point, within the margins if any point is, and the baseline."""
    evaluations = store.evaluations(run=None)
    baseline = evaluations.baseline()
    if baseline and (margins := store.get(SEARCH.of_run(0)).margins):
        feasible = [each for each in evaluations if each.feasible]
        if ranking := SearchResults(study, feasible, baseline, margins).ranking():
            return evaluations.get(ranking[0].id), baseline
    return evaluations.best_or_nearest(study.objective.sign), baseline
