"""Time every command and public function, cold and warm, on small and large inputs.

    uv run python benchmarks/timings.py --write      # about five minutes; rewrites docs/timings.md
    uv run python benchmarks/timings.py run report   # only the cases with these names

Cold is a new process: the command where there is one, else `python -c`. Warm is the function, in a
process that has used it before. "first use" is a new process with no compiled code on disk.
"""

import argparse
import contextlib
import io
import os
import platform
import re
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import openpyxl

import simtune
from simtune.cli import app

PAGE = Path(__file__).resolve().parents[1] / "docs" / "timings.md"
NOT_TIMED = {"SimtuneError", "StudyError", "JobError"}


@dataclass(frozen=True)
class Case:
    name: str
    input: str
    call: str = ""  # Python; OUT stands for a new folder
    command: str = ""
    is_large: bool = False  # a small case before it has loaded the same code


def job(name, input, study, **options):
    call = f"simtune.{name}('{study}.toml', OUT)"
    return Case(name, input, call, f"{name} {study}.toml --out OUT", **options)


def on_results(name, command=True):
    return [
        Case(name, input, f"simtune.{name}('{folder}')", f"{name} {folder}" * command, is_large)
        for input, folder, is_large in [(SMALL, "small", False), (LARGE, "large", True)]
    ]


def reproduction(name, input, settings, words="", arguments=""):
    call = f"simtune.reproduce_{name}(OUT, quick=True, overrides={settings}, {arguments})"
    words += "".join(f" --set {key}={value}" for key, value in settings.items())
    command = f"reproduce {name} --quick --out OUT {words}"
    return Case(f"reproduce {name}", f"`--quick`, {input}", call, command, is_large=True)


def search(n, iterations):
    return (
        f"es = simtune.CMAES([-3] * {n}, [4] * {n}, 'auto', iterations={iterations}, seats=30)\n"
        "while not es.done: es.tell(abs(es.ask()).sum(axis=1))"
    )


def features(points, n):
    return (
        f"import numpy; x = numpy.random.default_rng(1).uniform(-5, 5, ({points}, {n}))\n"
        "simtune.landscape_features(x, abs(x).sum(axis=1))"
    )


def measure(name):
    return [
        Case(name, f"{rows:,} runs", f"import pandas; simtune.{name}(pandas.read_pickle('{rows}'))")
        for rows in (100, 500_000)
    ]


