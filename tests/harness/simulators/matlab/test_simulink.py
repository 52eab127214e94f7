"""A user's Simulink model: where parameters go, where outputs come from, and how a run may end."""

import math
import shutil
from pathlib import Path

import pytest
from pydantic import ValidationError

from simtune.core.errors import StudyError
from simtune.core.failures import SimulationFailed, SimulationTimeout
from simtune.simulators.matlab.simulink import SimulinkSettings
from tests.simulink_bridge.diagrams import Diagram, write_s_function
from tests.simulink_bridge.seats import start_error, started, write

X = {"x": 1.0}


def one_block(output, **options):
    """A model that logs y from this code, in which p is the variable x."""
    diagram = Diagram()
    name = write_s_function("step_code", output, **options)
    diagram.log("y", diagram.add("SFunction", "Code", FunctionName=name, Parameters="x"))
    return diagram


def test_parameters_reach_every_kind_of_place(matlab):
    diagram = Diagram().show(
        plain="a",
        fields="ctrl.kp + 10 * ctrl.inner.ki + 100 * ctrl.kept",
        element="curve(2) + curve(3)",
        object="K",
        object_field="S.gain",
        own="shadowed",
        shared="entry",
        dialog="1",
        whole="double(teeth)",
    )
    diagram.code("""
        assignin(get_param('car', 'ModelWorkspace'), 'shadowed', 1);
        dictionary = Simulink.data.dictionary.create('car_entries.sldd');
        addEntry(getSection(dictionary, 'Design Data'), 'entry', 1);
        saveChanges(dictionary);
        set_param('car', 'DataDictionary', 'car_entries.sldd', 'EnableAccessToBaseWorkspace', 'on');
    """)
    init = """
        a = 1; shadowed = -1; curve = [1 1 1000]; teeth = int32(1);
        ctrl = struct('kp', 1, 'inner', struct('ki', 1), 'kept', 7);
        K = Simulink.Parameter(1); S = Simulink.Parameter(struct('gain', 1));
    """
    names = ["a", "ctrl.kp", "ctrl.inner.ki", "curve(2)", "K", "S.gain", "shadowed", "entry"]
    values = dict(zip(names, range(2, 10), strict=True)) | {"a dialog": 1 / 3, "gear teeth": 11}
    targets = {"a dialog": {"block": "car/dialog", "parameter": "Value"}, "gear teeth": "teeth"}
    untouched = write(
        "untouched.m", "function r = untouched(~)\nr.K = evalin('base', 'K.Value');\nend"
    )
    outputs = {
        "plain": 2,
        "fields": 743,
        "element": 1005,
        "object": 6,
        "object_field": 7,
        "own": 8,
        "shared": 9,
        "dialog": 1 / 3,
        "whole": 11,
    }
    settings = diagram.settings(
        init, targets=targets, postprocess=untouched, outputs={name: {} for name in outputs}
    )
    with started(settings, dict.fromkeys(values, 1.0)) as simulator:
        assert simulator.simulate(values) == outputs | {"K": 1}
        with pytest.raises(StudyError, match=r"teeth is a 1x1 int32 and cannot hold 11\.5"):
            simulator.simulate(values | {"gear teeth": 11.5})


def test_all_parameters_that_the_model_lacks_are_refused_at_once(matlab):
    diagram = Diagram().show(y="gain + ctrl.kp + curve(1) + other(1) + K")
    causes = {
        "gian": "Its blocks use: K, ctrl, curve, gain, other",
        "unused": "no block of car uses a workspace variable unused",
        "ctrl.kd": "no field kd",
        "curve(4)": "no element 4",
        "other": "a 1x2 double, not one number",
        "block": "car/nowhere",
        "field": "Valeu",
        "owned": "the workspace of car has no gain",
        "K.Value": "another parameter sets the same number in K",
    }
    targets = {
        "block": {"block": "car/nowhere", "parameter": "Value"},
        "field": {"block": "car/y", "parameter": "Valeu"},
        "owned": {"variable": "gain", "workspace": "car"},
    }
    init = "gain = 1; unused = 1; ctrl.kp = 1; curve = 1:3; other = 1:2;"
    settings = diagram.settings(
        f"{init} K = Simulink.Parameter(1);",
        targets=targets | {"k": {"variable": "K", "workspace": "base"}},
    )
    error = start_error(settings, dict.fromkeys(["k", *causes], 1.0))
    assert isinstance(error, StudyError)
    lines = str(error).split('parameter "')[1:]
    for (name, cause), line in zip(causes.items(), lines, strict=True):
        assert line.startswith(name) and cause in line


