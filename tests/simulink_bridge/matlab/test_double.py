"""What the bridge assumes of the engine and Simulink. With `--matlab`, of the real ones."""

import subprocess
import sys

import pytest

from simtune.simulators.matlab.function import MatlabSettings
from simtune_bridge.processes.guardian import GuardedProcess
from tests.simulink_bridge.diagrams import Diagram, write_s_function
from tests.simulink_bridge.seats import started, write_function

ENGINE = """
import matlab, matlab.engine, pytest

engine = matlab.engine.start_matlab()
assert [getattr(engine, "class")(v) for v in (1, 1.0, [1.0], {"a": 1.0}, "a", True)] == [
    "int64", "double", "cell", "struct", "char", "logical"
]
assert isinstance(engine.zeros(1.0, 2.0), matlab.double) and engine.zeros(1.0, 1.0) == 0.0
with pytest.raises((TypeError, ValueError)):
    engine.struct("a", [1.0, 2.0])  # a struct array
with pytest.raises((TypeError, ValueError)):
    engine.cell(2.0, 2.0)
with pytest.raises(TypeError):
    engine.isempty(None)
with pytest.raises(matlab.engine.MatlabExecutionError, match="boom"):
    engine.error("boom", nargout=0)
future = engine.pause(60.0, nargout=0, background=True)
with pytest.raises(matlab.engine.TimeoutError):
    future.result(0.05)
assert future.cancel()
"""


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_engine_is_strict(matlab, tmp_path):
    with (tmp_path / "log").open("w") as log:
        script = GuardedProcess(
            [sys.executable, "-c", ENGINE], stdout=log, stderr=subprocess.STDOUT
        )
    assert script.wait() == 0, (tmp_path / "log").read_text()


def test_simulink_ignores_some_overrides_and_returns_partial_runs(matlab):
    diagram = Diagram().show(y="x").code("assignin(get_param('car', 'ModelWorkspace'), 'x', 1);")
    slow = write_s_function("slow_code", "y = p; pause(0.01);")
    diagram.log("z", diagram.add("SFunction", "Slow", FunctionName=slow, Parameters="0"))
    diagram.builder()
    function = write_function("""
        build_car(fullfile(pwd(), 'car.slx'));
        in = Simulink.SimulationInput('car');
        final = @(result) max(result.y.Data);
        out.shadowed = final(sim(setVariable(in, 'x', 2)));
        out.misspelt = final(sim(setVariable(in, 'xx', 2, 'Workspace', 'car')));
        out.owned = final(sim(setVariable(in, 'x', 2, 'Workspace', 'car')));
        cut = sim(setModelParameter(setModelParameter(in, 'StopTime', '1e6'), 'TimeOut', 0.2));
        out.partial = strcmpi(cut.SimulationMetadata.ExecutionInfo.StopEvent, 'TimeOut');
    """)
    with started(MatlabSettings(function=function), {}) as simulator:
        assert simulator.simulate({}) == {"shadowed": 1, "misspelt": 1, "owned": 2, "partial": 1}
