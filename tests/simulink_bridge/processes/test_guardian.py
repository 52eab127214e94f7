import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from simtune_bridge.processes.guardian import GuardedProcess

# Leaves a child, a child in its own session, and a daemon whose parent is gone.
TREE = """
sleep 300 & echo $! >> pids
setsid sleep 300 & echo $! >> pids
(setsid sleep 300 & echo $! >> pids)
echo $$ >> pids
mv pids tree
"""


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def tree_in(folder):
    eventually((folder / "tree").exists)
    return [int(pid) for pid in (folder / "tree").read_text().split()]


def test_passes_words_environment_and_exit_code(tmp_path):
    with (tmp_path / "out").open("w") as out:
        argv = ["sh", "-c", 'echo "$0 $A"; pwd; exit 3', "a b;$HOME"]
        env = {"A": "é", "PATH": os.defpath}
        process = GuardedProcess(argv, cwd=tmp_path, env=env, stdout=out)
    assert process.wait() == 3
    assert (tmp_path / "out").read_text() == f"a b;$HOME é\n{tmp_path}\n"


def test_missing_program_raises():
    with pytest.raises(FileNotFoundError, match="no-such-program"):
        GuardedProcess(["no-such-program"])


def test_kill_returns_once_the_tree_is_gone(tmp_path):
    process = GuardedProcess(["sh", "-c", TREE + "wait"], cwd=tmp_path)
    pids = tree_in(tmp_path)
    assert process.wait(0) is None
    assert process.wait(0.01) is None
    process.kill()
    assert not any(map(psutil.pid_exists, pids))
    assert process.wait(0) == -signal.SIGKILL


def test_what_the_program_leaves_behind_is_killed(tmp_path):
    assert GuardedProcess(["sh", "-c", TREE], cwd=tmp_path).wait() == 0
    assert not any(map(psutil.pid_exists, tree_in(tmp_path)))


def test_tree_dies_with_its_owner(tmp_path):
    code = (
        "import sys, time; from simtune_bridge.processes.guardian import GuardedProcess;"
        "p = GuardedProcess(['sh', '-c', sys.argv[1]]); time.sleep(300)"
    )
    owner = subprocess.Popen([sys.executable, "-c", code, TREE + "wait"], cwd=tmp_path)
    try:
        pids = tree_in(tmp_path)
    finally:
        owner.kill()
        owner.wait()
    eventually(lambda: not any(map(psutil.pid_exists, pids)))


def test_sigint_is_unblocked():
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        process = GuardedProcess(["sleep", "300"])
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    os.kill(process.pid, signal.SIGINT)
    assert process.wait(20) == -signal.SIGINT


def test_successor_starts_after_the_old_tree_and_folder_are_gone(tmp_path):
    lock, folder = tmp_path / "lock", tmp_path / "old"
    folder.mkdir()
    old = GuardedProcess(["sleep", "300"], lock=lock, remove=folder)
    threading.Timer(0.3, os.kill, [old.pid, signal.SIGTERM]).start()
    probe = f"! test -e old && ! kill -0 {old.pid} 2>/dev/null"
    assert GuardedProcess(["sh", "-c", probe], cwd=tmp_path, lock=lock).wait() == 0


def test_shared_service_is_spared(tmp_path):
    script = "sleep 300 & echo $! > tree; until grep -q sleep /proc/$!/comm; do :; done"
    GuardedProcess(["sh", "-c", script], cwd=tmp_path, spare=["sleep"]).wait()
    service = psutil.Process(*tree_in(tmp_path))
    assert service.status() != psutil.STATUS_ZOMBIE
    service.kill()