def test_a_model_that_does_not_compile_is_the_studys_fault(matlab):
    error = start_error(Diagram().show(y="x + undefined_thing").settings("x = 1;"))
    assert isinstance(error, StudyError)
    assert "undefined_thing" in str(error) and "<a " not in str(error)


def test_a_variable_that_only_a_callback_reads_needs_its_workspace_named(matlab):
    diagram = Diagram().show(y="derived").code("set_param('car', 'InitFcn', 'derived = 2 * x;');")
    with started(diagram.settings("x = 1;", targets={"x": {"workspace": "base"}}), X) as simulator:
        assert simulator.simulate({"x": 4}) == {"y": 8}
    assert "has an InitFcn" in Path("seat0.log").read_text()


def ramps():
    """x t, logged in every way, beside a vector [t, x t]."""
    diagram = Diagram()
    ramp = diagram.add("Gain", "Ramp", diagram.add("Clock", "Time"), Gain="x")
    diagram.log("series", ramp)
    diagram.log("array", ramp, "Array")
    diagram.log("record", ramp, "Structure With Time")
    diagram.log("vector", diagram.add("Mux", "Both", "Time", ramp, Inputs="2"))
    diagram.add("Out", "port", ramp)
    return diagram.code("""
        ports = get_param('car/Ramp', 'PortHandles');
        set_param(ports.Outport(1), 'DataLogging', 'on', 'DataLoggingNameMode', 'Custom', ...
                  'DataLoggingName', 'logged');
        set_param('car', 'SignalLogging', 'on', 'SignalLoggingName', 'my_log');
    """)


@pytest.mark.parametrize("save_format", ["Dataset", "StructureWithTime"])
def test_outputs_come_from_every_kind_of_log(matlab, save_format):
    signals = ["series", "array", "record", "port", "yout.port", "logged", "my_log.logged"]
    outputs = {name: {"reduce": "integral"} for name in signals}
    outputs |= {how: {"signal": "series", "reduce": how} for how in ("final", "min", "max", "mean")}
    outputs["rms"] = {"signal": "vector", "element": 2, "reduce": "rms"}
    settings = ramps().settings(
        "x = 1;", outputs=outputs, stop_time=2, model_parameters={"SaveFormat": save_format}
    )
    with started(settings, X) as simulator:
        # The trapezoid rule overestimates the integral of t² over [0, T] by T h² / 6.
        rms = 3 * math.sqrt(4 / 3 + 0.25**2 / 6)
        assert simulator.simulate({"x": -3}) == pytest.approx(
            dict.fromkeys(signals, -6) | {"final": -6, "min": -6, "max": 0, "mean": -3, "rms": rms}
        )


def test_by_default_each_scalar_signal_gives_its_final_value(matlab):
    with started(ramps().settings("x = 1;"), X) as simulator:
        names = ["series", "array", "record", "port", "logged"]
        assert simulator.simulate({"x": 5}) == dict.fromkeys(names, 5)


def test_the_users_own_function_reads_the_logs_before_they_are_cleared(matlab):
    code = "function y = score(out)\ns = out.my_log.get('logged');\ny = sum(s.Values.Data);\nend"
    with started(ramps().settings("x = 1;", postprocess=write("score.m", code)), X) as simulator:
        assert [simulator.simulate({"x": x}) for x in (2, 4)] == [5, 10]


@pytest.mark.parametrize(
    ("output", "cause"), [("seires", "It logs: .*series"), ("vector", "has 2 element")]
)
def test_an_output_that_is_not_one_signal_stops_the_study(matlab, output, cause):
    settings = ramps().settings("x = 1;", outputs={output: {}})
    with started(settings, X) as simulator, pytest.raises(StudyError, match=cause):
        simulator.simulate(X)


def test_s_functions_in_a_loop_keep_their_own_rates_and_states(matlab):
    diagram = Diagram()
    fast = write_s_function("fast_code", "y = x;", update="x = x + p * u;")
    slow = write_s_function("slow_code", "y = x;", update="x = u;", period=0.5)
    diagram.add("SFunction", "Fast", FunctionName=fast, Parameters="x")
    diagram.add("SFunction", "Slow", "Fast", FunctionName=slow, Parameters="0")
    diagram.wire("Slow", "Fast/1")
    diagram.log("fast", "Fast")
    diagram.log("slow", "Slow")
    outputs = {"fast": {}, "slow": {"reduce": "integral"}}
    with started(diagram.settings("x = 1;", outputs=outputs, stop_time=1.5), X) as simulator:
        # Fast is 1 3 5 7 9 19 29. Slow holds 1, 1 and 5 for half a second each.
        assert [simulator.simulate({"x": 2}) for _ in range(2)] == [{"fast": 29, "slow": 3.5}] * 2


