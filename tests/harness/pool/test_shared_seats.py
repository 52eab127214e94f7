"""Seats hold across the jobs of one workstation."""

import contextlib
import random
from pathlib import Path

import pytest

import simtune
from simtune.pool import lease
from simtune.pool.lease import SeatRequest, fair_share
from simtune.pool.worker import Worker
from simtune.runtime.pools import open_pool
from simtune.study.pool_settings import PoolSettings
from tests.harness.drivers import running
from tests.harness.studies import BOWL, calls, outside, wait_until, write_study


class Seated(Worker):
    """Is in `seated`, under its job's name, from its start to its close."""

    def __init__(self, job, seated):
        self.job, self.seated = job, seated

    def start(self):
        self.seated.append(self.job)

    def run(self, task):
        return task

    def close(self):
        self.seated.remove(self.job)


def test_a_second_job_gets_half_of_the_seats_and_gives_them_back(monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0)
    monkeypatch.setattr("simtune.pool.pool.RENEW_SECONDS", 0)
    seated = []

    def job(name, licence="matlab"):
        settings = PoolSettings(seats=4, backend="inline")
        make_worker = lambda _: Seated(name, seated)  # noqa: E731
        return open_pool(settings, make_worker, Path(name), workers=4, licence=licence)

    def settle(*pools):
        for pool in pools * 10:
            pool.collect(0)
            assert seated.count("a") + seated.count("b") <= 4
        return "".join(sorted(seated))

    with job("a") as first:
        assert settle(first) == "aaaa"
        with job("b") as second, job("c", "other") as unrelated:
            assert settle(second, unrelated, first) == "aabbcccc"
        assert settle(first) == "aaaa"


@pytest.mark.parametrize("seed", range(20))
def test_shares_never_pass_the_cap_and_end_up_full_and_fair(seed):
    dice = random.Random(seed)
    seats = [dice.randint(1, 12) for _ in range(dice.randint(1, 5))]
    wanted, taken = [dice.randint(1, most) for most in seats], [0] * len(seats)
    for turn in [*dice.choices(range(len(seats)), k=20), *range(len(seats))]:
        claims = [SeatRequest("x", seats[i], "", i, wanted[i], taken[i]) for i in range(len(seats))]
        taken[turn] = fair_share(claims.pop(turn), claims)
        assert sum(taken) <= max(seats) and taken[turn] <= wanted[turn]
    assert sum(taken) == min(sum(wanted), max(seats))
    assert all(
        has == wants or has >= max(taken) - 1 for has, wants in zip(taken, wanted, strict=True)
    )


def test_which_jobs_share_by_default():
    def licence(pool=None, **simulator):
        study = simtune.Study(simulator=simulator, pool=pool or {})
        return study.pool.licence_for(study.simulator)

    assert licence(kind="matlab", function="a.m") == licence(kind="simulink", model="b.slx")
    assert licence(kind="braking", engine="simulink") == "matlab"
    assert licence(kind="octave", function="a.m") != licence(kind="octave", function="b.m")
    assert licence(kind="command", command=["solver"]) is not None
    assert licence({"licence": ""}, kind="matlab", function="a.m") is None
    assert licence(kind="mock") is licence(kind="bbob") is licence(kind="braking") is None


def test_a_job_waits_for_the_only_seat_and_gets_it_when_its_holder_is_killed():
    study = write_study(f"while not (OUTSIDE / 'go').exists(): time.sleep(0.02)\n{BOWL}")
    job = ["run", study, "--set=pool.seats=1", "--set=optimizer.iterations=6"]

    def note():
        with contextlib.suppress(simtune.StudyError):
            return "".join(seat["note"] for seat in simtune.status("second").seats)
        return ""

    with running(*job, "--out=first") as first:
        wait_until(calls)
        with running(*job, "--out=second") as second:
            wait_until(lambda: str(Path("first").absolute()) in note())
            assert len(calls()) == 1
            first.kill()
            (outside() / "go").touch()
            assert second.wait() == 0
