"""Nothing that another local user can write is imported or executed."""

import json
import stat
import sys
import tempfile
from pathlib import Path

import pytest

from simtune.pool.ray import actor as ray_actor
from simtune_bridge.processes import registry, system
from tests.harness.studies import BOWL, STUDY, run, write_study

# Notes the modes along each folder that a worker, Ray or the host imports from or works in.
LOOK = """
import json, psutil, sys
family = psutil.Process().parents()
host = next(each for each in family if 'simtune.pool.ray.host' in each.cmdline())
folders = [*sys.path, host.cwd(), host.environ()['HOME'], family[0].cwd(), host.parent().cwd()]
folders += pathlib.Path(host.cwd()).rglob('session_latest')
ours = [pathlib.Path(each) for each in folders if 'simtune-ray-' in str(each)]
modes = {{str(f): [each.stat().st_mode for each in (f, *f.parents)] for f in ours}}
pathlib.Path({file!r}).write_text(json.dumps(modes))
"""


def test_no_other_user_can_enter_the_folders_of_a_private_ray(tmp_path):
    body = LOOK.format(file=str(tmp_path / "modes.json")) + BOWL
    study = write_study(body, Path("model"), STUDY.replace('backend = "inline"', "workers = 1"))
    run(study, optimizer__iterations=1)
    modes = json.loads(Path("modes.json").read_text())
    assert any("session_latest" in folder for folder in modes)
    for folder, along in modes.items():
        assert 0o700 in map(stat.S_IMODE, along), folder


@pytest.fixture
def shared():
    """Give a folder of ours directly in the machine's temporary folder."""
    with tempfile.TemporaryDirectory(dir=system.machine_temp()) as folder:
        yield Path(folder)


def test_a_node_takes_only_the_drivers_folders_that_others_cannot_write(shared, monkeypatch):
    for name, mode in {"own": 0o755, "open": 0o777, "open/below": 0o755, "sticky": 0o1777}.items():
        (shared / name).mkdir()
        (shared / name).chmod(mode)
    (shared / "link").symlink_to(shared / "open")
    names = ["own", "open", "open/below", "sticky", "link", "absent"]
    entries = [str(shared / name) for name in names]
    launch = ray_actor.Launch(b"", shared / "log", shared, entries, {}, system.user_id())
    monkeypatch.setattr(sys, "path", ["/", "/the/nodes/own"])
    assert ray_actor._import_path_on_node(launch) == ["/the/nodes/own", str(shared / "own")]


def test_a_state_folder_that_was_open_to_others_is_closed(shared, monkeypatch):
    shared.chmod(0o777)
    monkeypatch.setenv("SIMTUNE_STATE", str(shared))
    folder = registry.folder_of("owned")
    assert [stat.S_IMODE(each.stat().st_mode) for each in (shared, folder)] == [0o755, 0o700]
