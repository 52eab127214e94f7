"""A job freezes its model: what belongs to it, who sees it, and what a resume accepts."""

import functools
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simtune
from simtune.files import frozen_model, model_listing
from simtune.simulators.python.identity import identity_of
from tests.harness.studies import BOWL, SIMTUNE, STUDY, repeatable, run, write_study
from tests.simulink_bridge.seats import write

PYTHON = 'kind = "python"\nfunction = "sim.py:simulate"'
READS_K = "return float(open('./data/k.txt').read()) + p['a'] ** 2"


def offsets(result):
    """What each evaluation has added to a²."""
    table = result.evaluations
    return set(np.round(table.objective - table["x.a"] ** 2, 4))


def shell_study(script):
    write("go.sh", f"#!/bin/sh\n{script}\n").chmod(0o755)
    command = 'kind = "command"\ncommand = ["./go.sh", "{input}", "{output}"]'
    return write("study.toml", STUDY.replace(PYTHON, command))


@pytest.mark.parametrize(
    "name", ["car.toml", "deck.inp", "libcar.so", "solver", "deep/er/x.mf4", ".env", "logs/a.log"]
)
def test_any_change_in_the_folder_is_refused_by_name(name):
    study, file = write_study(), write(name, "[simulator]\nmass = 1")
    run(study)
    for change, words in [
        (lambda: file.write_text("[simulator]\nmass = 2"), f"{name} has changed"),
        (lambda: file.rename("other"), f"{name} is gone"),
        (lambda: None, "other is new"),
    ]:
        change()
        with pytest.raises(simtune.StudyError, match=words):
            run(study)


def test_studies_results_caches_and_environments_are_no_change():
    study = write_study()
    run(study, "runs/a")
    simtune.check(study, "runs/b", say=str)
    run(study, "beside")
    for name in (".git/HEAD", "__pycache__/x.pyc", "env/pyvenv.cfg", "env/x.py", "nohup.out"):
        write(name, "")
    write("runs/a/notes.txt", "")
    write("second.toml", STUDY)
    study.write_text(STUDY.replace("iterations = 5", "iterations = 6  # longer"))
    assert len(run(study, "runs/a").evaluations) == 37


def test_the_file_that_takes_a_jobs_output_is_no_change():
    study = write_study()
    for name in ("first.txt", "second.txt"):
        with Path(name).open("w") as log:
            assert subprocess.run([*SIMTUNE, "run", study], stdout=log, stderr=log).returncode == 0


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({"frozen_model": True}, {1}),
        ({"accept_model_change": True}, {1, 2}),
        ({"overrides": {"simulator.ignore": ["data/*.txt"]}}, {1}),
    ],
)
def test_the_three_ways_on_after_a_change(choice, expected):
    write("data/k.txt", "1")
    run(write_study(READS_K))
    write("data/k.txt", "2")
    overrides = {"optimizer.iterations": 7, **choice.get("overrides", {})}
    assert offsets(simtune.resume("out", **choice | {"overrides": overrides})) == expected


def test_the_frozen_model_outlives_the_original():
    write("car/data/k.txt", "1")
    run(write_study(READS_K, Path("car")))
    shutil.rmtree("car")
    more = {"optimizer.iterations": 7}
    assert offsets(simtune.resume("out", overrides=more, frozen_model=True)) == {1}
    next(Path("out").glob("model-*.tar")).write_bytes(b"")
    with pytest.raises(simtune.StudyError, match="gone or damaged"):
        simtune.resume("out", frozen_model=True)


def test_a_switch_to_another_script_of_the_same_name_is_a_change():
    for version in "12":
        write(f"v{version}/sim.py", f"def simulate(p): return p['a'] * {version}")
    study = write("study.toml", STUDY.replace("sim.py", "v1/sim.py"))
    run(study)
    with pytest.raises(simtune.StudyError, match="choice of files has changed"):
        run(study, simulator__function="v2/sim.py:simulate")


def test_an_edit_during_a_run_reaches_no_worker_not_even_a_new_one():
    write("data/k.txt", "1")
    write("tyre.py", "GRIP = 0")
    edit = f"""
    import tyre
    if len(open(CALLS).readlines()) == 9:
        pathlib.Path({str(Path.cwd())!r}, 'data/k.txt').write_text('2')
        pathlib.Path({str(Path.cwd())!r}, 'tyre.py').write_text('GRIP = 5')
        os._exit(1)
    {READS_K} + tyre.GRIP
    """
    assert offsets(run(write_study(edit), pool__backend="ray", pool__workers=1)) == {1}
    assert Path("data/k.txt").read_text() == "2"


