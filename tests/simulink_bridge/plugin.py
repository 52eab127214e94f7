"""Fixtures and markers for tests that need an engine.

| | Gives | With `pytest --matlab` |
|---|---|---|
| `octave`, marker or fixture | GNU Octave | the same |
| `matlab` fixture | the double in `double/`, on Octave | the real MATLAB |
| `faults` fixture | the double, and the folder that makes it misbehave | skips |
"""

import os
import shutil
from pathlib import Path

import pytest

from simtune_bridge.errors import NotInstalled
from simtune_bridge.matlab import installation

DOUBLE = Path(__file__).with_name("double")


def pytest_addoption(parser):
    parser.addoption("--matlab", action="store_true", help="use real MATLAB, not the test double")


def pytest_configure(config):
    config.addinivalue_line("markers", "octave: needs GNU Octave")
    if config.getoption("--matlab"):
        try:
            installation.check_engine()
        except NotInstalled as error:
            raise pytest.UsageError(str(error)) from None


def pytest_runtest_setup(item):
    if item.get_closest_marker("octave"):
        need_octave()


def need_octave():
    if shutil.which("octave-cli") is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("needs GNU Octave: apt install octave")


def double_environment(faults):
    """The variables under which child processes find the double in place of MATLAB."""
    ahead = {"PYTHONPATH": DOUBLE / "python", "PATH": DOUBLE / "bin"}
    return {
        name: os.pathsep.join(filter(None, [str(folder), os.environ.get(name)]))
        for name, folder in ahead.items()
    } | {"MATLAB_DOUBLE_FAULTS": str(faults)}


@pytest.fixture
def octave():
    need_octave()


@pytest.fixture
def faults(request, monkeypatch, tmp_path_factory):
    if request.config.getoption("--matlab"):
        pytest.skip("needs the test double")
    need_octave()
    folder = tmp_path_factory.mktemp("faults")
    for name, value in double_environment(folder).items():
        monkeypatch.setenv(name, value)
    monkeypatch.syspath_prepend(DOUBLE / "python")  # hides a real package from find_matlab
    return folder


@pytest.fixture
def matlab(request):
    if not request.config.getoption("--matlab"):
        request.getfixturevalue("faults")


@pytest.fixture
def short_timeout(request):
    """Seconds that a trivial simulation stays within. Real Simulink's first one is slow."""
    return 120 if request.config.getoption("--matlab") else 2
