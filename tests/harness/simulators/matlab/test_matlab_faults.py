"""What goes wrong with MATLAB itself: installing, launching, licences, crashes and hangs."""

import os
import signal
import subprocess
import sys
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from simtune.core.errors import JobError
from simtune.core.failures import LicenceRefused, SimulationTimeout, SimulatorLost
from simtune.simulators.matlab.function import MatlabSettings, OctaveSettings
from simtune.simulators.matlab.simulink import SimulinkSettings
from simtune_bridge.matlab import engine, installation
from tests.harness.studies import wait_until
from tests.simulink_bridge.seats import start_error, started, write_function

X = {"x": 1.0}
NO_SEAT = "License checkout failed.\nLicense Manager Error -4\nMaximum number of users reached."
EXPIRED = "MathWorks Licensing Error 10\nYour license has expired."


def matlab_function(body="out = p.x;", **table):
    return MatlabSettings(function=write_function(body), **{"stagger": 0} | table)


def test_the_engine_package_is_imported_in_no_process_of_ours(faults):
    settings = matlab_function()
    settings.preflight()
    lines = settings.describe()
    with started(settings, X) as simulator:
        assert simulator.simulate(X) == 1
    assert "matlab" not in sys.modules
    assert "R2024b" in lines[0] and "matlabengine==24.2.*" in lines[1]
    assert "-singleCompThread" in (faults / "launches").read_text()


def test_the_host_imports_no_compiled_package():
    code = "import sys, simtune_bridge.matlab.host; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "psutil", "pydantic", "ray"} & set(modules)


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("version `GLIBCXX_3.4.32' not found", "LD_PRELOAD"),
        ("libpython3.12.so.1.0: cannot open shared object file", "libpython3-dev"),
    ],
)
def test_a_broken_import_is_shown_and_explained(faults, error, advice):
    (faults / "import").write_text(error)
    with pytest.raises(JobError) as early:
        matlab_function().preflight()
    for failure in (early.value, start_error(matlab_function())):
        assert isinstance(failure, JobError)
        for part in (error, advice, "matlabengine==24.2.*", "--set simulator.kind=mock"):
            assert part in str(failure)


def test_what_to_install_fits_what_is_there(monkeypatch):
    def advice(release, version):
        found = release and installation.Matlab(Path("/opt/my matlab"), release, version)
        monkeypatch.setattr(installation, "find_matlab", lambda: found)
        return installation.engine_advice("ModuleNotFoundError: No module named 'matlab'")

    assert advice(None, None).startswith("MATLAB was not found")
    assert "needs R2023b or later" in advice("R2023a", "9.14")
    assert 'uv pip install "matlabengine==25.2.*"' in advice("R2025b", "25.2")
    monkeypatch.setitem(installation.NEWEST_PYTHON, "25.2", 10)
    assert "needs Python 3.10" in advice("R2025b", "25.2")


def test_without_octave_it_says_what_to_install():
    with pytest.raises(JobError, match=r"(?s)apt install octave.*simulator\.kind=mock"):
        OctaveSettings(function="model.m", executable="no-such-octave").preflight()


@pytest.mark.parametrize(
    ("fault", "text", "error", "words"),
    [
        ("matlab_licence", NO_SEAT, LicenceRefused, "Maximum number of users"),
        ("matlab_licence", EXPIRED, JobError, "has expired"),
        ("launch_fails", "", SimulatorLost, "Transport stopped"),
        ("launch_hangs", "", SimulatorLost, "no answer within 1 s"),
    ],
)
def test_a_failed_launch_is_told_apart(faults, fault, text, error, words):
    (faults / fault).write_text(text)
    failure = start_error(matlab_function(start_timeout=1 if fault == "launch_hangs" else 60))
    assert type(failure) is error and words in str(failure)
    assert not [path for path in Path("scratch").iterdir() if path.is_dir()]


def test_an_old_refusal_in_the_log_is_not_taken_for_a_new_one(faults):
    Path("seat0.log").write_text(NO_SEAT)
    (faults / "launch_fails").touch()
    assert isinstance(start_error(matlab_function()), SimulatorLost)


def test_no_simulink_seat(faults):
    (faults / "simulink_licence").write_text("")
    assert isinstance(start_error(SimulinkSettings(model="car.slx")), LicenceRefused)


def test_a_toolbox_refused_in_a_simulation_is_not_the_candidates_fault(faults):
    body = "if p.x > 1, error('MATLAB:license:checkouterror', 'Lizenzfehler'); end\nout = 1;"
    with started(matlab_function(body), X) as simulator:
        with pytest.raises(LicenceRefused):
            simulator.simulate({"x": 2})
        assert simulator.simulate(X) == 1


def test_a_launch_waits_for_its_turn(faults, monkeypatch):
    waits = []
    clock = types.SimpleNamespace(time=time.time, sleep=waits.append)
    monkeypatch.setattr("simtune.simulators.matlab.engine.time", clock)
    (faults / "import").touch()
    for seat in range(2):
        start_error(matlab_function(stagger="1h"), seat=seat)
    assert waits == [pytest.approx(3600, abs=600)]


def test_a_deaf_matlab_is_cancelled_and_then_killed(faults, monkeypatch):
    monkeypatch.setattr(engine, "QUIT_SECONDS", 0.5)
    with started(matlab_function("out = 1; pause(1000);"), X, timeout=0.2) as simulator:
        (faults / "deaf").touch()
        process = psutil.Process(simulator.engine.pid)
        with pytest.raises(SimulationTimeout):
            simulator.simulate(X)
        assert (faults / "cancels").exists() and not process.is_running()


def test_a_death_that_the_engine_never_reports_is_noticed(faults):
    with started(matlab_function("out = 1; pause(1000);"), X) as simulator:
        (faults / "deaf").touch()
        threading.Timer(0.1, os.kill, [simulator.engine.pid, signal.SIGKILL]).start()
        with pytest.raises(SimulatorLost, match="MATLAB died"):
            simulator.simulate(X)


def test_a_swallowed_ctrl_c_is_no_result(faults):
    mark = Path("running").absolute()
    body = f"out = 1; fclose(fopen('{mark}', 'w')); pause(1000);"
    with started(matlab_function(body), X) as simulator, ThreadPoolExecutor() as threads:
        simulation = threads.submit(simulator.simulate, X)
        wait_until(mark.exists)
        psutil.Process(simulator.engine.pid).parent().send_signal(signal.SIGINT)
        assert "interrupted" in str(simulation.exception())
        assert isinstance(simulation.exception(), SimulatorLost)
