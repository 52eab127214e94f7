"""What a Simulink model may do to the study's values and to its own logs, without a word."""

import pytest

from simtune.core.errors import StudyError
from tests.simulink_bridge.diagrams import Diagram, write_s_function
from tests.simulink_bridge.seats import start_error, started, write

X = {"x": 1.0}


def with_callback(diagram, name, code):
    return diagram.code(f"set_param('car', '{name}', '{code}');")


@pytest.mark.parametrize("callback", ["PreLoadFcn", "PostLoadFcn"])
def test_the_studys_values_outlast_the_models_load(matlab, callback):
    write("defaults.m", "K.Value = 1; clear; x = 1; mu = 1; mass = 1; ctrl.kp = 1; ctrl.ki = 5;")
    diagram = Diagram().show(y="10 * x * mu", m="mass", c="ctrl.kp + ctrl.ki", k="K")
    settings = with_callback(diagram, callback, "defaults").settings(
        "mass = 1500; K = Simulink.Parameter(4);", variables={"mu": 0.3, "ctrl": {"kp": 2}}
    )
    with started(settings, X) as simulator:
        assert simulator.simulate(X) == {"y": 3, "m": 1500, "c": 7, "k": 4}


def test_a_load_that_computes_from_its_own_value_is_refused(matlab):
    write("defaults.m", "mu = 1;\ngrip = 10 * mu;")
    diagram = with_callback(Diagram().show(y="x * grip"), "PreLoadFcn", "defaults")
    error = start_error(diagram.settings("x = 1;", variables={"mu": 0.3}))
    assert isinstance(error, StudyError)
    assert "load callback of car" in str(error) and "grip = 10 * mu" in str(error)


def test_a_variable_that_each_run_overwrites_is_refused(matlab):
    diagram = with_callback(Diagram().show(y="10 * x * mu"), "InitFcn", "mu = 1;")
    error = start_error(diagram.settings("x = 1;", variables={"mu": 0.3}))
    assert isinstance(error, StudyError) and "variables.mu" in str(error)
    not_compiled = {"x": {"workspace": "base"}}
    settings = diagram.settings("x = 1;", variables={"mu": 0.3}, targets=not_compiled)
    with started(settings, X) as simulator, pytest.raises(StudyError, match=r"variables\.mu"):
        simulator.simulate(X)


def test_variables_reach_a_model_workspace_and_a_dictionary(matlab):
    diagram = Diagram().show(own="10 * mu", shared="entry", cells="curve(1) + curve(2)")
    diagram.code("""
        assignin(get_param('car', 'ModelWorkspace'), 'mu', 1);
        assignin(get_param('car', 'ModelWorkspace'), 'curve', [1, 1]);
        dictionary = Simulink.data.dictionary.create('entries.sldd');
        addEntry(getSection(dictionary, 'Design Data'), 'entry', 1);
        saveChanges(dictionary);
        set_param('car', 'DataDictionary', 'entries.sldd', 'EnableAccessToBaseWorkspace', 'off');
    """)
    settings = diagram.settings(variables={"mu": 0.3, "entry": 4, "curve": [20, 30]})
    with started(settings, {"curve(2)": 1.0}) as simulator:
        assert simulator.simulate({"curve(2)": 2}) == {"own": 3, "shared": 4, "cells": 22}


@pytest.mark.parametrize("fast_restart", [False, True])
def test_logs_that_keep_their_last_samples_cover_the_whole_run(matlab, fast_restart):
    diagram = Diagram()
    fall = diagram.add("Gain", "Fall", diagram.add("Clock", "Time"), Gain="-x")
    diagram.add("Out", "port", fall)
    diagram.add("Log", "Series", fall, VariableName="series", MaxDataPoints="2")
    diagram.add("Log", "Array", fall, VariableName="array", MaxDataPoints="2", SaveFormat="Array")
    diagram.code("""
        ports = get_param('car/Fall', 'PortHandles');
        set_param(ports.Outport(1), 'DataLogging', 'on', 'DataLoggingNameMode', 'Custom', ...
                  'DataLoggingName', 'logged', 'DataLoggingLimitDataPoints', 'on', ...
                  'DataLoggingMaxPoints', '2');
        set_param('car', 'LimitDataPoints', 'on', 'MaxDataPoints', '2');
    """)
    outputs = {name: {"reduce": "max"} for name in ("port", "series", "array", "logged")}
    settings = diagram.settings("x = 1;", outputs=outputs, fast_restart=fast_restart)
    with started(settings, X) as simulator:
        assert simulator.simulate(X) == dict.fromkeys(outputs, 0)


def test_a_log_that_starts_late_needs_the_studys_consent(matlab):
    diagram = Diagram()
    diagram.add("Out", "port", diagram.add("Gain", "Ramp", diagram.add("Clock", "Time"), Gain="x"))
    limit = {"LimitDataPoints": "on", "MaxDataPoints": "2"}

    def least(**output):
        outputs = {"port": {"reduce": "min", **output}}
        with started(diagram.settings("x = 1;", outputs=outputs, model_parameters=limit), X) as car:
            return car.simulate(X)["port"]

    with pytest.raises(StudyError, match=r"starts at 0\.75"):
        least()
    assert least(starts_late=True) == 0.75


