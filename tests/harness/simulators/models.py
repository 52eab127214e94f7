"""One small model, written for each kind of simulator that takes a user's own.

Each returns distance = 36 + (gain - 3)² + 400 (hold - 0.05)², and misbehaves as `fault` asks.
A builder writes its files into a folder, and returns the `[simulator]` table.
"""

import sys

from tests.harness.simulators.fmu.build import build_fmu
from tests.simulink_bridge.diagrams import Diagram, write_s_function

FAIL, NOT_A_NUMBER, HANG, DIE = 1.0, 2.0, 3.0, 4.0

PARAMETERS = {
    "gain": {"lower": 0.1, "upper": 10, "default": 1},
    "hold": {"lower": 0.005, "upper": 0.1, "default": 0.02},
    "fault": {"lower": 0, "upper": 0.5, "default": 0},
}


def distance(gain, hold):
    return 36 + (gain - 3) ** 2 + 400 * (hold - 0.05) ** 2


PYTHON = """
import os, signal, time

def simulate(p):
    if p["fault"] == 1: raise ValueError("the solver diverged")
    if p["fault"] == 2: return {"distance": float("nan")}
    if p["fault"] == 3: time.sleep(1000)
    if p["fault"] == 4: os.kill(os.getpid(), signal.SIGKILL)
    return {"distance": 36 + (p["gain"] - 3) ** 2 + 400 * (p["hold"] - 0.05) ** 2}
"""

PROGRAM = """
import json, sys
json.dump(simulate(json.load(open(sys.argv[1]))), open(sys.argv[2], "w"))
"""

M_CODE = (
    "if p(3) == 1, error('my:id', 'the solver diverged'); end; "
    "if p(3) == 3, pause(1000); end; "
    "if p(3) == 4, exit(9); end; "
    "y = 36 + (p(1) - 3) ^ 2 + 400 * (p(2) - 0.05) ^ 2; "
    "if p(3) == 2, y = NaN; end;"
)

M_FUNCTION = f"""function out = model(in)
p = [in.gain, in.hold, in.fault]; {M_CODE}
out.distance = y;
end
"""


def python(folder, request):
    (folder / "sim.py").write_text(PYTHON)
    return {"kind": "python", "function": f"{folder / 'sim.py'}:simulate"}


def command(folder, request):
    (folder / "sim.py").write_text(PYTHON + PROGRAM)
    words = [sys.executable, "-IS", str(folder / "sim.py"), "{input}", "{output}"]
    return {"kind": "command", "command": words}


def fmu2(folder, request):
    return {"kind": "fmu", "model": build_fmu(folder / "model.fmu", 2)}


def fmu3(folder, request):
    return {"kind": "fmu", "model": build_fmu(folder / "model.fmu", 3)}


def octave(folder, request):
    request.getfixturevalue("octave")
    (folder / "model.m").write_text(M_FUNCTION)
    return {"kind": "octave", "function": folder / "model.m"}


def matlab(folder, request):
    request.getfixturevalue("matlab")
    (folder / "model.m").write_text(M_FUNCTION)
    return {"kind": "matlab", "function": folder / "model.m", "stagger": 0}


def simulink(folder, request):
    request.getfixturevalue("matlab")
    diagram = Diagram()
    dialog = {"FunctionName": write_s_function("law", M_CODE), "Parameters": "[gain hold fault]"}
    diagram.log("distance", diagram.add("SFunction", "Law", **dialog))
    return diagram.settings("gain = 1; hold = 0.02; fault = 0;").model_dump()


OWN_MODELS = [python, command, fmu2, fmu3, octave, matlab, simulink]

BUILT_IN = [
    {"simulator": {"kind": "mock"}, "parameters": PARAMETERS},
    {"simulator": {"kind": "bbob", "function": 2, "dimension": 3}},
    {"simulator": {"kind": "braking", "stops": 1}},
]
BUILT_IN_SCENARIOS = [
    {"dry": {}, "wet": {}},
    {"one": {"inputs": {"instance": 1}}, "two": {"inputs": {"instance": 2}}},
    {"dry": {}, "slippery": {"inputs": {"scenario": "wet"}}},
]
