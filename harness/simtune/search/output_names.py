"""The baseline fixes which output is the objective, and whether it comes with a name."""

from dataclasses import replace

from simtune.core.records import Attempt, Expected, Form
from simtune.simulators.outputs import BARE_NAME
from simtune.store.entries import Entry
from simtune.store.store import Store
from simtune.study.study import Study

FORMS = Entry[list[Form]]("objective_forms", [])  # each that the baseline's simulations have given


def record_form(store: Store, attempt: Attempt) -> Attempt:
    """Store the form of a baseline's result, and fail the attempt if another gave another form."""
    form = attempt.value and attempt.value.get("form")
    forms = store.get(FORMS)
    if not form or forms[:1] == [form]:
        return attempt
    store.put(FORMS, [*forms, form])
    if not forms:
        return attempt
    one, other = sorted(map(_in_words, (forms[0], form)))
    message = f"one of its simulations gave {one} as the objective, and another {other}"
    return replace(attempt, status="error", value=None, message=message)


def forget_mixed_forms(store: Store) -> None:
    """Have all of a baseline repeated whose forms differed, since any may be the wrong one."""
    if len(store.get(FORMS)) > 1:
        store.simulations.reopen_all()
        store.put(FORMS, [])


def expected_outputs(study: Study, store: Store) -> Expected | None:
    """Return what every simulation must give, or None while there is no baseline."""
    baseline = store.evaluations().baseline()
    simulations = store.simulations.of(baseline.id) if baseline else []
    given = [each.result.outputs for each in simulations if each.result]
    if not given:
        return None
    form = (store.get(FORMS) or [_guess_form(study, given[0])])[0]
    limited = {each.output for each in study.output_constraints.values()}
    quantities = {
        name for outputs in given for name, value in outputs.items() if value not in (0, 1)
    }
    return Expected(
        output=form["output"], is_named=form["is_named"], quantities=sorted(quantities & limited)
    )


def _guess_form(study: Study, outputs: dict[str, float]) -> Form:
    """Read the form from the baseline's outputs, for a folder that has not stored it."""
    output = study.output or next(iter(outputs))
    return Form(output=output, is_named=list(outputs) != [study.output or BARE_NAME])


def _in_words(form: Form) -> str:
    return f"the output {form['output']!r}" if form["is_named"] else "a bare number"
