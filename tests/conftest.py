import os

import pytest

pytest_plugins = ["tests.simulink_bridge.plugin"]


def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for other processes."""
    return os.cpu_count() + 1


@pytest.fixture(autouse=True)
def _own_state(tmp_path_factory, monkeypatch):
    """A test shares seats and orphans with no other test, and with none of the user's jobs."""
    monkeypatch.setenv("SIMTUNE_STATE", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("bookmarks")))


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    """Default results folders are relative, and must never land in the checkout."""
    monkeypatch.chdir(tmp_path)
