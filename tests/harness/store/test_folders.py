"""Results folders that an earlier simtune wrote. If one fails here, the format has changed."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import simtune
from simtune.jobs import JOBS
from simtune.store import migrations
from simtune.store.schema import FORMAT_VERSION
from tests.harness.store.folders.make import HERE, OWN_FOLDER, facts, write_own_model
from tests.harness.studies import repeatable, run

NAMES = sorted(file.stem for file in HERE.glob("*.json"))
VERSIONS = range(1, FORMAT_VERSION + 1)


def unpack(name):
    shutil.unpack_archive(HERE / f"{name}.tar.xz", "out", filter="data")
    if name.startswith("run-own"):  # as if its model had always been here
        write_own_model(Path("car"))
        with contextlib.closing(sqlite3.connect("out/study.sqlite", isolation_level=None)) as store:
            moved = [str(OWN_FOLDER), str(Path("car").absolute())]
            store.execute("UPDATE meta SET value = replace(value, ?, ?)", moved)
    return json.loads((HERE / f"{name}.json").read_text())


def stored_results():
    results = set()
    for store in Path("out").rglob("study.sqlite"):
        with contextlib.closing(sqlite3.connect(store)) as connection:
            results |= {(store, *row) for row in connection.execute("SELECT * FROM results")}
    return results


def test_every_kind_of_job_has_a_folder_in_this_format():
    files = HERE.glob(f"*-{FORMAT_VERSION}.json")
    assert {json.loads(f.read_text())["stopped"]["job"] for f in files} == set(JOBS)


@pytest.mark.parametrize("name", NAMES)
def test_a_stopped_job_opens_and_resumes(name):
    expected = unpack(name)
    before = stored_results()
    assert facts("out") == expected["stopped"] and expected["stopped"]["state"] == "interrupted"
    status = simtune.status("out")
    assert (status.best, status.simulations) == (expected["best"], expected["simulations"])
    assert simtune.load("out").summary()
    assert simtune.resume("out", progress=False).summary()
    assert facts("out") == expected["finished"]
    assert before <= stored_results()


@pytest.mark.parametrize("version", VERSIONS)
def test_a_users_own_model_goes_on_as_in_an_unbroken_run(version):
    unpack(f"run-own-{version}")
    Path("car/tyre.py").write_text("GRIP = 0.5")
    with pytest.raises(simtune.StudyError, match=r"tyre\.py has changed"):
        simtune.resume("out")
    study = write_own_model(Path("car"))
    resumed, unbroken = (repeatable(run(study, out)) for out in ("out", "unbroken"))
    pd.testing.assert_frame_equal(resumed, unbroken, rtol=1e-9)  # another CPU began it
    assert list(Path("out").glob("model-*.tar"))


@pytest.mark.parametrize("version", VERSIONS)
def test_the_braking_model_still_gives_its_stored_results(version):
    """If this fails after a change to the model, raise its REVISION."""
    unpack(f"run-braking-{version}")
    stored = simtune.load("out")
    again = run(stored.study, "again", optimizer__iterations=8)
    assert again.records[0].outputs.items() >= stored.records[0].outputs.items()


@pytest.mark.parametrize("version", VERSIONS)
def test_a_folder_on_a_read_only_disk_is_read_whole(version):
    expected = unpack(f"run-scenarios-{version}")
    Path("out/study.lock").touch()
    mount = 'mount --bind out out && mount -o remount,bind,ro out && exec "$@"'
    read_only = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if not shutil.which("unshare") or subprocess.run([*read_only, "true"]).returncode:
        pytest.skip("this machine lets no user mount a read-only folder")
    code = """import simtune
print(simtune.status("out").simulations, len(simtune.load("out").simulations))
print(simtune.report("out"))"""
    environment = os.environ | {"TMPDIR": str(Path.cwd())}
    printed = subprocess.check_output([*read_only, sys.executable, "-c", code], env=environment)
    counts, report = printed.decode().splitlines()
    assert counts.split() == [str(expected["simulations"])] * 2
    assert "Scenarios" in Path(report).read_text("utf-8")


def test_an_older_store_changes_only_by_a_whole_migration(monkeypatch):
    expected, store = unpack("run-scenarios-1"), Path("out/study.sqlite")
    before = store.read_bytes()
    simtune.status("out"), simtune.load("out")
    with pytest.raises(simtune.StudyError, match="seed was"):
        simtune.resume("out", overrides={"seed": 9})

    def interrupted(database):
        step(database)
        if database.execute("PRAGMA database_list")[0][2]:  # the file, and no copy in memory
            raise KeyboardInterrupt

    step = migrations.STEPS[FORMAT_VERSION]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setitem(migrations.STEPS, FORMAT_VERSION, interrupted)
        simtune.resume("out")
    assert store.read_bytes() == before
    simtune.resume("out", progress=False)
    assert facts("out") == expected["finished"]


def test_a_store_killed_in_a_commit_is_read_without_write_access(monkeypatch):
    expected = unpack("run-1")
    with contextlib.closing(sqlite3.connect("out/study.sqlite")) as writer:
        writer.execute("PRAGMA cache_size = 1")  # so that the change reaches the file
        writer.execute("UPDATE attempts SET final = 0, message = hex(zeroblob(50000))")
        shutil.copytree("out", "killed")
    before = {file: file.read_bytes() for file in Path("killed").iterdir()}
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert simtune.status("killed").simulations == expected["simulations"]
    assert {file: file.read_bytes() for file in Path("killed").iterdir()} == before


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    "statement",
    [
        "DROP TABLE arrays",
        "ALTER TABLE attempts DROP COLUMN seat",
        "UPDATE meta SET value = substr(value, 2) WHERE key = 'study'",
    ],
)
def test_an_altered_store_is_refused_untouched(statement, version):
    unpack(f"run-{version}")
    store = Path("out/study.sqlite")
    with contextlib.closing(sqlite3.connect(store, isolation_level=None)) as connection:
        connection.execute(statement)
    before = store.read_bytes()
    for opening in (simtune.resume, simtune.load, simtune.status, simtune.report):
        with pytest.raises(simtune.StudyError, match="is damaged"):
            opening("out")
    assert store.read_bytes() == before


def test_an_emptied_store_does_not_start_the_job_afresh_over_its_exports():
    study = simtune.Study(simulator={"kind": "bbob"}, pool={"backend": "inline"})
    Path("out").mkdir()
    Path("out/study.sqlite").touch()
    Path("out/best.json").write_text("precious")
    with pytest.raises(simtune.StudyError, match="never overwrites"):
        simtune.run(study, "out")
