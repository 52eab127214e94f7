"""Whole jobs on the three kinds, from their starters."""

import os
from pathlib import Path

import psutil
import pytest

import simtune
from simtune.commands.init import init
from tests.harness.studies import repeatable, run, start_command, wait_until

NOTE_PID = """
if exist('OCTAVE_VERSION', 'builtin'), pid = getpid(); else, pid = feature('getpid'); end
file = fopen([getenv('XDG_STATE_HOME') '/pids'], 'a'); fprintf(file, '%d ', pid); fclose(file);
"""


@pytest.mark.parametrize("kind", ["octave", "matlab"])
def test_a_function_starter_nears_its_optimum(kind, request):
    request.getfixturevalue(kind)
    init(kind)
    result = run("study.toml", pool__backend="inline")
    assert result.best.objective == pytest.approx(36, abs=0.02)


def test_a_killed_simulink_job_leaves_no_engine_and_resumes(matlab):
    init("simulink")
    with Path("cruise_data.m").open("a") as script:
        script.write(NOTE_PID)
    small = {"optimizer.iterations": 4, "pool.workers": 2, "simulator.stagger": 0}
    options = [word for key, value in small.items() for word in ("--set", f"{key}={value}")]

    job = start_command("run", "study.toml", "--out", "out", *options)
    try:
        wait_until(lambda: job.poll() is not None or stored_results() >= 4, seconds=500)
        engines = [
            psutil.Process(int(pid))
            for pid in Path(os.environ["XDG_STATE_HOME"], "pids").read_text().split()
        ]
        engines += [engine.parent() for engine in engines]
    finally:
        job.kill()
        job.wait()
    assert engines and stored_results() < 4 * 8
    wait_until(lambda: not any(engine.is_running() for engine in engines), seconds=30)

    small |= {"pool.backend": "inline", "report": False}
    resumed, unbroken = (
        simtune.run("study.toml", out, overrides=small, progress=False) for out in ("out", "other")
    )
    assert repeatable(resumed).equals(repeatable(unbroken))
    assert resumed.best.objective < 0.7 * resumed.baseline.objective


def stored_results():
    try:
        return simtune.status("out").evaluations
    except simtune.StudyError:  # the folder is not there yet
        return 0
