"""The scheduler's rules, with scripted workers in this process."""

import errno
import os
import resource
from pathlib import Path

import pytest

import simtune
from simtune.core.failures import LicenceRefused, SimulationTimeout, SimulatorLost
from simtune.pool import logs, time_limit
from simtune.pool.inline import InlineBackend
from simtune.pool.receipts import receipts_of, write_receipt
from simtune.pool.worker import Reply, Worker
from simtune.runtime.pools import count_workers, open_pool
from simtune.study.pool_settings import PoolSettings


class Scripted(Worker):
    """Doubles its task. `script` lists what the next starts and runs raise instead."""

    def __init__(self, script, events, life):
        self.script, self.events, self.life = script, events, life

    def act(self, event):
        self.events.append(event)
        if self.script.get(event):
            raise self.script[event].pop(0)

    def start(self):
        self.act("start")

    def run(self, task):
        self.act("run")
        self.life -= 1
        return 2 * task

    def worn_out(self):
        return self.life == 0

    def close(self):
        self.act("close")


def work(tasks, life=99, retries=2, timeout=None, **script):
    events, attempts = [], []
    settings = PoolSettings(backend="inline", retries=retries, timeout=timeout)
    with open_pool(settings, lambda _: Scripted(script, events, life), Path(), workers=1) as pool:
        for key, task in enumerate(tasks):
            pool.submit(key, task)
        while pool.pending:
            attempts += pool.collect()
    return [(a.status, a.value, a.final) for a in attempts], events


def test_a_lost_worker_is_replaced_and_its_task_retried():
    attempts, events = work([4], run=[SimulatorLost()])
    assert attempts == [("crashed", None, False), ("ok", 8, True)]
    assert events == ["start", "run", "close"] * 2


def test_a_task_that_keeps_killing_workers_ends_as_crashed():
    attempts, _ = work([4, 5], retries=1, run=[SimulatorLost()] * 2)
    assert attempts == [("crashed", None, False), ("crashed", None, True), ("ok", 10, True)]


def test_a_refused_licence_is_waited_out_and_charged_to_no_task():
    attempts, _ = work([4], retries=0, start=[LicenceRefused()], run=[LicenceRefused()])
    assert attempts == [("ok", 8, True)]


def test_a_worn_out_worker_closes_before_the_next_starts():
    _, events = work([1, 2, 3], life=2)
    assert events == ["start", "run", "run", "close", "start", "run", "close"]


@pytest.mark.parametrize(
    "errors", [[ImportError("no such solver")], [SimulatorLost("no such solver")] * 3]
)
def test_a_simulator_that_cannot_start_stops_the_job(errors):
    with pytest.raises(simtune.JobError, match=r"did not start.*no such solver"):
        work([1], start=errors)


def test_only_a_whole_receipt_for_the_same_task_spares_the_work():
    receipts = receipts_of(Path())
    receipts.mkdir(parents=True)
    write_receipt(receipts / "0.json", 4, "noted", 1.0)
    write_receipt(receipts / "1.json", 99, "stale", 1.0)
    (receipts / "2.json").write_text('[6, "tor')
    attempts, events = work([4, 5, 6])
    assert [value for _, value, _ in attempts] == ["noted", 10, 12]
    assert events.count("run") == 2


def test_without_a_timeout_the_limit_follows_the_slowest_simulation():
    limit = time_limit.TimeLimit(None)
    assert limit.seconds == 24 * 3600
    limit.observe(0.1)
    assert limit.seconds == 24 * 3600  # the rest of the first batch may be far slower
    limit.has_evidence = True
    assert limit.seconds == 60
    limit.observe(1200)
    limit.observe(900)
    assert limit.seconds == 24000 and "set pool.timeout" in limit.explain()


def test_workers_never_exceed_seats_or_memory():
    assert count_workers(PoolSettings(seats=3, workers=50), 1) == 3
    assert count_workers(PoolSettings(seats=1), 1) == 1
    assert count_workers(PoolSettings(), 1e15) == 1


def test_each_hang_is_tried_once_more_whatever_became_of_the_others():
    hang = SimulationTimeout()
    attempts, _ = work([1], run=[hang])
    assert attempts == [("timeout", None, False), ("ok", 2, True)]
    attempts, _ = work([2, 3, 4], timeout=60, run=[hang] * 5)
    assert [final for _, _, final in attempts] == [False, True] * 3
    assert attempts[-1] == ("ok", 8, True)
    assert work([1], retries=0, timeout=60, run=[hang])[0] == [("timeout", None, True)]


def test_a_full_disk_stops_the_job_and_is_held_against_no_candidate():
    with pytest.raises(simtune.JobError, match="A disk is full"):
        work([1], run=[OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))])


def test_no_simulation_begins_without_room_for_its_result():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            work([1], run=[simtune.JobError("it began")])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


class Unwilling(InlineBackend):
    """Gives the first starts these replies. None is no reply at all."""

    def __init__(self, replies):
        super().__init__(None)
        self.first_replies = replies

    def start(self, worker_id, worker, log):
        if not self.first_replies:
            super().start(worker_id, worker, log)
        elif reply := self.first_replies.pop():
            self.calls.append((worker_id, lambda: reply))


@pytest.mark.parametrize("replies", [[Reply("evicted")] * 10, [None]], ids=["evicted", "hung"])
def test_a_start_that_is_evicted_or_hangs_is_made_again(monkeypatch, replies):
    monkeypatch.setattr("simtune.runtime.pools.InlineBackend", lambda _: Unwilling(replies))
    monkeypatch.setattr("simtune.pool.seat.LONGEST_BACK_OFF", 0)
    monkeypatch.setattr(time_limit, "BEFORE_ANY_RESULT", 0.5)
    assert work([4])[0] == [("ok", 8, True)] and not replies


def test_a_long_log_keeps_its_end_and_its_writer():
    log = Path("logs/seat-0.log")
    log.parent.mkdir()
    with log.open("ab", buffering=0) as writer:
        for last_words in (b"first", b"second"):
            writer.write(b"." * logs.LONGEST_LOG + last_words)
            work([1])
        writer.write(b"third")
    assert log.read_bytes() == b"third"
    assert Path("logs/seat-0.old.log").read_bytes() == b"second".rjust(logs.KEPT_BYTES, b".")


def test_rays_logs_of_ended_workers_are_pruned_and_no_others(tmp_path):
    ended = [f"worker-ab-01-{2**22 + n}.out" for n in range(100)]  # beyond any pid
    others = {"raylet.out", f"python-core-worker-ab_{os.getpid()}.log"}
    for age, name in enumerate([*ended, *others]):
        Path(name).touch()
        os.utime(name, (1000 - age, 1000 - age))
    logs.prune_worker_logs(tmp_path)
    assert {file.name for file in tmp_path.iterdir()} == {*ended[:60], *others}
