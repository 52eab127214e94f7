"""The one suite that every simulator passes, so that the mock cannot drift from the real ones."""

import json
from pathlib import Path

import pytest

import simtune
from simtune.core.records import request_for
from simtune.files.frozen_model import write_archive
from simtune.files.results_folder import CHECK_MARK
from simtune.runtime.pools import open_simulator_pool
from simtune.study.model_files import survey_model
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


def simulate(study, changes, cases=None, **pool_settings):
    """The final attempt at each of these changes to the baseline, made in order on one seat."""
    study = simtune.read_study(study, {f"pool.{key}": v for key, v in pool_settings.items()})
    out = Path("out").absolute()
    model = survey_model(study, out)
    out.mkdir(exist_ok=True)
    (out / CHECK_MARK).touch()
    model = write_archive(model, study.simulator.home, out)
    with open_simulator_pool(study, model, out, workers=1) as pool:
        for key, change in enumerate(changes):
            case = cases[key] if cases else study.cases()[0]
            pool.submit(key, request_for(study.baseline | change, case))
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


def test_a_scenarios_inputs_and_the_seed_reach_the_model(own):
    changes = {
        "parameters": {"fault": models.PARAMETERS["fault"]},
        "scenarios": {"short": {"inputs": {"hold": 0.01}}, "long": {"inputs": {"hold": 0.08}}},
        "simulator.seed_input": "gain",
        "objective.replicates": 2,
    }
    study = simtune.read_study(own, changes)
    attempts = simulate(study, [{}] * 4, study.cases())
    assert [attempt.value["objective"] for attempt in attempts] == pytest.approx(
        [models.distance(seed, hold) for hold in (0.01, 0.08) for seed in (1, 2)]
    )


@pytest.mark.parametrize(
    ("kind", "scenarios"), list(zip(models.BUILT_IN, models.BUILT_IN_SCENARIOS, strict=True))
)
def test_a_built_in_model_depends_on_its_scenario_and_seed_alone(kind, scenarios):
    study = simtune.Study(**kind, scenarios=scenarios, objective={"replicates": 2}, **SMALL)
    is_seeded = study.simulator.takes_seed
    if study.simulator.kind == "mock":
        study = simtune.read_study(study, {"simulator.noise": 0.1})
    values = [a.value["objective"] for a in simulate(study, [{}] * 8, study.cases() * 2)]
    assert values[:4] == values[4:] and len(set(values)) == (4 if is_seeded else 2)


@pytest.mark.parametrize("builder", [models.octave, models.matlab])
def test_m_code_takes_text_and_draws_its_random_numbers_from_the_seed(builder, request):
    simulator = builder(Path.cwd(), request)
    Path("model.m").write_text("function y = model(p)\ny = numel(p.road) + rand() / 2;\nend\n")
    study = simtune.Study(
        simulator=simulator,
        parameters=models.PARAMETERS,
        scenarios={"a": {"inputs": {"road": "wet"}}, "b": {"inputs": {"road": "rough"}}},
        objective={"replicates": 2},
        **SMALL,
    )
    one, two, *rough = (a.value["objective"] for a in simulate(study, [{}] * 4, study.cases()))
    assert int(one) == int(two) == 3 and one != two
    assert rough == pytest.approx([one + 2, two + 2])