SMALL, LARGE = "4 parameters, 49 evaluations", "70 parameters, 7,501 evaluations"
BOX = "{'lower': 0, 'upper': 1}"
CASES = [
    Case("--help", "", command="--help"),
    Case("init", "braking", "simtune.init('braking', OUT)", "init braking OUT"),
    Case("read_study", "4 parameters", "simtune.read_study('small.toml')"),
    Case("read_study", "1,000 parameters in .xlsx", "simtune.read_study('wide.toml')"),
    Case(
        "Study",
        "1,000 parameters",
        f"simtune.Study(parameters={{str(i): {BOX} for i in range(1000)}})",
    ),
    Case("preset", "auto", "simtune.preset('auto')"),
    Case("CMAConfig", "", "simtune.CMAConfig(active=True)"),
    job("check", "4 parameters", "small"),
    job("check", "1,000 parameters", "wide", is_large=True),
    job("run", SMALL, "small"),
    job("run", f"{SMALL}, on Ray", "ray", is_large=True),
    job("run", LARGE, "large", is_large=True),
    job("run", "1,000 parameters, 151 evaluations", "wide", is_large=True),
    *on_results("resume"),
    *on_results("status"),
    *on_results("load", command=False),
    *on_results("report"),
    job("landscape", "4 parameters, 64 samples", "small"),
    job(
        "landscape",
        "12 parameters, a German CSV of 8,000 samples, no halves",
        "table",
        is_large=True,
    ),
    job("tune", "4 dimensions, 80 trials", "small"),
    job("tune", "18 dimensions, 600 trials", "tuning", is_large=True),
    job("transfer", "4 parameters, 80 trials", "small"),
    job("transfer", "18 parameters, 200 trials, 4 halves", "transfer", is_large=True),
    reproduction(
        "paper",
        "one stop, 10 iterations",
        {"simulator.stops": 1, "transfer.budgets": [10], "pool.backend": "inline"},
    ),
    reproduction("thesis", "2 dimensions", {}, "--dimension 2", "dimensions=[2]"),
    Case("CMAES", "4 parameters, 10 iterations", search(4, 10)),
    Case("CMAES", "200 parameters, 50 iterations", search(200, 50), is_large=True),
    Case("bbob", "f9, one point in 4 dimensions", "simtune.bbob(9, 3, 4)([1, 2, 3, 4])"),
    Case(
        "bbob",
        "f9, 100,000 points in 60",
        "import numpy; simtune.bbob(9, 3, 60)(numpy.ones((100000, 60)))",
    ),
    Case(
        "benchmark",
        "default, f9, 50 runs in 4 dimensions",
        "simtune.benchmark('default', 9, dimension=4, runs=10)",
    ),
    Case(
        "benchmark",
        "default, f9, 500 runs in 60",
        "simtune.benchmark('default', 9, dimension=60)",
        is_large=True,
    ),
    Case(
        "benchmark",
        "auto, f9, 5 runs in 18",
        "simtune.benchmark('auto', 9, dimension=18, runs=1)",
        is_large=True,
    ),
    Case("landscape_features", "200 points in 4 dimensions", features(200, 4)),
    Case("landscape_features", "8,000 points in 40", features(8000, 40), is_large=True),
    *measure("utility"),
    *measure("ert"),
    *measure("fce"),
]
FIRST_USE = [
    job("run", "", "small"),
    job("run", "", "braking"),
    job("landscape", "", "small"),
    job("tune", "", "small"),
]


def write_inputs():
    """The simulator is the mock, which takes no time, so what is measured is simtune."""

    def study(name, parameters, seats, iterations, more="", backend="inline"):
        if isinstance(parameters, int):
            entries = (f"p{i} = {{ lower = -3, upper = {4 + i} }}" for i in range(parameters))
            parameters = f"{{ {', '.join(entries)} }}"
        Path(f"{name}.toml").write_text(
            f"parameters = {parameters}\nsimulator.kind = 'mock'\n"
            f"pool = {{ seats = {seats}, backend = '{backend}' }}\n"
            f"optimizer.iterations = {iterations}\n{more}"
        )

    light = "transfer = { references = 1, runs = 2 }\nlandscape.samples = %d\ntuning.trials = %d\n"
    study("small", 4, 8, 6, light % (64, 80) + "tuning.budgets = [6]")
    study("ray", 4, 8, 6, backend="ray")
    study("large", 70, 50, 150)
    study("wide", "'wide.xlsx'", 30, 5)
    study("table", 12, 30, 1, "landscape = { table = 'samples.csv', resamples = 0 }")
    study("tuning", 18, 30, 40, "tuning = { trials = 600, runs = 20, functions = [9] }")
    study("transfer", 18, 30, 25, light % (256, 200) + "landscape.resamples = 4")
    Path("braking.toml").write_text(
        "simulator = { kind = 'braking', stops = 1 }\n"
        "optimizer.iterations = 1\npool.backend = 'inline'"
    )
    book = openpyxl.Workbook()
    for row in [["Name", "Min", "Max"], *([f"p{i}", -3, 4 + i] for i in range(1000))]:
        book.active.append(row)
    book.save("wide.xlsx")
    rng = np.random.default_rng(7)
    x = rng.uniform(-3, 4, (8000, 12))
    rows = [[*(f"p{i}" for i in range(12)), "objective"], *np.c_[x, abs(x).sum(axis=1)].tolist()]
    Path("samples.csv").write_text("\n".join(";".join(map(str, r)) for r in rows).replace(".", ","))
    runs = simtune.benchmark("default", 1, dimension=2, runs=20, target=1e-3)
    for rows in (100, 500_000):
        runs.sample(rows, replace=True, random_state=1).to_pickle(str(rows))


