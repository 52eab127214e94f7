"""A user's .m function, in GNU Octave and through the MATLAB engine."""

import math
import struct
from pathlib import Path

import numpy as np
import psutil
import pytest

from simtune.core.errors import StudyError
from simtune.core.failures import SimulationFailed, SimulationTimeout, SimulatorLost
from simtune.simulators.matlab.function import MatlabSettings, OctaveSettings
from tests.simulink_bridge.seats import start_error, started, write, write_function

X = {"x": 1.0}


@pytest.fixture(params=["octave", "matlab"])
def kind(request):
    request.getfixturevalue(request.param)
    settings = {"octave": OctaveSettings, "matlab": MatlabSettings}[request.param]
    return lambda **table: settings(stagger=0, **table)


def test_every_double_comes_back_bit_for_bit(kind):
    bits = np.random.default_rng(1).integers(0, 2**64, 40, dtype=np.uint64)
    values = [*bits.view(float).tolist(), -0.0, 5e-324, math.inf, math.nan]
    with started(kind(function=write_function("out = p.x;")), X) as simulator:
        for value in values:
            assert struct.pack("d", simulator.simulate({"x": value})) == struct.pack("d", value)


def test_parameters_reach_their_fields_as_doubles(kind):
    function = write_function("""
        out.half = p.count / 2;
        out.nested = p;
        out.corner = p.table(2, 3);
        out.rear = p.axle(2).gain;
        out.flag = true;
        out.small = int8(3);
        out.trace = 1:5;
        out.note = 'left out';
        out.many = struct('a', {1, 2});
    """)
    odd = "speed'); exit; %"
    values = {"count": 3, "ctrl.kp": 0.5, "table(2,3)": 6.0, "axle(2).gain": 7.0, odd: 8.0}
    variables = {"table": [[0, 0, 0], [0, 0, 0]]}
    values["axle(1).gain"] = 1.0
    with started(
        kind(function=function, targets={odd: "v"}, variables=variables), values
    ) as simulator:
        assert simulator.simulate(dict(reversed(values.items()))) == {
            "half": 1.5,
            "nested.count": 3,
            "nested.ctrl.kp": 0.5,
            "nested.v": 8,
            "corner": 6,
            "rear": 7,
            "flag": 1,
            "small": 3,
        }


def test_data_reaches_init_and_function_from_an_awkward_folder(kind):
    folder = Path('it\'s a "földer" %d')
    text = "'); error('ran'); % \\n é"
    write(folder / "lib/twice.m", "function y = twice(x)\ny = 2 * x;\nend")
    write(folder / "data/number.txt", "5")
    first = write(folder / "store.m", "saved = twice(mass); save('saved.mat', 'saved', '-v7');")
    tidy = write(folder / "tidy.m", "clear all; close all; clc;")
    last = write(folder / "finish.m", "total = saved + load('data/number.txt');")
    function = write(
        folder / "model.m",
        """
        function out = model(p, table, options, text)
        out.total = evalin('base', 'total');
        out.corner = table(2, 1) / 2;
        out.nested = options.ragged{2}(2) + numel(options.none) + options.on;
        out.text = strcmp(text, options.text) * strncmp(text, '''); error(''ran''); % \\n', 22);
        end
        """,
    )
    settings = kind(
        function=function,
        path=folder / "lib",
        variables={"mass": 4},
        init=[first, tidy, folder / "saved.mat", last],
        arguments=[
            [[1, 2], [3, 4]],
            {"ragged": [[1], [2, 3]], "none": [], "on": True, "text": text},
            text,
        ],
    )
    with started(settings, X) as simulator:
        assert simulator.simulate(X) == {"total": 13, "corner": 1.5, "nested": 4, "text": 1}


def test_one_simulation_cannot_disturb_the_next(kind):
    function = write_function("""
        out = rand() + randn() + 10 * strcmp(pwd(), tempdir());
        disp('chatter');
        cd(tempdir()); fclose('all'); evalin('base', 'clear all');
    """)
    with started(kind(function=function), X) as simulator:
        assert len({simulator.simulate(X) for _ in range(3)}) == 1
    assert Path("seat0.log").read_text().count("chatter") == 3


