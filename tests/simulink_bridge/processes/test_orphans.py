"""What is left when a guardian is killed too, and the calls that Windows lacks."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from simtune_bridge.processes import orphans, registry
from simtune_bridge.processes.guardian import GuardedProcess
from tests.simulink_bridge.processes.test_guardian import TREE, eventually, tree_in

OWNER = """
import pathlib, sys, time
from simtune_bridge.processes import guardian, orphans
with orphans.temporary(pathlib.Path('scratch')):
    tree = guardian.GuardedProcess(['sh', '-c', sys.argv[1]])
    print(flush=True)
    time.sleep(300)
"""


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_sweep_ends_what_a_crash_left_and_nothing_of_the_living(tmp_path):
    argv = [sys.executable, "-c", OWNER, TREE + "wait"]
    with subprocess.Popen(argv, cwd=tmp_path, stdout=subprocess.PIPE) as owner:
        try:
            pids = tree_in(tmp_path)
            owner.stdout.readline()
            orphans.sweep()
            assert (tmp_path / "scratch").exists()
            psutil.Process(pids[-1]).parent().kill()
        finally:
            owner.kill()
    assert all(map(is_alive, pids))
    orphans.sweep()
    eventually(lambda: not any(map(is_alive, pids)))
    assert not (tmp_path / "scratch").exists()
    assert [file.name for file in registry.folder_of(orphans.TOPIC).iterdir()] == ["turn"]


def test_an_owner_that_loses_its_guardian_ends_the_tree_itself(tmp_path):
    process = GuardedProcess(["sh", "-c", TREE + "wait"], cwd=tmp_path)
    pids = tree_in(tmp_path)
    psutil.Process(process.pid).parent().kill()
    assert process.wait() < 0
    eventually(lambda: not any(map(is_alive, pids)))


@pytest.mark.parametrize(("differs", "by"), [("start", 0), ("start", -0.01), ("boot", -3600)])
def test_a_pid_that_has_been_used_again_is_left_alone(differs, by):
    with subprocess.Popen(["sleep", "300"]) as process:
        noted = orphans.identity(process.pid)
        noted[differs] += by
        note = {"program": noted, "folder": None, "spare": []}
        (registry.folder_of(orphans.TOPIC) / "dead.json").write_text(json.dumps(note))
        orphans.sweep()
        process.terminate()
    assert process.returncode == (-15 if by else -9)


def test_a_shared_folder_goes_with_its_last_user(tmp_path):
    with orphans.temporary(tmp_path / "shared") as folder:
        with orphans.temporary(folder):
            pass
        assert folder.exists()
    assert not folder.exists()


def test_calls_that_windows_lacks_are_all_in_one_package():
    posix_only = {
        *("fcntl", "resource", "termios", "pwd", "pty", "fork", "setsid", "killpg", "mkfifo"),
        *("getuid", "setitimer", "SIGALRM", "SIGKILL", "SIGHUP", "sched_getaffinity", "statvfs"),
        *("posix_spawnp", "pass_fds", "preexec_fn", "start_new_session", "O_NONBLOCK"),
    }
    users = {
        file.parent.name
        for file in Path(__file__).parents[3].glob("[!.]*/simtune*/**/*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if {getattr(node, field, None) for field in ("attr", "name", "arg", "module")} & posix_only
    }
    assert users == {"system"}
