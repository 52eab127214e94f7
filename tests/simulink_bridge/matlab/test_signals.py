"""Shapes of logged data that the double's blocks do not produce: buses, matrices, uneven steps."""

import subprocess

import pytest

from simtune_bridge.matlab.engine import M_FOLDER
from tests.simulink_bridge.plugin import DOUBLE

LOGS = """
t = [0; 0.1; 0.1; 1];
r.bus.front.speed = timeseries([0; 10; 0; 0], t);
r.bus.rear.speed = timeseries([1; 2; 3; 4], t);
r.wheels = [struct('slip', timeseries(t, t)), struct('slip', timeseries(2 * t, t))];
r.matrix = timeseries(reshape(1:16, 2, 2, 4), t);
r.counts = timeseries(int8([100; 100; 100; 100]), t);
r.once = timeseries(7, 0);
r.stepped = setinterpmethod(timeseries([0; 5], [0; 0.1]), 'zoh');
r.disabled = timeseries([4; 4], [0; 0.25]);
r.offset = timeseries([1; 2], [0.25; 0.75]);
r.tail = timeseries([1; 2], [0.5; 1]);
r.never = timeseries([], []);
r.untimed = [1; 2];
signals = simtune_signals(Simulink.SimulationOutput(r, '', 0, [0, 1]));
"""

CASES = [
    ("front.speed", 0, "mean", "0.5"),  # 2.5 if the samples counted equally
    ("bus.rear.speed", 0, "final", "4"),
    ("wheels(2).slip", 0, "max", "2"),
    ("matrix", 3, "final", "15"),
    ("counts", 0, "rms", "100"),
    ("once", 0, "mean", "7"),
    ("once", 0, "integral", "7"),
    ("stepped", 0, "mean", "4.5"),
    ("disabled", 0, "integral", "1"),
    ("offset", 0, "integral", "1.25"),
    ("tail", 0, "max", "starts at 0.5"),
    ("tail", 0, "final", "2"),
    ("untimed", 0, "max", "2"),
    ("untimed", 0, "mean", "saved without times"),
    ("never", 0, "final", "has no samples"),
    ("speed", 0, "final", "could be any of: bus.front.speed, bus.rear.speed"),
]


@pytest.mark.octave
def test_reductions(tmp_path):
    code = LOGS + "".join(
        f"o = struct('name', 'y', 'signal', '{name}', 'element', {element}, 'reduce', '{how}');"
        "o.starts_late = false;"
        "try, [~, y] = simtune_reduce(signals, {o}, [0, 1]); printf('%.12g\\n', y{1});"
        "catch failure\n disp(failure.message); end\n"
        for name, element, how, _ in CASES
    )
    paths = ["--path", M_FOLDER / "private", "--path", DOUBLE / "m"]
    argv = ["octave-cli", "--norc", "--quiet", *paths, "--eval", code]
    run = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    assert len(run.stdout.splitlines()) == len(CASES), run.stderr
    for line, (*_, expected) in zip(run.stdout.splitlines(), CASES, strict=True):
        assert line == expected or (not expected[0].isdigit() and expected in line)
