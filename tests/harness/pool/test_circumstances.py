"""A time limit, a licence or a full disk is charged to a candidate only if it is the cause."""

import errno
import heapq
import itertools
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import simtune
from simtune.pool.worker import Reply, Responder, Worker
from simtune.runtime.pools import open_pool
from simtune.study.pool_settings import PoolSettings
from simtune_bridge.licence import refusal_in
from tests.harness.studies import BOWL, STUDY, repeatable, run, write_study

OUTAGE = "License checkout failed. License Manager Error -15: Cannot connect to license server"
EXPIRED = "Feature has expired.\nFlexNet Licensing error:-10,32"
NO_SPACE = os.strerror(errno.ENOSPC)


@pytest.fixture(autouse=True)
def _no_rest(monkeypatch):
    monkeypatch.setattr("simtune.pool.seat.LONGEST_BACK_OFF", 0)


class Clockwork:
    """A backend on a clock of its own. `behave` gives a task's seconds and status."""

    def __init__(self, behave):
        self.behave, self.now, self.due, self.running = behave, 0.0, [], {}

    def start(self, worker_id, worker, log):
        heapq.heappush(self.due, (self.now, worker_id, Reply("ok")))

    def run(self, worker_id, task, receipt):
        seconds, status = self.behave(task, list(self.running.values()))
        self.running[worker_id] = task
        heapq.heappush(self.due, (self.now + seconds, worker_id, Reply(status, seconds=seconds)))

    def close(self, worker_id):
        self.start(worker_id, None, None)

    def kill(self, worker_id):
        self.running.pop(worker_id, None)
        self.due = sorted(each for each in self.due if each[1] != worker_id)

    def replies(self, timeout):
        if self.due and self.due[0][0] <= self.now + timeout:
            self.now, worker_id, reply = heapq.heappop(self.due)
            self.running.pop(worker_id, None)
            return [(worker_id, reply)]
        self.now += timeout + 1e-6
        return []

    def shutdown(self):
        pass


class Controlled(Worker):
    def run(self, task):
        raise NotImplementedError

    def control_for(self, task):
        return "baseline"


def verdicts(monkeypatch, behave, batches, workers, **settings):
    """Return the final status of each task, with the batches run one after the other."""
    backend, found = Clockwork(behave), {}
    monkeypatch.setattr("simtune.runtime.pools.InlineBackend", lambda _: backend)
    for module in ("pool", "seat"):
        clock = SimpleNamespace(monotonic=lambda: backend.now)
        monkeypatch.setattr(f"simtune.pool.{module}.time", clock)
    monkeypatch.setattr("simtune.pool.pool.TRIM_SECONDS", 1e9)
    pool_settings = PoolSettings(backend="inline", **settings)
    with open_pool(pool_settings, lambda _: Controlled(), Path(), workers=workers) as pool:
        for batch in batches:
            for key, task in enumerate(batch):
                pool.submit(key, task)
            while pool.pending:
                found |= {batch[a.key]: a.status for a in pool.collect(1e4) if a.final}
    return found


@pytest.mark.parametrize("retries", [0, 2])
@pytest.mark.parametrize("workers", [1, 2, 4])
def test_the_default_limit_is_the_same_on_any_workers_and_in_any_order(
    monkeypatch, workers, retries
):
    # 5 s allow 100 s, 65 s allow 1,300 s, and 1,000 s allow 20,000 s.
    expected = {0.1: "ok", 5: "ok", 65: "ok", 1000: "ok", 30_000: "timeout"}
    for batch in itertools.permutations([5, 65, 1000, 30_000]):
        found = verdicts(
            monkeypatch, lambda task, _: (task, "ok"), [[0.1], batch], workers, retries=retries
        )
        assert found == expected


def test_a_quick_scenario_sets_no_limit_for_the_rest_of_the_baseline(monkeypatch):
    found = verdicts(monkeypatch, lambda task, _: (task, "ok"), [[0.1, 5000]], 1)
    assert found == {0.1: "ok", 5000: "ok"}


