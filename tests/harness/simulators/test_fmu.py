"""FMUs, built from C."""

import math
from pathlib import Path

import pytest

import simtune
from tests.harness.simulators import models
from tests.harness.simulators.fmu.build import EXPERIMENT, build_fmu, build_typed_fmu
from tests.harness.simulators.test_behaviour import SMALL, simulate
from tests.harness.studies import run

STOP_EARLY, DISCARD_STEP, RETURN_EARLY, LEAK, CLIP = 5.0, 6.0, 7.0, 8.0, 9.0
DAY_180 = 15552000
LATE = (EXPERIMENT, f'<DefaultExperiment startTime="{DAY_180}" stopTime="{DAY_180 + 2}"/>')
AREA = {"distance": {"signal": "x", "reduce": "integral"}}


def fmu_study(version, parameters=models.PARAMETERS, edits=(), **settings):
    model = build_fmu(Path("model.fmu").absolute(), version, edits)
    return simtune.Study(
        simulator={"kind": "fmu", "model": model, **settings},
        parameters=parameters,
        objective={"output": "distance"},
        **SMALL,
    )


@pytest.mark.parametrize("version", [2, 3])
def test_an_fmus_reductions_match_the_closed_forms(version):
    area = (1 - math.exp(-4)) / 2  # of exp(-2t) up to t = 2
    expected = {"final": math.exp(-4), "min": math.exp(-4), "max": 1, "integral": area}
    expected |= {"mean": area / 2, "rms": math.sqrt((1 - math.exp(-8)) / 8)}
    outputs = {name: {"signal": "x", "reduce": name} for name in expected}
    study = fmu_study(version, outputs=outputs | {"distance": {"signal": "distance"}}, stop_time=2)
    (attempt,) = simulate(study, [{}])
    assert attempt.value["outputs"] == pytest.approx(expected | {"distance": 40.36}, rel=1e-4)


@pytest.mark.parametrize("version", [2, 3])
def test_an_fmu_that_stops_early_fails_unless_it_may(version):
    # It stops within its only step, which a check of the number of steps would miss.
    (cut_off,) = simulate(fmu_study(version, step=1), [{"fault": STOP_EARLY}])
    (allowed,) = simulate(fmu_study(version, may_stop_early=True), [{"fault": STOP_EARLY}])
    assert (cut_off.status, allowed.status) == ("error", "ok")
    assert "stopped at 0.5 s of 1 s" in cut_off.message


def test_an_fmu_with_fixed_steps_ends_at_the_last_whole_one():
    outputs = {"distance": {"signal": "x"}}
    (attempt,) = simulate(fmu_study(2, step=0.35, outputs=outputs), [{}])
    assert attempt.value["outputs"]["distance"] == pytest.approx(math.exp(-2 * 0.7))


def test_an_fmu_refuses_a_parameter_that_it_does_not_have():
    with pytest.raises(simtune.StudyError, match="no parameter 'gian'; did you mean 'gain'"):
        run(fmu_study(3, {"gian": {"lower": 0, "upper": 1}}))


@pytest.mark.parametrize(
    ("version", "settings", "duration"),
    [
        (2, {}, 2),
        (3, {"start_time": DAY_180 + 1.5}, 0.5),
        (2, {"start_time": -1, "stop_time": 0}, 1),
        (3, {"start_time": 1.8e9, "stop_time": 1.8e9 + 1}, 1),
    ],
)
def test_a_run_lasts_from_its_start_to_its_stop(version, settings, duration):
    outputs = AREA | {"began": {"signal": "clock", "reduce": "min"}}
    (attempt,) = simulate(fmu_study(version, edits=[LATE], outputs=outputs, **settings), [{}])
    assert attempt.value["objective"] == pytest.approx((1 - math.exp(-2 * duration)) / 2, rel=1e-5)
    assert attempt.value["outputs"]["began"] == settings.get("start_time", DAY_180)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stop_time": 3600}, "stop at 3600 s, which is not after its start at 15552000 s"),
        ({"start_time": DAY_180 + 2}, "not after its start"),
        ({"start_time": 5, "stop_time": 5}, "must be after start_time"),
        ({"step": 3}, "cannot take a step of 3 s in a run of 2 s"),
    ],
)
def test_a_run_without_a_step_is_refused(settings, message):
    with pytest.raises(simtune.StudyError, match=message):
        run(fmu_study(2, edits=[LATE], **settings))


def test_model_exchange_is_solved_from_its_start_and_checked_alike():
    edits = [
        (EXPERIMENT, '<DefaultExperiment startTime="100" stopTime="102" tolerance="1e-8"/>'),
        ("<CoSimulation", "<ModelExchange"),
        ("</Outputs>", '</Outputs><Derivatives><Unknown index="5"/></Derivatives>'),
    ]
    study = fmu_study(2, edits=edits, outputs=AREA)
    solved, clipped = simulate(study, [{}, {"fault": CLIP, "gain": 7.0}])
    assert solved.value["objective"] == pytest.approx((1 - math.exp(-4)) / 2, rel=1e-5)
    assert clipped.message == "the FMU was given gain = 7, but uses 5"


