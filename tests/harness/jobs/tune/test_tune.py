"""`simtune tune` on the real engine, at small sizes."""

import json
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simtune
from simtune.jobs.tune.planning import make_plan, with_defaults
from simtune.jobs.tune.tasks import BatchWorker, SharedRunSettings, join, split
from simtune.pool.ray.environment import private_environment
from simtune.study.identity import changed_settings
from simtune_optimizer.tuning.runs import RunRequest, Sample
from tests.harness.studies import EXAMPLES, command, wait_until

STUDY = """\
[simulator]
kind = "bbob"
function = 8
dimension = 4

[tuning]
budgets = [5, 20]
instances = [0, 1]
runs = 16
unseen_instances = 10
trials = 160

[pool]
seats = 8
workers = 1
"""


def write_study(folder=Path()):
    (folder / "study.toml").write_text(STUDY)
    return folder / "study.toml"


def tune(out="out", **overrides):
    dotted = {key.replace("__", "."): value for key, value in overrides.items()}
    return simtune.tune(write_study(), out, overrides={"report": False, **dotted}, progress=False)


def assert_same(result, other):
    assert result.front.equals(other.front) and result.trials.equals(other.trials)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    return simtune.tune(write_study(folder), folder / "out", progress=False)


def test_the_front_is_what_a_benchmark_of_the_presets_finds_on_unseen_instances(unbroken):
    front = pd.read_csv(unbroken.folder / "front.csv")
    assert list(front.iterations) == [5, 20] and set(front.verdict) == {"better"}
    for row in front.itertuples():
        file = unbroken.folder / "presets" / f"{row.iterations}.json"
        assert simtune.preset(file) == unbroken.configs[row.iterations]
        assert simtune.preset(file).sigma0 == pytest.approx(row.sigma0)
        sizes = {"dimension": 4, "seats": 8, "iterations": row.iterations}
        assert json.loads(file.read_text())["tuned_for"] == sizes
        for config, utility in ((file, row.utility), ("default", row.default_utility)):
            runs = simtune.benchmark(config, 8, instances=range(12, 22), runs=16, seed=1, **sizes)
            assert simtune.utility(runs) == pytest.approx(utility)
        assert row.utility_low < row.utility < row.utility_high


def test_a_finished_tuning_is_read_from_its_folder_and_not_repeated(unbroken, monkeypatch):
    monkeypatch.delattr(BatchWorker, "run")
    assert_same(simtune.load(unbroken.folder), unbroken)
    assert_same(simtune.resume(unbroken.folder, progress=False), unbroken)
    assert unbroken.trials.trial.nunique() == 160
    status = simtune.status(unbroken.folder)
    assert (status.job, status.state, status.done, status.total) == ("tune", "finished", 160, 160)
    with pytest.raises(simtune.StudyError, match=r"tuning.functions was \[8\] and is now \[9\]"):
        simtune.resume(unbroken.folder, overrides={"tuning.functions": [9]})


def test_more_trials_extend_a_tuning_and_reuse_its_runs(unbroken, monkeypatch):
    tasks, run = [], BatchWorker.run
    monkeypatch.setattr(BatchWorker, "run", lambda self, t: tasks.append(repr(t)) or run(self, t))
    tune(tuning__trials=80)
    assert_same(tune(pool__workers=3), unbroken)
    assert len(set(tasks)) == len(tasks)


def test_a_tuning_stopped_in_its_refinement_resumes_to_the_same_front(monkeypatch):
    sizes, run = {"tuning__trials": 250, "tuning__budgets": [1, 5]}, BatchWorker.run

    def stop_after_the_finals_runs(self, task):
        if max(task["instances"]) in range(2, 12) and min(task["repeats"]) >= 16:
            raise KeyboardInterrupt
        return run(self, task)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(BatchWorker, "run", stop_after_the_finals_runs)
        tune(**sizes)
    assert_same(tune(**sizes, pool__workers=3), tune("unbroken", **sizes))


