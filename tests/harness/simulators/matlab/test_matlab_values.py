"""The values that reach a user's .m function, and those that come back."""

import pytest

from simtune.core.errors import StudyError
from simtune.simulators.matlab.function import MatlabSettings, OctaveSettings
from tests.simulink_bridge.seats import start_error, started, write, write_function

pytestmark = pytest.mark.octave

X = {"x": 1.0}


def with_init(body, *scripts, **table):
    init = [write(f"setup{i}.m", script) for i, script in enumerate(scripts)]
    return OctaveSettings(function=write_function(body), init=init, **table)


@pytest.mark.parametrize(
    "scripts",
    [
        ["clear; mu = 1; % mu is the grip", "k = 10 * mu;"],
        ["clear all\nif ~exist('mu', 'var'), mu = 1; end", "k = 10 * mu;"],
        ["clear", "k = 10 * mu;"],
        ["if ~exist('mu', 'var'), mu = 1; end\nk = 10 * mu;"],
        ["mu = 10 * mu;", "clear", "k = mu;"],
        ["mu = single(1);", "k = 10 * mu * isa(mu, 'single');"],
    ],
)
def test_variables_outlast_init_scripts(scripts):
    settings = with_init("out = evalin('base', 'k');", *scripts, variables={"mu": 0.3})
    with started(settings, X) as simulator:
        assert simulator.simulate(X) == pytest.approx(3)


@pytest.mark.parametrize(
    "script", ["clear; mu = 1; k = 10 * mu;", "mu = 1; a = 1'; k = 10 * mu; b = a';", "inner"]
)
def test_a_script_that_computes_from_its_own_value_is_refused(script):
    write("inner.m", "mu = 1;\nk = 10 * mu;")
    error = start_error(with_init("out = 1;", script, variables={"mu": 0.3}))
    assert isinstance(error, StudyError)
    assert "setup0.m" in str(error) and "k = 10 * mu" in str(error)


def test_a_tuned_cell_or_field_leaves_the_others_as_they_were():
    settings = with_init(
        """
        out = struct('ign', sum(p.ign(:)), 'row', sum(p.row), 'ctrl', p.ctrl);
        out.axles = p.axle(1).gain + p.axle(2).gain + p.axle(2).mass;
        out.eco = strcmp(p.ctrl.mode, 'eco');
        out.new = sum(p.new);
        """,
        "ign = [1 2 3; 4 5 6]; axle = struct('gain', {1, 2}, 'mass', 30);"
        "ctrl = struct('kp', 1, 'ki', 2, 'mode', 'sport');",
        variables={"row": [1, 2, 3]},
    )
    values = {"ign(2,3)": 100, "row(1)": 10, "ctrl.kp": 7, "ctrl.kd": 8, "axle(2).gain": 400}
    values |= {"ctrl.mode": "eco", "new(2)": 1, "new(1)": 2}
    expected = {"row": 15, "ctrl.kp": 7, "ctrl.ki": 2, "ctrl.kd": 8, "axles": 431, "eco": 1}
    with started(settings, values) as simulator:
        assert simulator.simulate(values) == expected | {"ign": 115, "new": 3}
        assert simulator.simulate(values | {"ign(2,3)": 0})["ign"] == 15


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("map(2,3)", "nothing gives map(1,1) a value"),
        ("ign(1,4)", "nothing gives ign(2,4) a value"),
        ("axle(2).gain", "nothing gives axle(1).gain a value"),
        ("counts(1)", "int16 and cannot hold"),
        ("ign.gain", "ign is a 2x3 double"),
    ],
)
def test_a_cell_that_cannot_be_set_alone_is_refused(name, cause):
    settings = with_init("out = 1;", "ign = [0 2 3; 4 5 6]; counts = int16([1 2]);")
    error = start_error(settings, {name: 1.0}, bounds={name: (0, 10)})
    assert isinstance(error, StudyError) and cause in str(error)


def test_every_generator_follows_the_seed_in_every_engine():
    settings = with_init(
        """
        out = struct('u', rand(), 'n', randn(), 'e', rande(), 'g', randg(2), 'p', randp(1e7));
        out.init = evalin('base', 'drawn');
        """,
        "drawn = rand() + rande();",
    )
    with started(settings, X) as first, started(settings, X, seat=1) as second:
        usual = first.simulate(X)
        assert first.simulate(X) == usual == second.simulate(X)
        second.reseed(8)
        assert [name for name, x in second.simulate(X).items() if x == usual[name]] == ["init"]


@pytest.mark.parametrize("kind", [OctaveSettings, MatlabSettings])
def test_a_logical_comes_back_as_a_bool(kind, matlab):
    function = write_function("results = {false, struct('y', false, 'z', 0)}; out = results{p.x};")
    with started(kind(function=function, stagger=0), X) as simulator:
        assert simulator.simulate(X) is False
        assert list(map(type, simulator.simulate({"x": 2}).values())) == [bool, float]