def test_workers_do_not_share_their_scratch_files():
    def simulate(p):
        Path("soil.in").write_text(repr(p["a"]))
        threading.Event().wait(0.05)
        return float(Path("soil.in").read_text()) ** 2 + float(Path("data/k.txt").read_text())

    write("data/k.txt", "1")
    study = simtune.Study(
        simulator={"kind": "python", "function": simulate},
        parameters={"a": {"lower": -2, "upper": 2}},
        pool={"seats": 8, "workers": 2},
    )
    assert offsets(run(study, optimizer__iterations=4)) == {1}
    assert not Path("soil.in").exists()


def test_a_command_finds_its_data_and_none_of_an_earlier_simulations_files():
    write("data/k.txt", "1")
    write("env/pyvenv.cfg", "")
    study = shell_study("""
        test -e env/pyvenv.cfg -a ! -e left -a ! -e made || exit 1
        awk -F'[:,]' -v k=$(cat ./data/k.txt) '{ printf "%.17g", k + $2 ^ 2 }' "$1" > "$2"
        touch left; mkdir made; echo 7 > data/k.txt; rm go.sh""")
    result = run(study, optimizer__iterations=1)
    assert not result.failures and offsets(result) == {1}
    assert Path("data/k.txt").read_text().strip() == "1"


@pytest.mark.octave
def test_octave_works_in_the_copy_and_a_folder_that_init_adds_is_frozen():
    write("setup.m", "addpath(fullfile(fileparts(mfilename('fullpath')), 'helpers'));")
    write("helpers/k.m", "function y = k()\ny = load('./data/k.txt');\nend")
    write("data/k.txt", "1")
    edit = f"fclose(fopen('{Path.cwd()}/helpers/k.m', 'w'));"
    write("f.m", f"function y = f(p)\n{edit}\ny = k() + p.a ^ 2;\nend")
    octave = 'kind = "octave"\nfunction = "f.m"\ninit = "setup.m"\nrecycle_after = 4'
    study = write("study.toml", STUDY.replace(PYTHON, octave))
    assert offsets(run(study, optimizer__iterations=1)) == {1}
    with pytest.raises(simtune.StudyError, match=r"helpers/k\.m has changed"):
        run(study, optimizer__iterations=2)


@pytest.mark.octave
def test_a_function_in_the_studys_folder_does_not_hide_the_named_one():
    for folder, offset in ((".", 5), ("new", 1)):
        write(f"{folder}/f.m", f"function y = f(p)\ny = {offset} + p.a ^ 2;\nend")
    study = write("study.toml", STUDY.replace(PYTHON, 'kind = "octave"\nfunction = "new/f.m"'))
    with pytest.raises(simtune.StudyError, match=r"would hide new/f\.m"):
        run(study)
    assert offsets(run(study, simulator__ignore="./f.m", optimizer__iterations=1)) == {1}


def test_named_paths_outside_the_folder_and_linked_folders_are_frozen_too():
    write("common/k.txt", "1")
    write("far/away/j.txt", "10")
    body = "return float(open('../common/k.txt').read()) + int(open('j/j.txt').read()) + p['a']**2"
    study = write_study(body, Path("car"))
    Path("car/j").symlink_to("../far/away")
    Path("car/loop").symlink_to(".")
    assert offsets(run(study, simulator__depends_on="../common")) == {11}
    write("common/k.txt", "2"), write("far/away/j.txt", "20")
    with pytest.raises(simtune.StudyError, match=r"(?s)\.\./common/k\.txt has.*j/j\.txt has"):
        run(study, simulator__depends_on="../common")


def test_a_module_is_imported_from_the_frozen_model(monkeypatch):
    write("lib/plant_of_a_test/__init__.py", "def cost(p): return 1 + p['a'] ** 2")
    monkeypatch.syspath_prepend(Path("lib").absolute())
    study = write("car/study.toml", STUDY.replace("sim.py:simulate", "plant_of_a_test:cost"))
    assert offsets(run(study)) == {1}
    write("lib/plant_of_a_test/__init__.py", "def cost(p): return 2 + p['a'] ** 2")
    more = {"optimizer.iterations": 7}
    with pytest.raises(simtune.StudyError, match=r"__init__\.py has changed"):
        simtune.resume("out", overrides=more)
    assert offsets(simtune.resume("out", overrides=more, frozen_model=True)) == {1}