def test_a_report_draws_the_ert_where_every_budget_has_one():
    small = {"tuning__method": "common", "tuning__functions": [1], "tuning__runs": 2}
    tune(**small, tuning__budgets=[200], report=True)
    assert ">ERT</text>" in Path("out/figures/front.svg").read_text("utf-8")


def test_a_kill_and_ctrl_c_change_nothing_whatever_the_workers(unbroken):
    # Slower tasks and more frequent commits, so that the signals arrive in the middle.
    slowed = """
import time
from simtune import cli
from simtune.jobs.tune import scoring, tasks
run, scoring.COMMIT_SECONDS = tasks.BatchWorker.run, 0.02
tasks.BatchWorker.run = lambda self, task: time.sleep(0.03) or run(self, task)
cli.main()
"""
    words = [sys.executable, "-c", slowed, "tune", write_study(), "--out", "out"]

    def has_done(trials):
        try:
            status = simtune.status("out")
        except simtune.StudyError:  # no folder yet
            return False
        return status.state == "running" and status.done >= trials

    for workers, trials, ending, code, state in [
        (2, 40, signal.SIGKILL, -9, "dead"),
        (3, 80, signal.SIGINT, 130, "interrupted"),
    ]:
        with subprocess.Popen([*words, "--set", f"pool.workers={workers}"]) as job:
            try:
                wait_until(lambda: has_done(trials))  # noqa: B023
                job.send_signal(ending)
                assert job.wait(30) == code
            finally:
                job.kill()
        assert simtune.status("out").state == state
        assert (
            f"no front yet, after {simtune.status('out').done} trials"
            in simtune.load("out").summary()
        )
    assert_same(simtune.resume("out", progress=False), unbroken)