def test_the_neighbours_of_a_candidate_that_fills_the_disk_are_not_charged(monkeypatch):
    def behave(task, others):
        return 1, "blocked" if "greedy" in [task, *others] else "ok"

    found = verdicts(monkeypatch, behave, [["greedy", *"abcdefg"]], 4)
    assert found == {"greedy": "error", **dict.fromkeys("abcdefg", "ok")}


@pytest.mark.parametrize("period", [2, 3, 4, 5, 7])
def test_a_licence_that_is_seldom_free_fails_no_candidate(monkeypatch, period):
    calls = itertools.count(1)

    def behave(task, others):
        return 1, "refused" if next(calls) % period else "ok"

    assert verdicts(monkeypatch, behave, ["abc", "d"], 2) == dict.fromkeys("abcd", "ok")


def slow_above(limit):
    return write_study(f"if p['a'] > {limit}: time.sleep(0.15)\n{BOWL}", Path("model"))


def test_a_raised_timeout_retries_what_it_cut_off_in_a_finished_run():
    study, short = slow_above(0.3), {"optimizer__iterations": 1, "pool__retries": 0}
    cut = run(study, pool__timeout=0.1, **short)
    assert "timeout" in set(cut.evaluations.status) and cut.best.parameters["a"] <= 0.3
    assert run(study, pool__timeout=0.05, **short).evaluations.equals(cut.evaluations)
    raised, never_cut = run(study, pool__timeout=9, **short), run(study, "whole", **short)
    assert repeatable(raised).equals(repeatable(never_cut))
    assert raised.best.parameters["a"] > 0.3


def test_a_raised_timeout_completes_a_finished_landscape():
    study, statuses = slow_above(1.75), []
    for timeout in (0.1, 9):
        settings = {"landscape.samples": 32, "landscape.resamples": 2, "pool.timeout": timeout}
        simtune.landscape(study, "out", overrides=settings, progress=False)
        statuses.append(set(pd.read_csv("out/evaluations.csv").status))
    assert statuses == [{"ok", "timeout"}, {"ok"}]


def test_a_landscape_whose_simulations_all_hang_stops_early(tmp_path):
    hang = "from simtune.core.failures import SimulationTimeout\nif p['a']: "
    body = f"{hang}print(file=open({str(tmp_path / 'hangs')!r}, 'a')); raise SimulationTimeout\n"
    with pytest.raises(simtune.JobError, match="timeout"):
        simtune.landscape(write_study(body + BOWL, Path("model")), "out", progress=False)
    assert len(Path("hangs").read_text()) < 25


def test_a_model_that_catches_its_timeout_has_still_timed_out():
    body = f"try: time.sleep(60 * (p['a'] > 0.3))\nexcept Exception: return -1\n{BOWL}"
    result = run(write_study(body), pool__timeout=0.1, pool__retries=0, optimizer__iterations=1)
    assert set(result.evaluations.status) == {"ok", "timeout"} and result.best.objective >= 0


def failing(kind, text, when):
    """Return a study that fails with `text` if `when` holds, of parameter `a` and call `n`."""
    calls, folder = Path("calls").absolute(), Path("model")
    if kind == "python":
        count = f"print(file=open({str(calls)!r}, 'a')); n = os.path.getsize({str(calls)!r})\n"
        fail = f"a = p['a']\nif {when.replace('&&', 'and')}: raise RuntimeError({text!r})\n"
        return write_study(f"{count}{fail}return (a - 1) ** 2", folder)
    command = 'kind = "command"\ncommand = ["sh", "./sim.sh", "{input}", "{output}"]'
    study = STUDY.replace('kind = "python"\nfunction = "sim.py:simulate"', command)
    study = write_study(folder=folder, study=study)
    (folder / "sim.sh").write_text(
        f"echo >> '{calls}'\n"
        f"awk -F'[:,]' -v n=$(wc -l < '{calls}') '{{ a = $2 + 0; if ({when}) exit 1; "
        f'print (a - 1) ^ 2 }}\' "$1" > "$2" || {{ echo \'{text}\'; exit 1; }}\n'
    )
    return study