def timed(action):
    """Wall-clock seconds, and those of CPU. The latter leave out Ray's own processes."""

    def clocks():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.monotonic(), time.process_time() + sum(children[:2])])

    start = clocks()
    action()
    return clocks() - start


def new_folder():
    return Path(tempfile.mkdtemp(dir=".")).name


def cold(case, **environment):
    if case.command:
        words = ["-m", "simtune", *shlex.split(case.command.replace("OUT", new_folder()))]
    else:
        words = ["-c", f"import simtune\nOUT = {new_folder()!r}\n{case.call}"]
    ended = subprocess.run(
        [sys.executable, *words], capture_output=True, text=True, env=os.environ | environment
    )
    if ended.returncode:
        sys.exit(f"{case.name} failed:\n{ended.stdout}{ended.stderr}")


def warm(case):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        exec(case.call, {"simtune": simtune, "OUT": new_folder()})


def shown(seconds):
    return (
        f"{seconds * 1000:.2g} ms"
        if seconds < 0.0995
        else f"{seconds:.{2 if seconds < 1 else 1}f} s"
    )


def row(case):
    if not case.is_large:
        warm(case)
    cells = [f"`{case.name}`", case.input, *map(shown, timed(lambda: cold(case)))]
    cells += map(shown, timed(lambda: warm(case))) if case.call else ["", ""]
    return f"| {' | '.join(cells)} |"


def first_use_row(case):
    wall, cpu = timed(lambda: cold(case, NUMBA_CACHE_DIR=str(Path(new_folder()).absolute())))
    model = "braking model" if "braking" in case.call else "mock"
    return f"| `{case.name}` | {model} | {shown(wall)} | {shown(cpu)} |"


def lines(names):
    chosen = [case for case in CASES if not names or case.name.split()[0] in names]
    if any(case.name in ("resume", "status", "load", "report") for case in chosen):
        for size in ("small", "large"):
            simtune.run(f"{size}.toml", size, overrides={"report": False}, progress=False)
    yield "| What | Input | Cold | its CPU | Warm | its CPU |\n|---|---|---|---|---|---|"
    yield from map(row, chosen)
    if not names or "first" in names:
        yield "\n| First use of | On the | Takes | its CPU |\n|---|---|---|---|"
        yield from map(first_use_row, FIRST_USE)


def machine(load):
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"Measured on {os.cpu_count()} cores of an {name[1] if name else platform.machine()}, with "
        f"Python {platform.python_version()}.\nThe load average, with this script's share of about "
        f"1, was {load:.1f}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="such as run, or first for the first uses")
    parser.add_argument("--write", action="store_true", help=f"put the tables in {PAGE.name}")
    arguments = parser.parse_args()
    if arguments.write and arguments.names:
        parser.error("--write needs every case")
    public = {*simtune.__all__, *(command.callback.__name__ for command in app.registered_commands)}
    if missing := public - NOT_TIMED - {case.name.replace(" ", "_") for case in CASES}:
        sys.exit(f"Add a case for {', '.join(sorted(missing))}.")
    table = []
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_inputs()
        for line in lines(arguments.names):
            print(line, flush=True)
            table.append(line)
    if arguments.write:
        before, _, after = re.split(r"<!-- /?measured -->", PAGE.read_text("utf-8"))
        measured = "\n".join([machine(os.getloadavg()[1]), "", *table])
        PAGE.write_text(
            f"{before}<!-- measured -->\n{measured}\n<!-- /measured -->{after}", "utf-8"
        )


if __name__ == "__main__":
    main()
