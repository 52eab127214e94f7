"""A short hand of the fault campaign. test_on_ray.py has the faults that are missing here."""

import os
import shutil

import pytest

from benchmarks.faults.campaign import Lane, run_unbroken
from benchmarks.faults.kinds import FAULTS

pytestmark = pytest.mark.octave

SMALL_TUNING = ("tuning.trials=24", "tuning.runs=4", "tuning.budgets=[3]")
HANDS = {
    "run": (
        ("optimizer.iterations=25", "pool.timeout=3s"),
        [
            *("memory monitor", "driver killed", "engine killed", "engine stopped", "engine hung"),
            *("guardian killed", "licence server away", "disk full"),
        ],
    ),
    "landscape": (("landscape.samples=48",), ["driver and guardians killed"]),
    "tune": (("tuning.runs=300", "pool.workers=1"), ["terminal closed", "killed in a commit"]),
    "transfer": (
        ("landscape.samples=32", "optimizer.iterations=3", *SMALL_TUNING),
        ["driver stalled, then killed"],
    ),
}


@pytest.mark.parametrize("job", HANDS)
def test_a_job_that_is_struck_again_and_again_ends_as_an_unbroken_one(job, tmp_path):
    if shutil.which("strace") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs strace: apt install strace")
    settings, names = HANDS[job]
    faults = {fault.name: fault for fault in FAULTS}
    unbroken = run_unbroken(tmp_path / "unbroken", (job, *settings))
    tally = Lane([faults[name] for name in names], seed=1).play(tmp_path, [(job, unbroken)])
    assert tally.broken == []
    assert tally.faults.total() == len(names) and tally.results > 0