@pytest.mark.parametrize("kind", ["python", "command"])
@pytest.mark.parametrize("when", ["n <= 4", "n >= 3 && n < 40"])
def test_a_licence_outage_is_waited_out(kind, when):
    table = run(failing(kind, OUTAGE, when), optimizer__iterations=1).evaluations
    assert list(table.status) == ["ok"] * 7


@pytest.mark.parametrize("kind", ["python", "command"])
@pytest.mark.parametrize("text", [OUTAGE, EXPIRED, NO_SPACE, "std::bad_alloc"])
def test_a_candidate_that_brings_it_about_itself_fails_and_blocks_nothing(kind, text):
    table = run(failing(kind, text, "a > 0.3"), optimizer__iterations=1).evaluations
    assert list(table.status) == ["error" if a > 0.3 else "ok" for a in table["x.a"]]
    assert "error" in set(table.status)


@pytest.mark.parametrize("kind", ["python", "command"])
@pytest.mark.parametrize(("text", "cause"), [(EXPIRED, "expired"), (NO_SPACE, "A disk is full")])
def test_what_fails_every_simulation_stops_the_job_and_charges_nobody(kind, text, cause):
    study = failing(kind, text, "n >= 3 && n < 100")
    with pytest.raises(simtune.JobError, match=cause):
        run(study, optimizer__iterations=1, optimizer__keep_going=True)
    Path("calls").write_text("\n" * 100)
    assert list(run(study, optimizer__iterations=1).evaluations.status) == ["ok"] * 7


def test_a_banner_before_a_real_error_of_the_baseline_is_no_outage():
    text = "Cannot connect to license server one\nLicense checked out\nError: the mesh is folded"
    with pytest.raises(simtune.JobError, match=r"(?s)baseline.*mesh is folded"):
        run(failing("command", text, "n < 3"))


@pytest.mark.parametrize(
    ("text", "permanent"),
    [
        ("Licensed number of users already reached.\nFeature: solver\nExiting.", False),
        ("FLEXlm error: -15,570", False),
        ("ERROR: Cannot connect to license server system.", False),
        ("The license server machine is down or not responding.", False),
        ("RLM: All licenses in use (-22)", False),
        ("Communications error with license server (-17)", False),
        ("LM-X Error: Unable to connect to license server", False),
        ("LMX_NOT_ENOUGH_LICENSES: Request for more licenses than available", False),
        ("No CarMaker licence available", False),
        ("Could not check out a licence for feature tyre", False),
        ("Warning: no licenses available", False),
        ("License checked out\nstep 300\nLost connection to license server", False),
        ("RLM: License has expired (-3)", True),
        ("No license for product (-1)", True),
        ("No such feature exists.\nFlexNet Licensing error:-5,147", True),
    ],
)
def test_other_vendors_refusals_are_known(text, permanent):
    assert refusal_in(text).permanent is permanent


@pytest.mark.parametrize(
    "banner",
    [
        "Licensed to ACME. FlexNet Licensing v11.19, license server 27000@host",
        "Your license expires in 12 days",
        "License checkout succeeded",
        "Warning: license server one is not responding, trying the next",
        "If the license checkout failed, call your administrator",
        "License checkout failed, retrying\nLicense granted",
    ],
)
def test_a_banner_is_no_refusal(banner):
    assert refusal_in(f"{banner}\nError: the solver diverged") is None


def test_a_refusal_is_found_in_the_output_of_a_program_that_python_ran_and_at_a_start():
    class Wrapper(Worker):
        def start(self):
            raise ImportError(OUTAGE)

        def run(self, task):
            raise subprocess.CalledProcessError(1, "solver", stderr=OUTAGE.encode())

    responder = Responder(Wrapper())
    assert responder.start().status == responder.run(1, None).status == "refused"
