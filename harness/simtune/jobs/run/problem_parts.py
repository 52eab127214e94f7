"""The parts of a run's report on its validation, its constraints and its scenarios."""

from collections.abc import Iterator

from simtune.core.records import Evaluation
from simtune.jobs.run.result import RunResult
from simtune.problem.scoring import loss, readings
from simtune.reporting.page import HtmlTable, Part
from simtune.study.constraints import limits_in_words
from simtune.study.scenarios import output_in

MOST_SCENARIOS_BY_OUTPUT = 12  # beyond these, only the objective is listed for each


def validation_part(result: RunResult) -> Part | None:
    """Tabulate each validated point at each stage. Return None if there was no validation."""
    validation = result.recommendation.validation
    if validation is None:
        return None
    searched = {each.id: each for each in result.records if each.role != "validation"}
    confirmed = [*validation.rejected, validation.choice, validation.baseline]
    selected = [each.parameters for each in validation.selection]
    only_confirmed = [each for each in confirmed if each.parameters not in selected]

    def row(each: Evaluation) -> list[object]:
        again = next((one for one in confirmed if one.parameters == each.parameters), None)
        names = {"baseline": "baseline", "validation": "the search's mean"}
        return [
            names.get(each.role, f"evaluation {each.id}"),
            searched[each.id].objective if each.id in searched else None,
            None if each in only_confirmed else each.objective,
            again.objective if again else None,
            (again or each).message,
        ]

    text = (
        "The finalists, the mean of the search and the baseline were simulated on fresh seeds to "
        "select one. It then met the baseline on yet other seeds, and only those give its figures, "
        "so that winning the selection does not flatter them."
    )
    if not validation.seeds_matter:
        text = "These points were simulated on fresh seeds, which changed nothing."
    header = ["point", "in the search", "in the selection", "confirmed", "fault"]
    rows = [row(each) for each in [*only_confirmed, *validation.selection]]
    return Part("Validation", text, table=HtmlTable(header, rows))


def constraints_part(result: RunResult) -> Part | None:
    """Tabulate how the best and the baseline keep to each constraint, if the study has any."""
    shown = _best_or_nearest(result)
    if not result.study.constraints:
        return None
    searched = [each for each in result.records if each.role == "search" and each.status == "ok"]
    feasible = sum(bool(each.feasible) for each in searched)
    text = f"{feasible:,} of {len(searched):,} candidates kept to all of them."
    header = ["constraint", "on", "must be", _label(result), "baseline", "verdict"]
    return Part("Constraints", text, table=HtmlTable(header, list(_constraint_rows(result, shown))))


def _constraint_rows(result: RunResult, shown: Evaluation) -> Iterator[list[object]]:
    """Yield a row for each limit on an output, then one for each linear constraint."""
    baseline = result.baseline
    for each in readings(result.study, shown.outputs, baseline.outputs):
        at_baseline = baseline.outputs.get(each.output)
        verdict = "broken" if each.excess > 0 else "kept"
        yield [each.constraint, each.output, each.limits, each.value, at_baseline, verdict]
    for name, constraint in result.study.constraints.items():
        if constraint.parameters:
            factors = constraint.parameters.items()
            terms = " ".join(f"{factor:+g} {parameter}" for parameter, factor in factors)
            limits = limits_in_words(*constraint.limits())
            total = constraint.total(shown.parameters)
            at_baseline = constraint.total(baseline.parameters)
            verdict = "kept" if constraint.allows(shown.parameters) else "broken"
            yield [name, terms, limits, total, at_baseline, verdict]


def scenarios_part(result: RunResult) -> Part | None:
    """Tabulate the outputs of the best and the baseline by scenario, if the study has any."""
    study = result.study
    if not study.scenarios:
        return None
    shown = _best_or_nearest(result).outputs
    baseline = result.baseline.outputs
    names = [
        name
        for name in shown
        if any(output_in(name, scenario) in shown for scenario in study.scenarios)
    ]
    if study.output and len(study.scenarios) > MOST_SCENARIOS_BY_OUTPUT:
        names = [study.output]
    names.sort(key=lambda name: name != study.output)  # the objective comes first
    rows = []
    for name in names:
        for scenario, settings in study.scenarios.items():
            key = output_in(name, scenario)
            rows.append([name, scenario, settings.weight, shown.get(key), baseline.get(key)])
    how = "worst" if study.objective.combine == "worst" else "weighted mean"
    text = f"The objective is the {how} of the scenarios. Each value is a mean over the seeds."
    header = ["output", "scenario", "weight", _label(result), "baseline"]
    return Part("Scenarios", text, table=HtmlTable(header, rows))


def _label(result: RunResult) -> str:
    return "best" if result.is_feasible else "nearest"


def _best_or_nearest(result: RunResult) -> Evaluation:
    """Return the best or, if none is feasible, the evaluation that came nearest."""
    if result.is_feasible:
        return result.best
    if validation := result.recommendation.validation:
        return validation.choice
    judged = (each for each in result.records if each.violation is not None)
    return min(judged, key=lambda each: (each.violation, loss(result.study, each)))