def test_errors_and_gaps_in_a_run_are_not_results(matlab):
    code = "y = p; if t == 0.5 && p == 2, error('my:id', 'diverged'); elseif t == 0.5, y = NaN; end"
    settings = one_block(code).settings("x = 1;", outputs={"y": {"reduce": "max"}})
    with started(settings, X) as simulator:
        with pytest.raises(SimulationFailed, match="diverged"):
            simulator.simulate({"x": 2})
        assert math.isnan(simulator.simulate(X)["y"])


@pytest.mark.parametrize(
    ("table", "early", "late"),
    [
        ({}, "ended the simulation early", 0),
        ({"ends_at": "stop_block"}, 1, "before any Stop block"),
        ({"ends_at": "either"}, 1, 0),
        ({"model_parameters": {"StopTime": "inf"}}, 1, 1),
    ],
)
def test_only_the_expected_end_is_a_result(matlab, table, early, late):
    diagram = one_block("y = t >= p;")
    diagram.add("Stop", "Stop", "Code")
    with started(diagram.settings("x = 1;", **table), X) as simulator:
        for x, expected in ((0.5, early), (5, late)):
            if isinstance(expected, str):
                with pytest.raises(SimulationFailed, match=expected):
                    simulator.simulate({"x": x})
            else:
                assert simulator.simulate({"x": x}) == {"y": expected}


def test_the_partial_logs_of_a_timeout_are_not_a_result(matlab, short_timeout):
    settings = one_block("y = p; pause(0.01);").settings("x = 1;", stop_time=1e6)
    with (
        started(settings, X, timeout=short_timeout) as simulator,
        pytest.raises(SimulationTimeout, match="Simulink stopped"),
    ):
        simulator.simulate(X)


def test_fast_restart_follows_tunable_parameters(matlab):
    settings = one_block("y = p * t;").settings("x = 1;", fast_restart=True, stop_time=2)
    with started(settings, X, timeout=600) as simulator:
        assert [simulator.simulate({"x": x})["y"] for x in (2, 3)] == [4, 6]


def test_fast_restart_is_off_by_default_and_blamed_when_on(faults):
    diagram = one_block("y = p;", tunable="Nontunable")
    for table, results in (({}, [2, 3]), ({"fast_restart": True}, [2, 2])):
        settings = diagram.settings("x = 1;", **table)
        with started(settings, X) as simulator:
            assert [simulator.simulate({"x": x})["y"] for x in (2, 3)] == results
        assert ("fast restart" in settings.dead_parameter_causes()[0]) == bool(table)


def test_a_saved_model_runs_and_nothing_is_written_beside_it(matlab):
    with started(Diagram().show(y="x").settings("x = 1;"), X):
        Path("project").mkdir()
        model = Path(shutil.copy("scratch/built/car.slx", "project"))
    before = model.read_bytes()
    settings = SimulinkSettings(model=model, variables={"x": 1}, mode="accelerator", stagger=0)
    with started(settings, X) as simulator:
        assert simulator.simulate({"x": 2}) == {"y": 2}
        assert any((simulator.engine.folder / "cache").iterdir())
    assert list(model.parent.iterdir()) == [model] and model.read_bytes() == before


def test_a_model_is_built_once_and_logs_do_not_pile_up(faults):
    diagram = one_block("y = p; if p > 2, error('my:id', 'failed'); end").code("disp('building');")
    settings = diagram.settings("x = 1;")
    with started(settings, X), started(settings, X, seat=1) as simulator:
        simulator.simulate(X)
        assert (simulator.engine.folder / "tmp/double.dmr").stat().st_size == 0
    assert ["building" in Path(f"seat{n}.log").read_text() for n in (0, 1)] == [True, False]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"model": "my car.slx"}, "not a MATLAB name"),
        ({"model": "car.fmu"}, "must end in .slx or .mdl"),
        ({"init": "a;exit.m"}, "not a MATLAB name"),
        ({"variables": {"a": {"b c": 1}}}, "not a MATLAB name"),
        ({"targets": {"a": "b + 1"}}, "not a MATLAB name"),
        ({"targets": {"a": {"block": "car/Gain"}}}, "go together"),
        ({"targets": {"a": {"block": "car/G", "parameter": "Gain", "variable": "a"}}}, "either"),
    ],
)
def test_wrong_settings_are_refused(table, cause):
    with pytest.raises(ValidationError, match=cause):
        SimulinkSettings(**{"model": "car.slx"} | table)
