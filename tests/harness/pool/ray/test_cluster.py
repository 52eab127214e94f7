"""A cluster of the user's own: a head and two nodes on loopback, which share no model files."""

import contextlib
import os
import signal
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import simtune
from simtune.pool.ray.environment import private_environment
from simtune_bridge.processes.guardian import GuardedProcess
from tests.harness.drivers import running
from tests.harness.studies import STUDY, calls, outside, repeatable, run, wait_until
from tests.simulink_bridge.seats import write

# Adds a node for each line that it reads, and answers with the pid of that node's raylet.
CLUSTER = """
import os, sys
from ray.cluster_utils import Cluster
small = {"object_store_memory": 80_000_000, "node_ip_address": "127.0.0.1", "num_cpus": 0}
cluster = Cluster(initialize_head=True, head_node_args={**small, "include_dashboard": False})
print(cluster.address, flush=True)
for line in sys.stdin:
    os.environ["TMPDIR"] = line.strip()
    node = cluster.add_node(**{**small, "num_cpus": 1}, resources={"seat": 1})
    print(node.all_processes["raylet"][0].process.pid, flush=True)
"""

MODEL = """
function out = model(p)
    calls = fopen('{home}/calls.txt', 'a');
    fprintf(calls, '%d %s\\n', getpid(), mfilename('fullpath'));
    fclose(calls);
    while p.a && ~exist('{home}/go', 'file'), pause(0.05); end
    disp('hello from a node');
    out = bowl([p.a, p.b, p.c], load('centre.txt'));
end
"""


@pytest.fixture
def cluster(tmp_path):
    """Its address, the environment in which to join it, and a function that adds a node."""
    environment = private_environment(tmp_path / "home") | {"RAY_AUTH_TOKEN": "test-token"}
    (its_input, orders), (answers, its_output) = os.pipe(), os.pipe()
    short = Path(tempfile.mkdtemp(dir="/tmp"))  # Ray's socket paths must be short
    process = GuardedProcess(
        [sys.executable, "-c", CLUSTER],
        env=environment | {"RAY_TMPDIR": str(short)},
        stdin=its_input,
        stdout=its_output,
        remove=short,
    )
    os.close(its_input), os.close(its_output)
    with os.fdopen(orders, "w") as orders, os.fdopen(answers) as answers:

        def add_node(name):
            (tmp_path / name).mkdir()
            print(tmp_path / name, file=orders, flush=True)
            return int(answers.readline())

        try:
            address = answers.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield address, environment, add_node
        finally:
            process.kill()


def logged(folder):
    with contextlib.suppress(FileNotFoundError):
        return Path(folder, "logs/simtune.log").read_text()
    return ""


@pytest.mark.octave
def test_the_model_reaches_nodes_that_come_and_go_and_seats_hold_across_jobs(cluster, tmp_path):
    address, environment, add_node = cluster
    write("project/model.m", MODEL.format(home=outside()))
    write("project/lib/bowl.m", "function y = bowl(x, centre)\ny = sum((x - centre) .^ 2);\nend")
    write("project/lib/centre.txt", "1 -0.5 0.25")
    octave = 'kind = "octave"\nfunction = "model.m"\npath = "lib"'
    text = STUDY.replace('kind = "python"\nfunction = "sim.py:simulate"', octave)
    study = write("project/study.toml", text.replace("seats = 6", 'seats = 2\nlicence = "tyres"'))
    on_cluster = ["--set=pool.backend=ray", f"--set=pool.address={address}"]

    with running("run", study, "--out", "out", *on_cluster, env=environment) as driver:
        wait_until(Path("out/logs/ray.log").exists)
        Path("project").rename("hidden")  # before there is any node to see it
        doomed, _ = add_node("node-a"), add_node("node-b")
        wait_until(lambda: len(calls()) == 3)
        for node in ("node-a", "node-b"):
            assert any(str(tmp_path / node) in call for call in calls())

        # A job from another machine, which knows nothing of this one's notes.
        elsewhere = environment | {"SIMTUNE_STATE": str(tmp_path / "elsewhere")}
        rival = ["hidden/study.toml", "--out", "rival", *on_cluster]
        with running("run", *rival, env=elsewhere):
            wait_until(lambda: "using all 2 of pool.seats" in logged("rival"))

        os.kill(doomed, signal.SIGKILL)
        engine = next(int(call.split()[0]) for call in calls() if "node-a" in call)
        wait_until(lambda: not psutil.pid_exists(engine) and "lost its worker" in logged("out"))
        (outside() / "go").touch()
        assert driver.wait() == 0, driver.stderr.read()

    assert "node was lost" in logged("out")
    assert "hello from a node" in "".join(f.read_text() for f in Path("out/logs").glob("seat*"))
    assert not list(Path().glob("node-?/simtune-job-*"))
    assert repeatable(simtune.load("out")).equals(repeatable(run("hidden/study.toml", "unbroken")))
