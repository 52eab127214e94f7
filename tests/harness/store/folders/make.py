"""Makes the results folders that every later simtune must open and resume.

    uv run python tests/harness/store/folders/make.py

Each is a small job, stopped part-way. Once a format has been released, its archives never change:
a new format adds its own beside them.
"""

import contextlib
import json
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import simtune
from simtune.files.results_folder import MODEL_ARCHIVES, STORE
from simtune.runtime.interrupts import Interrupts
from simtune.runtime.progress import ProgressDisplay
from simtune.store.schema import FORMAT_VERSION

HERE = Path(__file__).parent
# The mock names no file, so its folders are at home anywhere.
MOCK = {"report": False, "simulator.kind": "mock", "pool.seats": 6, "pool.backend": "inline"}
TUNING = {"tuning.trials": 12, "tuning.runs": 2, "tuning.instances": [0]}
SMALL = {
    **MOCK,
    **TUNING,
    **{f"parameters.{name}": {"lower": 0, "upper": 1} for name in "abc"},
    "optimizer.iterations": 4,
    "landscape.samples": 32,
    "landscape.resamples": 0,
    "tuning.unseen_instances": 10,
    "tuning.budgets": [2, 4],
    "transfer.references": 0,
    "transfer.runs": 2,
}
SCENARIOS = {
    "simulator.noise": 0.01,
    "scenarios.dry.inputs.mu": 1.0,
    "scenarios.wet.inputs.mu": 0.6,
    "pool.seats": 12,
    "optimizer.iterations": 12,
}
PAPER = {
    **{key: value for key, value in SMALL.items() if not key.startswith("optimizer")},
    "transfer.budgets": [2, 4],
}
THESIS = {**TUNING, "report": False, "tuning.functions": [1, 2], "tuning.unseen_instances": 10}


BRAKING = {
    "report": False,
    "simulator": {"kind": "braking", "stops": 1},
    "optimizer.iterations": 8,
    "pool": {"seats": 6, "backend": "inline"},
}
# A user's own model: a script, a module that it imports and a data file that it reads.
OWN_MODEL = {
    "sim.py": "import tyre\nMASS = float(open('data/mass.txt').read())\n"
    "def simulate(p): return (p['a'] - tyre.GRIP) ** 2 + (p['b'] - MASS) ** 2\n",
    "tyre.py": "GRIP = 0.9\n",
    "data/mass.txt": "0.3\n",
    "study.toml": """report = false
simulator = { kind = "python", function = "sim.py:simulate" }
parameters = { a = { lower = 0, upper = 1 }, b = { lower = 0, upper = 1 } }
optimizer = { preset = "default", iterations = 5 }
pool = { seats = 6, backend = "inline" }
""",
}
OWN_FOLDER = Path("/tmp/car")  # the archives hold this path


def write_own_model(folder):
    for name, text in OWN_MODEL.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "study.toml"


def of_study(job, **settings):
    study = simtune.read_study(simtune.Study(), SMALL | settings)
    return lambda out: job(study, out, progress=False)


# How to start each, and the progress at which to stop it.
JOBS = {
    "run": (of_study(simtune.run), "iteration", 2),
    "run-scenarios": (of_study(simtune.run, **SCENARIOS), "iteration", 3),
    "run-braking": (
        lambda out: simtune.run(simtune.Study(), out, overrides=BRAKING, progress=False),
        "iteration",
        2,
    ),
    "run-own": (
        lambda out: simtune.run(write_own_model(OWN_FOLDER), out, progress=False),
        "iteration",
        2,
    ),
    "landscape": (of_study(simtune.landscape), "sample", 10),
    "tune": (of_study(simtune.tune), "trial", 1),
    "transfer": (of_study(simtune.transfer), "iteration", 6),
    "paper": (
        lambda out: simtune.reproduce_paper(out, overrides=PAPER, progress=False),
        "iteration",
        6,
    ),
    "thesis": (
        lambda out: simtune.reproduce_thesis(out, dimensions=[2], overrides=THESIS, progress=False),
        "problem",
        1,
    ),
}


def facts(folder):
    """Those that no CPU's rounding can change."""
    status = simtune.status(folder)
    return {key: getattr(status, key) for key in ("job", "state", "done", "total")}


def make(name, start, unit, stop_at):
    stopping = mock.PropertyMock(return_value=False)

    def show(display, shown_unit, done, *_):
        if shown_unit == unit and done >= stop_at:
            stopping.return_value = True  # as after Ctrl-C

    with tempfile.TemporaryDirectory() as temporary:
        out = Path(temporary, "out")
        with (
            mock.patch.object(ProgressDisplay, "show", show),
            mock.patch.object(Interrupts, "requested", stopping),
            mock.patch("simtune.pool.pool.GATHER_SECONDS", 0),
            mock.patch("simtune.jobs.tune.scoring.COMMIT_SECONDS", 0),
            contextlib.suppress(KeyboardInterrupt),
        ):
            start(out)
        status = simtune.status(out)
        expected = {"stopped": facts(out), "best": status.best, "simulations": status.simulations}
        with tarfile.open(HERE / f"{name}-{FORMAT_VERSION}.tar.xz", "w:xz") as archive:
            for file in sorted([*out.rglob(STORE), *out.rglob(MODEL_ARCHIVES)]):
                archive.add(file, file.relative_to(out), filter=_anonymous)
        start(Path(temporary, "unbroken"))
        expected["finished"] = facts(Path(temporary, "unbroken"))
    (HERE / f"{name}-{FORMAT_VERSION}.json").write_text(json.dumps(expected) + "\n")


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    for name, job in JOBS.items():
        make(name, *job)