CLUSTER = """
import sys
from ray.cluster_utils import Cluster
cluster = Cluster(initialize_head=True, head_node_args={
    "num_cpus": 2, "include_dashboard": False, "object_store_memory": 80_000_000,
    "node_ip_address": "127.0.0.1"})
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


def test_a_ray_cluster_gives_the_same_front(unbroken, tmp_path):
    environment = private_environment(tmp_path / "home") | {"RAY_AUTH_TOKEN": "test-token"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as short,  # Ray's socket paths must be short
        subprocess.Popen(
            [sys.executable, "-c", CLUSTER], env=environment | {"RAY_TMPDIR": short}, **pipes
        ) as cluster,
    ):
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        pool = ["--set", f"pool.address={address}", "--set", "pool.workers=2"]
        ended = command("tune", write_study(), "--out", "out", *pool, env=environment)
    assert ended.returncode == 0, ended.stderr
    assert Path("out/logs/seat-1.log").exists()
    assert_same(simtune.load("out"), unbroken)


@pytest.mark.parametrize("population", [8, 16, 24])
def test_a_smaller_budget_read_from_a_pass_is_exactly_its_own_run(population):
    config, bench = (
        simtune.CMAConfig(population=population),
        SharedRunSettings((1, 8), 4, 8, None, 1),
    )

    def answer(budgets, sample):
        request = RunRequest(config, budgets, sample)
        results = [np.array(BatchWorker().run(task)) for task in split(request, bench)]
        return join(request, bench, results)[5].delta_f

    sample = Sample.of([3, 7], 150)
    alone = answer((5,), sample)
    assert np.array_equal(answer((5, 20), sample), alone)
    assert np.array_equal(
        answer((5,), sample.rotated(290).part(0, 20)), np.roll(alone, 10, 1)[:, :20]
    )


@pytest.mark.parametrize("method", ["mies", "ga", "two-stage", "common"])
def test_the_thesis_methods_write_a_front_ranked_by_ert(method):
    result = tune(
        tuning__method=method,
        tuning__functions=[1],
        tuning__budgets=[2, 200],
        tuning__runs=4,
        tuning__trials=24,
    )
    short, long = result.front.itertuples()
    assert short.ert == np.inf and short.fce > 1e-8
    assert long.ert_low <= long.ert < long.default_ert
    assert long.fce == pytest.approx(1e-8)
    assert f"ert      {long.ert:.4g}" in result.summary()
    if method == "mies":
        html = simtune.report("out").read_text("utf-8")
        assert f"<td>2</td><td>fce</td><td>{short.fce:.4g} (" in html
        assert f"<td>200</td><td>ert</td><td>{long.ert:.4g} (" in html
        assert f"<td>sigma0</td><td>{short.sigma0:.3g}</td><td>{long.sigma0:.3g}</td>" in html


def test_any_study_tunes_on_the_mock_and_then_runs_with_its_preset(caplog):
    mock = {"simulator.kind": "mock", "report": False, "pool.backend": "inline"}
    study = EXAMPLES / "braking.toml"
    result = simtune.tune(study, overrides=mock | {"tuning.budgets": [4]}, progress=False)
    assert (result.study.tuning.functions, result.study.tuning.dimension) == ((1,), 30)
    mock["optimizer.preset"] = str(result.folder.absolute() / "presets" / "4.json")
    simtune.run(study, overrides=mock | {"optimizer.iterations": 4}, progress=False)
    assert not caplog.messages
    simtune.read_study(study, mock | {"pool.seats": 15})
    (message,) = caplog.messages
    assert "tuned for seats = 30, not 15; iterations = 4, not 40" in message


def test_a_tuning_is_for_the_free_parameters_and_the_candidates_of_a_batch(caplog):
    parameters = {name: {"lower": 0, "upper": 1, "default": 0.5} for name in "abcd"}
    parameters["d"]["frozen"] = True
    study = simtune.Study(
        report=False,
        simulator={"kind": "mock"},
        parameters=parameters,
        objective={"replicates": 3},
        validation={"iterations": 0},
        tuning={"budgets": [4], "trials": 4},
        pool={"seats": 24, "workers": 12},
    )
    result = simtune.tune(study, "out", progress=False)
    file = result.folder.absolute() / "presets" / "4.json"
    tuned_for = json.loads(file.read_text())["tuned_for"]
    assert tuned_for == {"dimension": 3, "seats": 8, "iterations": 4}
    assert_same(simtune.resume("out", progress=False), result)
    simtune.read_study(study, {"optimizer.preset": str(file), "optimizer.iterations": 4}).config()
    assert not caplog.messages
    with pytest.raises(simtune.StudyError, match="seats"):
        simtune.tune(study, "out", overrides={"objective.replicates": 2})


def test_the_example_has_the_papers_defaults():
    plan, bench = make_plan(simtune.read_study(EXAMPLES / "tune.toml"))
    assert (bench.functions, plan.dimension, plan.seats) == ((17,), 30, 30)
    assert plan.budgets == (10, 20, 30, 40, 60, 80, 100, 140)
    assert (plan.search.instances, len(plan.search)) == ((0, 1, 2, 3, 4), 500)
    assert len({*plan.search.instances, *plan.final.instances, *plan.validation.instances}) == 65
    plain = simtune.read_study(EXAMPLES / "tune.toml", {"tuning.racing": False})
    assert with_defaults(plain).tuning.trials == 10_000


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"tuning.functions": [25]}, "tuning.functions.0: should be less than or equal to 24"),
        ({"tuning.budgets": []}, "tuning.budgets: needs at least one entry"),
        ({"tuning.trails": 5}, "did you mean 'trials'"),
        ({"tuning.ranking": "ert"}, "needs another method"),
        ({"pool.seats": 1}, "tuning.budgets: one generation of 6 takes 6 iterations"),
        ({"parameters.x1": {"lower": 0, "upper": 1}}, "tuning.dimension: set it"),
    ],
)
def test_a_wrong_study_is_refused_before_there_is_a_folder(overrides, message):
    with pytest.raises(simtune.StudyError, match=message):
        simtune.tune(write_study(), "out", overrides=overrides)
    assert not Path("out").exists()


def test_studies_that_leave_the_trials_unset_can_be_compared():
    unset, fifty = simtune.Study(), simtune.Study(tuning={"trials": 50})
    assert changed_settings(unset, unset, ["tuning"]) == []
    assert changed_settings(unset, fifty, ["tuning"]) == ["tuning.trials was not set and is now 50"]
