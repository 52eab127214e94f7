"""One small model, written for each kind of simulator that takes a user's own.

Each returns distance = 36 + (gain - 3)² + 400 (hold - 0.05)², and misbehaves as `fault` asks.
A builder writes its files into a folder, and returns the `[simulator]` table.
"""

import sys

from tests.harness.simulators.fmu.build import build_fmu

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


OWN_MODELS = [python, command, fmu2, fmu3]

BUILT_IN = [
    {"simulator": {"kind": "mock"}, "parameters": PARAMETERS},
    {"simulator": {"kind": "bbob", "function": 2, "dimension": 3}},
    {"simulator": {"kind": "braking", "stops": 1}},
]