@pytest.mark.parametrize(
    ("version", "faults"), [(2, [DISCARD_STEP]), (3, [DISCARD_STEP, RETURN_EARLY])]
)
def test_an_unfinished_step_fails_its_candidate_even_if_the_fmu_may_stop(version, faults):
    changes = [{"fault": fault} for fault in faults]
    *failed, after = simulate(fmu_study(version, may_stop_early=True), [*changes, {}], timeout=10)
    assert {attempt.status for attempt in failed} == {"error"} and after.status == "ok"
    assert all("discarded its step from 0.5 s" in attempt.message for attempt in failed)


def test_a_parameter_that_the_fmu_clips_is_no_result():
    changes = [{"fault": CLIP, "gain": gain} for gain in (4.0, 7.0)]
    kept, clipped = simulate(fmu_study(3), changes)
    assert kept.value["objective"] == pytest.approx(models.distance(4, 0.02))
    assert (clipped.status, clipped.message) == ("error", "the FMU was given gain = 7, but uses 5")


def test_what_an_fmu_leaves_in_its_process_reaches_no_other_simulation():
    # Each takes 300 of a process's 1,024 thread keys, and draws from the C library's generator.
    attempts = simulate(fmu_study(2, outputs={"distance": {"signal": "x"}}), [{"fault": LEAK}] * 6)
    assert [attempt.status for attempt in attempts] == ["ok"] * 6
    assert len({attempt.value["objective"] for attempt in attempts}) == 1


def test_an_fmu_that_dies_or_hangs_spares_the_inline_backend():
    changes = [{"fault": fault} for fault in (models.DIE, models.HANG, 0.0)]
    attempts = simulate(fmu_study(2), changes, backend="inline", timeout=1, retries=0)
    assert [attempt.status for attempt in attempts] == ["crashed", "timeout", "ok"]


def test_harmless_faults_in_the_description_do_not_stop_a_run():
    edits = [
        ('<Real start="1"/>', '<Real start="1" unit="kW" displayUnit="hp" declaredType="Power"/>'),
        (' variability="fixed"', ""),
        ('<Unknown index="5"/>', '<Unknown index="5" dependencies="1  99"/>'),
        ('modelName="decay"', 'modelName="decay" vendor="x" generationDateAndTime="today"'),
    ]
    (attempt,) = simulate(fmu_study(2, edits=edits), [{"gain": 2.0}])
    assert attempt.value["objective"] == pytest.approx(models.distance(2, 0.02))


def typed_study(values, **settings):
    """Return a study of typed.c, whose one scenario sets `values`."""
    return simtune.Study(
        simulator={"kind": "fmu", "model": build_typed_fmu(Path("t.fmu").absolute()), **settings},
        parameters={"A[1,3]": {"lower": 0, "upper": 100, "default": 3}},
        scenarios={"only": {"inputs": values or {"on": True}}},
        objective={"output": "y[1]"},
        **SMALL,
    )


def test_an_element_is_set_and_read_by_name_and_the_others_keep_their_values():
    study = typed_study({"u(2)": 100, "A[2, 1]": -4})
    (attempt,) = simulate(study, [{"A[1,3]": 30.0}])
    product = {"y[1]": 1 * 10 + 2 * 100 + 30 * 10, "y[2]": -4 * 10 + 5 * 100 + 6 * 10}
    assert attempt.value["outputs"] == product | {"time": 42}


def test_each_type_gets_its_value():
    values = {"gears[2]": -7.0, "on": "true", "mode": "sport", "order": 4}
    signals = ["y[1]", "gears[1]", "A[2,3]", *values]
    study = typed_study(values, outputs={name: {"signal": name} for name in signals})
    (attempt,) = simulate(study, [{}])
    assert list(attempt.value["outputs"].values()) == [60, 1, 6, -7, 1, 5, 4]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"gears[1]": 2.4}, "cannot be 2.4: it takes whole numbers"),
        ({"gears[1]": 300}, "Int8, holds -128 to 127"),
        ({"on": 2}, "Boolean, holds 0 to 1"),
        ({"mode": 2}, "it takes 1 (soft), 5 (sport)"),
        ({"u[1]": "wet"}, "it takes a number"),
        ({"A": 1}, "must name one element of its array, from A[1,1] to A[2,3]"),
        ({"A[0,1]": 1}, "from A[1,1] to A[2,3]"),
        ({"A[3,1]": 1}, "from A[1,1] to A[2,3]"),
        ({"A[4]": 1}, "from A[1,1] to A[2,3]"),
        ({"A(1,3)": 1}, "is another name for 'A[1,3]'"),
        ({"on": 1, "switch": 0}, "is another name for 'on'"),
        ({"y[1]": 1}, "cannot be set, since the FMU computes it"),
        ({"n": 2}, "is a size of 'u', and must stay 3"),
    ],
)
def test_a_value_that_the_fmu_would_not_get_as_it_is_written_is_refused(values, message):
    with pytest.raises(simtune.StudyError) as caught:
        run(typed_study(values))
    assert message in str(caught.value)


def test_a_search_between_an_integers_values_is_refused():
    gear = {"gears[1]": {"lower": 1, "upper": 5, "default": 2}}
    with pytest.raises(simtune.StudyError, match="integer = true"):
        run(typed_study({}), parameters=gear)
