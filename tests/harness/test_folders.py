"""Results folders that an earlier simtune wrote. If one fails here, the format has changed."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

import simtune
from simtune.jobs.reopen import JOB_MODULES
from simtune.store.database import FORMAT_VERSION
from tests.harness.folders.make import HERE, facts

NAMES = sorted(file.stem for file in HERE.glob("*.json"))


def unpack(name):
    shutil.unpack_archive(HERE / f"{name}.tar.xz", "out", filter="data")
    return json.loads((HERE / f"{name}.json").read_text())


def stored_results():
    results = set()
    for store in Path("out").rglob("study.sqlite"):
        with contextlib.closing(sqlite3.connect(store)) as connection:
            results |= {(store, *row) for row in connection.execute("SELECT * FROM results")}
    return results


def test_every_kind_of_job_has_a_folder_in_this_format():
    files = HERE.glob(f"*-{FORMAT_VERSION}.json")
    assert {json.loads(f.read_text())["stopped"]["job"] for f in files} == set(JOB_MODULES)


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


@pytest.mark.parametrize(
    "statement",
    [
        "DROP TABLE arrays",
        "ALTER TABLE attempts DROP COLUMN seat",
        "UPDATE meta SET value = substr(value, 2) WHERE key = 'study'",
    ],
)
def test_an_altered_store_is_refused_untouched(statement):
    unpack(f"run-{FORMAT_VERSION}")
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