def test_held_signals_count_until_the_run_ends(matlab):
    diagram = Diagram()
    diagram.log("constant", diagram.add("Constant", "Five", Value="5 * x"))
    step = write_s_function("step_code", "y = p * (t > 0);", period=6)
    diagram.log("slow", diagram.add("SFunction", "Slow", FunctionName=step, Parameters="5"))
    outputs = {"constant": {"reduce": "integral"}, "slow": {"reduce": "mean"}}
    with started(diagram.settings("x = 1;", outputs=outputs, stop_time=10), X) as simulator:
        assert simulator.simulate(X) == {"constant": 50, "slow": 2}


def test_a_logical_signal_is_no_number_until_it_is_averaged(matlab):
    outputs = {"y": {}, "share": {"signal": "y", "reduce": "mean"}}
    with started(Diagram().show(y="x > 2").settings("x = 1;", outputs=outputs), X) as simulator:
        assert list(map(type, simulator.simulate(X).values())) == [bool, float]


def test_noise_blocks_follow_the_studys_seeds(matlab):
    diagram = Diagram()
    diagram.log("normal", diagram.add("Normal", "Normal", Seed="1", SampleTime="0.25"))
    diagram.log("other", diagram.add("Normal", "Other", Seed="2", SampleTime="0.25"))
    diagram.log("uniform", diagram.add("Uniform", "Uniform", Seed="fixed", SampleTime="0.25"))
    diagram.log("white", diagram.add("White", "White", Ts="0.25"))
    diagram.log("by_input", diagram.add("Normal", "Input", Seed="x", SampleTime="0.25"))
    diagram.log("by_target", diagram.add("Normal", "Road", Seed="9", SampleTime="0.25"))
    targets = {"road": {"block": "car/Road", "parameter": "Seed"}}
    values = {"x": 1.0, "road": 1.0}
    with started(diagram.settings("x = 1; fixed = 3;", targets=targets), values) as simulator:
        as_saved = simulator.simulate(values)
        runs = []
        for seed in (1, 2, 1):
            simulator.reseed(seed)
            runs.append(simulator.simulate(values))
    assert runs[0] == runs[2]
    noise = [run[name] for run in runs[:2] for name in ("normal", "other", "uniform", "white")]
    assert len(set(noise)) == len(noise)
    assert {run[name] for run in runs for name in ("by_input", "by_target")} == {as_saved["normal"]}


TYPED = """
    byte = Simulink.Parameter(1); byte.DataType = 'uint8';
    wide = copy(byte);
    fixed = Simulink.Parameter([1 1]); fixed.DataType = 'fixdt(1,16,4)';
    scaled = Simulink.Parameter(1); scaled.DataType = 'fixdt(0,8,0.1,0)';
    fine = Simulink.Parameter(1); fine.DataType = 'fixdt(1,32,24)';
    ranged = Simulink.Parameter(1); ranged.Min = 0; ranged.Max = 5;
    flag = Simulink.Parameter(1); flag.DataType = 'boolean';
    Count = Simulink.AliasType; Count.BaseType = 'int8';
    alias = Simulink.Parameter(1); alias.DataType = 'Count';
    teeth = Simulink.BusElement; teeth.Name = 'teeth'; teeth.DataType = 'int16';
    Gear = Simulink.Bus; Gear.Elements = teeth;
    gear = Simulink.Parameter(struct('teeth', 1)); gear.DataType = 'Bus: Gear';
    plain = int32(1);
"""


def typed_model(names):
    diagram = Diagram().show(**{f"y{i}": f"double({name})" for i, name in enumerate(names)})
    return diagram.settings(TYPED)


def test_bounds_and_steps_that_a_variable_cannot_hold_are_refused_at_the_start(matlab):
    cases = {
        "byte": ((0, 10), None, "steps of 1"),
        "wide": ((0, 300), 1, "from 0 to 255"),
        "fixed(2)": ((0, 2), 0.1, "steps of 0.0625"),
        "scaled": ((0, 2), 0.25, "steps of 0.1"),
        "ranged": ((0, 6), None, "from 0 to 5"),
        "flag": ((0, 2), 1, "from 0 to 1"),
        "alias": ((0, 200), 1, "from -128 to 127"),
        "gear.teeth": ((0, 10), None, "steps of 1"),
        "plain": ((0, 10), None, "int32"),
    }
    error = start_error(
        typed_model(cases),
        dict.fromkeys(cases, 1.0),
        bounds={name: bounds for name, (bounds, _, _) in cases.items()},
        steps={name: step for name, (_, step, _) in cases.items() if step},
    )
    assert isinstance(error, StudyError)
    lines = str(error).split('parameter "')[1:]
    for (name, (*_, cause)), line in zip(cases.items(), lines, strict=True):
        assert line.startswith(name) and cause in line


def test_values_that_a_variable_can_hold_are_simulated_as_they_are(matlab):
    values = {"byte": 255, "fixed(2)": 0.1875, "scaled": 0.3, "fine": 1 / 3, "ranged": 5}
    bounds = dict.fromkeys(values, (0, 5)) | {"byte": (0, 255.5)}
    steps = {"byte": 1, "fixed(2)": 0.0625, "scaled": 0.1}
    defaults = dict.fromkeys(values, 1.0)
    with started(typed_model(values), defaults, bounds=bounds, steps=steps) as simulator:
        assert list(simulator.simulate(values).values()) == pytest.approx(list(values.values()))
        with pytest.raises(StudyError, match=r"cannot hold 2\.5"):  # as from a later scenario
            simulator.simulate(values | {"byte": 2.5})
