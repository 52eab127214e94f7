"""Which files make up a model, so that a resume notices a change in them."""

import functools
import zipfile
from pathlib import Path

import pytest

import simtune
from tests.harness.studies import run, write_study


def watched(simulator, texts):
    for name, text in texts.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    files = simtune.Study(simulator=simulator).simulator.files()
    return {file.relative_to(Path.cwd()).as_posix() for file in files}


def test_a_matlab_models_files_include_the_neighbours_that_it_names():
    with zipfile.ZipFile("car.slx", "w", zipfile.ZIP_DEFLATED) as model:
        model.writestr("simulink/blockdiagram.xml", '<P Name="InitFcn">set_up;</P>')
    texts = {"set_up.m": "k = tyre(load('road.mat'));", "tyre.m": "set_up", "plots.m": "tyre"}
    for name, text in (texts | {"road.mat": "plots", "old.slx": ""}).items():
        Path(name).write_text(text)
    files = simtune.Study(simulator={"kind": "simulink", "model": "car.slx"}).simulator.files()
    assert sorted(file.name for file in files) == ["car.slx", "road.mat", "set_up.m", "tyre.m"]


def test_private_functions_packages_classes_and_named_folders_count():
    used = {
        "f.m": "addpath('lib'); y = hidden(pk.inner.g(Tyre())) + far + readmatrix('map.csv');",
        **dict.fromkeys(["private/hidden.m", "+pk/+inner/g.m", "@Tyre/Tyre.m", "lib/far.m"], ""),
        "map.csv": "",
    }
    others = dict.fromkeys(["private/spare.m", "+other/g.m", "old/far.m", "ap.csv"], "")
    assert watched({"kind": "octave", "function": "f.m"}, used | others) == set(used)


@pytest.mark.parametrize(
    "simulator",
    [
        {"kind": "python", "function": "sim.py:simulate"},
        {"kind": "command", "command": ["python", "sim.py"]},
    ],
)
def test_a_scripts_imports_and_inputs_count_but_not_its_outputs(simulator):
    used = {
        "sim.py": """\
import numpy as np, helper
from lib import tyre
# compare notes.txt
TRACE = os.path.join(HERE, "trace.csv")
table = np.loadtxt("data/t.csv")
np.savetxt(TRACE, table)
print(1, file=open("calls.txt", "a"))
""",
        "lib/tyre.py": "from .sub.rubber import MU; from . import rim",
        **dict.fromkeys(["helper.py", "lib/rim.py", "lib/sub/rubber.py", "data/t.csv"], ""),
        "lib/sub/__init__.py": "",
    }
    others = dict.fromkeys(["plots.py", "lib/old.py", "notes.txt", "trace.csv", "calls.txt"], "")
    assert watched(simulator, used | others) == set(used)


def test_a_shell_scripts_programs_and_inputs_count():
    used = {"go.sh": 'python "$HERE/a.py" deck.dat > "$HERE/out.txt"', "a.py": "import b"}
    used |= {"b.py": "", "deck.dat": ""}
    simulator = {"kind": "command", "command": ["sh", "go.sh"]}
    assert watched(simulator, used | {"out.txt": ""}) == set(used)


def test_an_edited_data_file_stops_a_resume():
    study = write_study("return float(pathlib.Path('k.txt').read_text()) * p['a']")
    Path("k.txt").write_text("1")
    run(study)
    Path("k.txt").write_text("-1")
    with pytest.raises(simtune.StudyError, match=r"k\.txt has changed"):
        run(study, optimizer__iterations=6)


def test_partials_differ_by_their_function_and_their_numbers():
    def plus(p, k):
        return p["a"] + k

    def times(p, k):
        return p["a"] * k

    def name(function, k):
        simulator = {"kind": "python", "function": functools.partial(function, k=k)}
        return simtune.Study(simulator=simulator).model_dump_json()

    assert len({name(plus, 1), name(plus, 1), name(plus, 2), name(times, 1)}) == 3
