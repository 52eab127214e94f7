"""Real runs on a real, private Ray: kills, signals, many actors and the network."""

import contextlib
import ipaddress
import os
import random
import re
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

import simtune
from tests.harness.drivers import running
from tests.harness.studies import (
    BOWL,
    SIMTUNE,
    STUDY,
    calls,
    outside,
    repeatable,
    run,
    wait_until,
    write_study,
)

ON_RAY = STUDY.replace('backend = "inline"', "workers = 2")
WAIT_FOR_GO = "while p['a'] and not (OUTSIDE / 'go').exists(): time.sleep(0.02)\n"
NOTE_PID = "(OUTSIDE / f'pid-{os.getpid()}').touch()\n"


def unbroken(text):
    study = write_study(folder=Path("unbroken"), study=text)
    return repeatable(run(study, "unbroken/out", pool__backend="inline"))


def wait_for_calls(more):
    goal = len(calls()) + more
    wait_until(lambda: len(calls()) >= goal)


def ray_processes():
    """The private Ray around the actors that have noted their pids."""
    pids = [int(file.name[4:]) for file in outside().glob("pid-*")]
    actor = psutil.Process(next(pid for pid in pids if psutil.pid_exists(pid)))
    host = next(p for p in actor.parents() if "simtune.pool.ray.host" in p.cmdline())
    return [host, *host.children(recursive=True)]


def test_sigkill_at_random_moments_changes_nothing_and_repeats_only_what_was_in_flight():
    slow = f"{NOTE_PID}time.sleep(0.02 + 0.01 * abs(p['a']))\n{BOWL}"
    # Every module is on, and a generation of 7 spans two iterations.
    text = ON_RAY.replace("iterations = 5", "iterations = 30").replace('"default"', '"11111111022"')
    study = write_study(slow, study=text)
    dice, in_flight = random.Random(0), 0
    for workers in (2, 3, 1):
        with running("run", study, "--out", "out", "--set", f"pool.workers={workers}"):
            wait_for_calls(dice.randint(1, 25))
            family = ray_processes()
        assert not psutil.wait_procs(family, timeout=10)[1]
        assert simtune.status("out").state == "dead"
        in_flight += workers
    resumed = repeatable(simtune.resume("out", progress=False))
    assert resumed.equals(unbroken(text))
    assert len(calls()) <= len(resumed) + in_flight


def test_a_run_outlives_its_actors_its_raylet_and_its_control_server():
    study = write_study(f"{NOTE_PID}time.sleep(0.05)\n{BOWL}", study=ON_RAY)
    with running("run", study, "--out", "out") as driver:
        for victim in ("ray::Actor", "raylet", "gcs_server"):
            wait_for_calls(5)
            next(p for p in ray_processes() if p.name().startswith(victim)).kill()
        assert driver.wait() == 0, driver.stderr.read()
    assert repeatable(simtune.load("out")).equals(unbroken(ON_RAY))


@pytest.mark.parametrize("presses", [1, 2])
def test_the_first_ctrl_c_waits_for_what_is_in_flight_and_the_second_does_not(presses):
    study = write_study(WAIT_FOR_GO + BOWL, study=ON_RAY)
    with running("run", study, "--out", "out", start_new_session=True) as driver:
        wait_until(lambda: len(calls()) == 3 and simtune.status("out").busy_seats == 2)
        assert "simulating id 2" in simtune.status("out").summary()
        os.killpg(driver.pid, signal.SIGINT)
        assert any("2 in flight (id " in line for line in driver.stderr)
        if presses == 1:
            (outside() / "go").touch()
        while presses == 2 and driver.poll() is None and simtune.status("out").state == "running":
            os.killpg(driver.pid, signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                driver.wait(3)
        assert driver.wait() == 130
        assert "Traceback" not in driver.stderr.read()
    status = simtune.status("out")
    assert (status.state, status.evaluations) == ("interrupted", 3 if presses == 1 else 1)


def test_thirty_actors_work_side_by_side_with_the_users_own_home():
    body = f"""
    {NOTE_PID}
    assert os.environ['HOME'] == {os.environ["HOME"]!r} and os.nice(0) == {os.nice(0)}
    while p['a'] and len(list(OUTSIDE.glob('pid-*'))) < 30: time.sleep(0.5)
    {BOWL}
    """
    study = write_study(body, study=ON_RAY)
    result = run(
        study, pool__seats=30, pool__workers=99, pool__timeout=300, optimizer__iterations=1
    )
    assert list(result.evaluations.status) == ["ok"] * 31
    assert len(list(outside().glob("pid-*"))) == 30


def test_a_default_run_binds_and_connects_to_loopback_only():
    if shutil.which("strace") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs strace: apt install strace")
    token = "assert os.environ['RAY_AUTH_MODE'] == 'token'\n"
    study = write_study(token + BOWL, study=STUDY.replace('backend = "inline"', ""))
    trace = "strace -f -qq --seccomp-bpf -o trace -e trace=bind,connect,sendto,sendmsg,sendmmsg"
    # Nothing listens there. A Ray that obeyed this variable would not start.
    environment = os.environ | {"RAY_ADDRESS": "127.0.0.1:9"}
    subprocess.run([*trace.split(), *SIMTUNE, "run", study], env=environment, check=True)
    uses = re.findall(
        r'(\w+)\(\d+,.*sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"',
        Path("trace").read_text(),
    )
    assert {"bind", "connect"} <= {call for call, _, _ in uses}
    for call, port, address in uses:
        is_loopback = ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback
        assert is_loopback and port != "53", (call, address, port)