def test_gigabytes_of_data_are_neither_copied_nor_read():
    with Path("drive.mf4").open("wb") as data:
        data.truncate(200 * 10**9)  # sparse; to read it all would take minutes
    study = write_study(f"assert open('drive.mf4', 'rb').read(1) == b'\\0'\n{BOWL}")
    assert not run(study).failures
    assert sum(file.stat().st_size for file in Path("out").iterdir()) < 10**6
    with Path("drive.mf4").open("r+b") as data:
        data.write(b"1")
    with pytest.raises(simtune.StudyError, match=r"drive\.mf4 has changed"):
        run(study)


@pytest.mark.parametrize("limit", ["COPIED_BYTES", "ARCHIVED_BYTES"])
def test_a_change_in_a_file_that_seats_share_stops_the_job_and_stores_nothing(monkeypatch, limit):
    monkeypatch.setattr(frozen_model, "COPIED_BYTES", 5000)
    monkeypatch.setattr(frozen_model, limit, 5000)
    write("data/k.txt", "1." + "0" * 6000)
    edit = "if len(open(CALLS).readlines()) == 9: open('data/k.txt', 'w').write('2')\n"
    with pytest.raises(simtune.JobError, match=r"data/k\.txt has changed while"):
        run(write_study(edit + READS_K))
    assert offsets(simtune.load("out")) == {1}


def test_too_many_files_are_refused_with_a_way_to_narrow_them(monkeypatch):
    monkeypatch.setattr(model_listing, "MAX_FILES", 20)
    for number in range(30):
        write(f"plots/{number}.png", "")
    study = write_study(f"open('plots/new.png', 'w').close()\n{BOWL}")
    with pytest.raises(simtune.StudyError, match=r'simulator\.ignore = \["plots"\]'):
        run(study)
    assert not Path("out").exists()
    assert not run(study, simulator__ignore=["plots/"]).failures


def test_a_transfer_studys_stages_simulate_the_model_that_it_froze():
    write("data/k.txt", "1")
    edit = f"open({str(Path('data/k.txt').absolute())!r}, 'w').write('2')\n"
    stop = "if len(open(CALLS).readlines()) == 20: raise KeyboardInterrupt\n"
    with pytest.raises(KeyboardInterrupt):
        simtune.transfer(write_study(edit + stop + READS_K), "out", progress=False)
    assert offsets(simtune.load("out/landscape")) == {1}


MASS = 900


def plant(p, mass):
    return p["a"] * float(np.sum(mass))


class Car:
    def __init__(self, mass):
        self.mass, self.lock = mass, threading.Lock()

    def cost(self, p):
        return plant(p, self.mass)

    __call__ = cost


@pytest.mark.parametrize("value", [int, np.float64, lambda x: np.full(2000, x), lambda x: [x, 1]])
@pytest.mark.parametrize(
    "bind",
    [
        lambda mass: functools.partial(plant, mass=mass),
        lambda mass: lambda p: plant(p, mass),
        lambda mass: lambda p, mass=mass: plant(p, mass),
        lambda mass: functools.partial(plant, mass=pd.DataFrame({"mass": [mass]})),
        lambda mass: functools.lru_cache(lambda p: plant(p, {"car": {1: mass}})),
        lambda mass: Car(mass).cost,
        Car,
    ],
)
def test_a_callables_bound_values_are_part_of_its_identity(bind, value):
    small, again, truck = (identity_of(bind(value(mass))) for mass in (900, 900, 2400))
    assert small == again != truck


def test_a_callables_identity_is_the_same_in_every_process():
    script = """
import logging, numpy as np, pandas as pd
from simtune.simulators.python.identity import identity_of
ROADS, TABLE, LOG = {"dry", "wet"}, pd.DataFrame({"x": [1.0], "n": ["a"]}), logging.getLogger("a")
NOISE = np.random.default_rng()
print(identity_of(lambda p: (p in {"a", "b", "c"}, ROADS, TABLE, LOG, NOISE, np.sin)))
"""
    printed = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | hashing)
        for hashing in ({"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2"})
    }
    assert len(printed) == 1


def test_a_changed_global_is_refused_by_name_but_a_functions_own_counter_is_not(monkeypatch):
    seen = []

    def simulate(p):
        seen.append(p)
        return plant(p, MASS)

    study = simtune.Study(
        simulator={"kind": "python", "function": simulate},
        parameters={"a": {"lower": -2, "upper": 2}},
        optimizer={"preset": "default"},
        pool={"seats": 4, "backend": "inline"},
    )
    run(study, optimizer__iterations=1)
    longer = run(study, optimizer__iterations=2)
    assert repeatable(longer).equals(repeatable(run(study, "whole", optimizer__iterations=2)))
    monkeypatch.setattr(sys.modules[__name__], "MASS", 2400)
    with pytest.raises(simtune.StudyError, match="MASS has changed"):
        run(study, optimizer__iterations=3)


