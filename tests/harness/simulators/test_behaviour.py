"""The one suite that every simulator passes, so that the mock cannot drift from the real ones."""

import json
from pathlib import Path

import pytest

import simtune
from simtune.pool.opening import open_simulator_pool
from simtune.simulators.worker import request_for
from tests.harness.simulators import models
from tests.harness.studies import run

SMALL = {"optimizer": {"iterations": 6}, "pool": {"seats": 6, "backend": "inline"}}


def own_study(builder, request):
    return simtune.Study(
        simulator=builder(Path.cwd(), request),
        parameters=models.PARAMETERS,
        objective={"output": "distance"},
        **SMALL,
    )


@pytest.fixture(params=models.OWN_MODELS)
def own(request):
    return own_study(request.param, request)


@pytest.fixture(
    params=[*models.BUILT_IN, *models.OWN_MODELS],
    ids=lambda kind: kind["simulator"]["kind"] if isinstance(kind, dict) else None,
)
def study(request):
    if isinstance(request.param, dict):
        return simtune.Study(**request.param, **SMALL)
    return own_study(request.param, request)


def simulate(study, changes, **pool_settings):
    """The final attempt at each of these changes to the baseline, made in order on one seat."""
    study = simtune.read_study(study, {f"pool.{key}": v for key, v in pool_settings.items()})
    with open_simulator_pool(study, Path("out").absolute(), workers=1) as pool:
        for key, change in enumerate(changes):
            pool.submit(key, request_for(study.baseline | change, study.cases()[0]))
        attempts = []
        while pool.pending:
            attempts += pool.collect()
    return [attempt for attempt in attempts if attempt.final]


def test_a_result_depends_on_its_parameters_and_on_nothing_before_it(study):
    name, parameter = next(iter(study.parameters.items()))
    first, moved, again = simulate(study, [{}, {name: parameter.upper}, {}])
    assert [first.status, moved.status, again.status] == ["ok"] * 3
    assert first.value == again.value != moved.value


def test_a_run_improves_on_the_baseline_and_writes_it_down(study):
    result = run(study)
    assert set(result.evaluations.status) == {"ok"}
    assert result.best.objective < result.baseline.objective
    assert json.loads(Path("out/best.json").read_text())["parameters"] == result.best.parameters
    for name, value in result.best.parameters.items():
        assert f"{name} = {value!r};" in Path("out/best.m").read_text()


def test_values_travel_both_ways_at_full_precision(own):
    values = {"gain": 1 / 3, "hold": 0.1 / 7}
    (attempt,) = simulate(own, [values])
    assert attempt.value["objective"] == pytest.approx(models.distance(**values), rel=1e-15)


def test_a_missing_output_is_named(own):
    (attempt,) = simulate(simtune.read_study(own, {"objective.output": "distanse"}), [{}])
    assert attempt.status == "error"
    assert "'distanse'" in attempt.message and "'distance'" in attempt.message


def test_each_fault_gets_its_status_and_the_seat_works_on(own, short_timeout):
    faults = [models.FAIL, models.NOT_A_NUMBER, models.HANG, models.DIE, 0.0]
    attempts = simulate(
        own, [{"fault": f} for f in faults], backend="ray", timeout=short_timeout, retries=0
    )
    assert [a.status for a in attempts] == ["error", "error", "timeout", "crashed", "ok"]
    assert all(attempt.message and attempt.value is None for attempt in attempts[:-1])
    assert attempts[-1].value["objective"] == pytest.approx(models.distance(1, 0.02))