def test_a_failure_names_its_cause_and_the_engine_goes_on(kind):
    function = write_function("""
        results = {[], 'text', 1:3, struct('y', 1i, 'z', 2), struct(), struct('y', {1, 2}), 4};
        if p.x == 0, error('my:id', 'diverged at 50%%'); end
        out = results{p.x};
    """)
    causes = [
        r"diverged at 50% \(model.m, line 4\)",
        *("a 0x0 double", "a 1x4 char", "a 1x3 double", 'complex double as "y"', "no fields"),
        "a 1x2 struct",
    ]
    with started(kind(function=function), X, output="y") as simulator:
        for x, cause in enumerate(causes):
            with pytest.raises(SimulationFailed, match=cause):
                simulator.simulate({"x": x})
        assert simulator.simulate({"x": 7}) == 4


@pytest.mark.parametrize(
    ("body", "error"), [("while true, end", SimulationTimeout), ("exit(9);", SimulatorLost)]
)
def test_a_hang_or_a_death_leaves_nothing_behind(kind, short_timeout, body, error):
    settings = kind(function=write_function(f"out = 1; {body}"))
    timeout = short_timeout / 5 if error is SimulationTimeout else None
    with started(settings, X, timeout=timeout) as simulator:
        engine = psutil.Process(simulator.engine.pid)
        with pytest.raises(error):
            simulator.simulate(X)
        assert not engine.is_running()
        assert not simulator.engine.folder.exists()


def test_engines_have_folders_of_their_own_and_go_when_closed(kind):
    function = write_function("""
        out = exist('mark', 'file') + exist(fullfile(tempdir(), 'mark'), 'file');
        fclose(fopen('mark', 'w')); fclose(fopen(fullfile(tempdir(), 'mark'), 'w'));
    """)
    settings = kind(function=function)
    with started(settings, X) as first, started(settings, X, seat=1) as second:
        assert [first.simulate(X), second.simulate(X), first.simulate(X)] == [0, 0, 4]
        engines = [psutil.Process(simulator.engine.pid) for simulator in (first, second)]
    assert not any(engine.is_running() for engine in engines)
    assert not [path for path in Path("scratch").iterdir() if path.is_dir()]


@pytest.mark.octave
def test_recycling_by_count_and_by_memory():
    function = write_function("setappdata(0, 'leak', ones(p.x, 1)); out = 1;")

    def wear(sizes, **table):
        with started(OctaveSettings(function=function, **table), X) as simulator:
            return [simulator.simulate({"x": size}) and simulator.worn_out() for size in sizes]

    assert wear([1, 1, 1], recycle_after=3) == [False, False, True]
    assert wear([1, 2.5e7], memory_limit_gb=0.2) == [False, True]
    assert wear([1, 1e7, 9e7]) == [False, False, True]


@pytest.mark.octave
@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("x = 1;", "model.m must be a function"),
        ("function y = model(p)\ny = (;\nend", "model.m must be a function.*parse error"),
        ("function model(p)\nend", "takes 1 and returns 0"),
    ],
)
def test_a_file_that_is_no_simulation_is_refused(code, cause):
    error = start_error(OctaveSettings(function=write("model.m", code)))
    with pytest.raises(StudyError, match=cause):
        raise error


@pytest.mark.octave
def test_an_init_script_that_fails_or_hangs():
    function = write_function("out = 1;")
    init = write("setup.m", "a = 1;\nb = missing_thing;")
    error = start_error(OctaveSettings(function=function, init=init))
    assert isinstance(error, StudyError)
    assert "missing_thing" in str(error) and "setup.m, line 2" in str(error)
    write("setup.m", "pause(1000);")
    error = start_error(OctaveSettings(function=function, init=init, start_timeout=1.5))
    assert isinstance(error, SimulatorLost)


@pytest.mark.parametrize(
    ("names", "targets", "cause"),
    [
        (["wheel speed"], {}, "'wheel speed' is not a MATLAB name"),
        (["a(0)"], {}, "is not a MATLAB name"),
        (["a\n"], {}, "is not a MATLAB name"),
        (["a", "a.b"], {}, "overwrite each other"),
        (["a", "b"], {"b": "a"}, "overwrite each other"),
        (["a"], {"c": "a"}, "no parameter 'c'"),
    ],
)
def test_bad_names_are_refused_before_any_launch(names, targets, cause):
    settings = MatlabSettings(function="model.m", targets=targets)
    error = start_error(settings, dict.fromkeys(names, 1.0))
    assert isinstance(error, StudyError) and cause in str(error)
    assert not any(Path("scratch").iterdir())