def test_an_array_that_the_function_writes_into_still_counts():
    def study_of(table):
        def simulate(p):
            table[0] = p["a"]
            return table[0] ** 2 + table[1] + simulate.extra

        simulate.extra = extra
        return simtune.Study(
            simulator={"kind": "python", "function": simulate},
            parameters={"a": {"lower": -2, "upper": 2}},
            optimizer={"preset": "default"},
            pool={"seats": 4, "backend": "inline"},
        )

    extra = 0
    study = study_of(np.array([0.0, 1.0]))
    run(study, optimizer__iterations=1)
    run(study, optimizer__iterations=2)
    assert offsets(run(study_of(np.array([0.0, 1.0])), optimizer__iterations=3)) == {1}
    with pytest.raises(simtune.StudyError, match=r"table .*has changed"):
        run(study_of(np.array([0.0, 2.0])), optimizer__iterations=4)
    extra = 5
    with pytest.raises(simtune.StudyError, match=r"simulate\.extra has changed"):
        run(study_of(np.array([0.0, 1.0])), optimizer__iterations=4)


def test_the_users_data_in_a_results_folder_is_part_of_the_model():
    write("data/k.txt", "1")
    study = write_study(READS_K)
    assert offsets(run(study, "data")) == offsets(run(study, "other")) == {1}
    write("data/k.txt", "2")
    for folder in ("data", "other"):
        with pytest.raises(simtune.StudyError, match=r"data/k\.txt has changed"):
            run(study, folder)


def test_a_model_may_read_its_study_and_another_jobs_results():
    run(write_study(), "first")
    write_study(f"open('study.toml').close(), open('first/best.json').close()\n{BOWL}")
    assert not run("study.toml", "second").failures


@pytest.mark.parametrize("place", ["car", "lib"])
def test_a_module_that_the_script_imports_is_watched_wherever_it_lies(place):
    """Also the script that calls simtune, which is otherwise free to change."""
    body = "from calibrate import K\nreturn K + p['a'] ** 2"
    write_study(body, Path("car"))
    script = "K = {}\nif __name__ == '__main__': import simtune; simtune.run('car/study.toml', 'o')"
    for constant, code in ((1, 0), (2, 1)):
        file = write(f"{place}/calibrate.py", script.format(constant))
        ended = subprocess.run([sys.executable, file], capture_output=True, text=True)
        assert ended.returncode == code
    assert "calibrate.py has changed" in ended.stderr
    assert offsets(simtune.load("o")) == {1}


def test_files_in_a_commands_option_and_in_a_scenario_are_frozen():
    first, second = (write(f"far/{name}.txt", "1").absolute() for name in "jk")
    script = f"""
import json, sys
p = json.load(open(sys.argv[2]))
k = float(open(sys.argv[1].partition("=")[2]).read()) + float(open(p["road"]).read())
json.dump(k + p["a"] ** 2, open(sys.argv[3], "w"))
open("{first}", "w").write("5"), open("{second}", "w").write("5")
"""
    write("car/sim.py", script)
    words = f'["{sys.executable}", "sim.py", "--data={first}", "{{input}}", "{{output}}"]'
    text = STUDY.replace(PYTHON, f'kind = "command"\ncommand = {words}')
    study = write("car/study.toml", f'{text}[scenarios]\nwet.inputs.road = "{second}"')
    assert offsets(run(study, optimizer__iterations=1)) == {2}
    with pytest.raises(simtune.StudyError, match=r"(?s)j\.txt has changed.*k\.txt has changed"):
        run(study)


def test_a_model_that_looks_into_a_folder_beside_its_own_is_told_to_name_it():
    write("data/k.txt", "1")
    body = "import glob\nreturn len(glob.glob('../data/*.txt')) + p['a'] ** 2"
    study = write_study(body, Path("car"))
    with pytest.raises(simtune.StudyError, match=r'depends_on = \["\.\./data"\]'):
        run(study)
    assert offsets(run(study, simulator__depends_on="../data")) == {1}


def test_a_users_file_deep_in_a_results_folder_is_not_taken_for_a_figure():
    study = write_study()
    run(study, "other")
    write("other/figures/mine/track.svg", "1")
    run(study)
    write("other/figures/mine/track.svg", "2")
    with pytest.raises(simtune.StudyError, match=r"track\.svg has changed"):
        run(study)
