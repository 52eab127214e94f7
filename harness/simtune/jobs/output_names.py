"""The baseline fixes which output is the objective, and whether it comes with a name."""

from dataclasses import replace

from simtune.pool.pool import Attempt
from simtune.simulators.outputs import BARE_NAME, Expected, Form
from simtune.store.database import Database
from simtune.store.evaluations import EvaluationLog
from simtune.store.simulations import SimulationLog
from simtune.study.study import Study

FORMS = "objective_forms"  # in the store: each form that the baseline's simulations have given


def note_form(database: Database, attempt: Attempt) -> Attempt:
    """Store the form of a baseline's result, and fail the attempt if another gave another form."""
    form = attempt.value and attempt.value.get("form")
    forms = database.get(FORMS) or []
    if not form or forms[:1] == [form]:
        return attempt
    database.put(FORMS, [*forms, form])
    if not forms:
        return attempt
    one, other = sorted(map(_in_words, (forms[0], form)))
    message = f"one of its simulations gave {one} as the objective, and another {other}"
    return replace(attempt, status="error", value=None, message=message)


def forget_mixed_forms(database: Database) -> None:
    """Have all of a baseline repeated whose forms differed, since any may be the wrong one."""
    if len(database.get(FORMS) or []) > 1:
        database.execute("UPDATE attempts SET final = 0")
        database.put(FORMS, [])


def expected_outputs(study: Study, database: Database) -> Expected | None:
    """Return what every simulation must give, or None while there is no baseline."""
    baseline = EvaluationLog(database).baseline()
    simulations = SimulationLog(database).of(baseline.id) if baseline else []
    given = [each.result.outputs for each in simulations if each.result]
    if not given:
        return None
    form = (database.get(FORMS) or [_guess_form(study, given[0])])[0]
    limited = {each.output for each in study.output_constraints.values()}
    quantities = {name for outputs in given for name, x in outputs.items() if x not in (0, 1)}
    return Expected(
        output=form["output"], is_named=form["is_named"], quantities=sorted(quantities & limited)
    )


def _guess_form(study: Study, outputs: dict[str, float]) -> Form:
    """Read the form from the baseline's outputs, for a folder that has not stored it."""
    output = study.output or next(iter(outputs))
    return Form(output=output, is_named=list(outputs) != [study.output or BARE_NAME])


def _in_words(form: Form) -> str:
    return f"the output {form['output']!r}" if form["is_named"] else "a bare number"
