"""Small studies, and the command line as a user calls it."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import simtune

SIMTUNE = [sys.executable, "-m", "simtune"]
EXAMPLES = Path(__file__).parents[2] / "examples"

STUDY = """\
seed = 3
report = false
[simulator]
kind = "python"
function = "sim.py:simulate"

[parameters]
a = { lower = -2, upper = 2, default = 0 }
b = { lower = -2, upper = 2, default = 0 }
c = { lower = -2, upper = 2, default = 0 }

[optimizer]
preset = "default"
iterations = 5

[pool]
seats = 6
backend = "inline"
"""

BOWL = "return (p['a'] - 1) ** 2 + (p['b'] + 0.5) ** 2 + p['c'] ** 2"


def write_study(body=BOWL, folder=Path(), study=STUDY):
    """A study of a Python function with this body.

    Each call is noted in the file `CALLS`, and the body may keep more in the folder `OUTSIDE`.
    Both lie outside the model's folder, of which a simulation only sees a copy.
    """
    folder.mkdir(exist_ok=True)
    (folder / "sim.py").write_text(
        "import os, pathlib, signal, time; "
        f"OUTSIDE = pathlib.Path({str(outside(folder))!r}); CALLS = OUTSIDE / 'calls.txt'\n"
        "def simulate(p):\n"
        "    with open(CALLS, 'a') as calls: print(p, file=calls)\n"
        + textwrap.indent(textwrap.dedent(body).strip(), "    ")
    )
    (folder / "study.toml").write_text(study)
    return folder / "study.toml"


def outside(folder=Path()):
    """A folder that belongs to the study in `folder`, but not to its model."""
    place = Path(os.environ["XDG_STATE_HOME"], "outside", folder)
    place.mkdir(parents=True, exist_ok=True)
    return place


def calls(folder=Path()):
    file = outside(folder) / "calls.txt"
    return file.read_text().splitlines() if file.exists() else []


def run(study, out="out", **overrides):
    """`pool__workers=2` stands for `--set pool.workers=2`."""
    dotted = {key.replace("__", "."): value for key, value in overrides.items()}
    return simtune.run(study, out, overrides={"report": False, **dotted}, progress=False)


def repeatable(result):
    """The evaluations without their timings."""
    return result.evaluations.drop(columns="seconds")


def command(*words, **options):
    return subprocess.run([*SIMTUNE, *map(str, words)], capture_output=True, text=True, **options)


def start_command(*words, **options):
    return subprocess.Popen(
        [*SIMTUNE, *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
