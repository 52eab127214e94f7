"""Install simtune as a stranger would, and run it there.

    uv run python benchmarks/installs.py [--python 3.11 3.13] [--source wheel git oldest] [--full]

Each case gets a new environment and a home folder of its own, and its packages are read-only.
"oldest" is the wheel with the lowest version that pyproject.toml allows of each dependency.
"git" installs the last commit. An interpreter is a version or a path, as uv takes it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SMALL = ["--set", "optimizer.iterations=2", "--set", "simulator.stops=1", "--set", "pool.workers=1"]

# Root writes to read-only folders unless it gives up the right to.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

SCRIPT = """\
import simtune, models, optimizer

print("top of the script")

def simulate(p):
    return models.cost(p["a"]) + optimizer.OFFSET

study = simtune.Study(
    simulator={"kind": "python", "function": simulate},
    parameters="table.csv",
    optimizer={"iterations": 4},
    pool={"seats": 8, "workers": 1},
)
result = simtune.run(study, out=OUT)
assert 7 <= result.best.objective < result.baseline.objective, result.best
assert len(result.evaluations) > 16 and not result.failures
"""
USER_FILES = {
    "models.py": "def cost(a):\n    return (a - 0.8) ** 2\n",
    "optimizer.py": "OFFSET = 7\n",
    "table.csv": "Name;Min;Max\na;-3;1,5\nb;0;1\n",
    "script.py": f"OUT = 'script'\n{SCRIPT}",
}
NOTEBOOK = {
    "nbformat": 4,
    "nbformat_minor": 4,
    "metadata": {},
    "cells": [
        {
            "cell_type": "code",
            "metadata": {},
            "execution_count": None,
            "outputs": [],
            "source": f"OUT = 'notebook'\n{SCRIPT}",
        }
    ],
}


def call(*words, **options):
    ended = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    if ended.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{ended.stdout}{ended.stderr}")
    return ended.stdout


def requirements(source, wheel):
    if source == "git":
        return [f"simtune @ git+{ROOT.as_uri()}"]
    if source == "wheel":
        return [wheel]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return [wheel, *(wanted.replace(">=", "==") for wanted in project["dependencies"])]


def try_case(python, source, wheel, folder, full):
    """Returns the seconds that each step took."""
    venv, work = folder / "venv", folder / "Prüfstand 2"
    work.mkdir()
    call("uv", "venv", "--python", python, venv)
    wanted = [*requirements(source, wheel), "nbclient", "ipykernel"]
    call("uv", "pip", "install", "--python", venv, "--refresh-package", "simtune", *wanted)
    for name, text in (USER_FILES | {"notebook.ipynb": json.dumps(NOTEBOOK)}).items():
        (work / name).write_text(text, encoding="utf-8")
    packages = list(venv.glob("lib/*/site-packages/simtune*"))
    environment = {"PATH": f"{venv}/bin:{os.defpath}", "HOME": str(folder / "home")}
    seconds = {}

    def step(name, *words):
        start = time.monotonic()
        output = call(*AS_A_USER, *words, cwd=work, env=environment)
        seconds[name] = time.monotonic() - start
        return output

    call("chmod", "-R", "a-w", *packages)
    try:
        probe = subprocess.run([*AS_A_USER, "mkdir", packages[0] / "x"], capture_output=True)
        assert probe.returncode, "the package folder is not read-only"
        step("init", "simtune", "init", "braking")
        step("run", "simtune", "run", "study.toml", *([] if full else SMALL))
        assert step("script", "python", "script.py").count("top of the script") == 1
        step("notebook", "jupyter-execute", "notebook.ipynb")
    finally:
        call("chmod", "-R", "u+w", *packages)
    for results in ("runs/study", "script", "notebook"):
        best = json.loads((work / results / "best.json").read_text())
        assert best["objective"] <= best["baseline"] and (work / results / "report.html").exists()
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--python", nargs="+", default=["3.11", "3.13"])
    parser.add_argument("--source", nargs="+", default=["wheel", "git", "oldest"])
    parser.add_argument("--full", action="store_true", help="run the starter study at full size")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        call("uv", "build", "--out-dir", scratch, ROOT)  # the wheel is made from the sdist
        (wheel,) = Path(scratch).glob("*.whl")
        for python in arguments.python:
            for source in arguments.source:
                if source == "oldest" and python != arguments.python[0]:
                    continue  # old releases have no wheels for a new Python
                with tempfile.TemporaryDirectory() as folder:
                    Path(folder, "home").mkdir()
                    seconds = try_case(python, source, wheel, Path(folder), arguments.full)
                steps = ", ".join(f"{name} {took:.0f} s" for name, took in seconds.items())
                print(f"Python {python}, {source}: passed ({steps})", flush=True)


if __name__ == "__main__":
    main()
