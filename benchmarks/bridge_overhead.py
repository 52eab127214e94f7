"""What the bridge adds to one simulation of 30 parameters and 5 outputs.

    uv run python benchmarks/bridge_overhead.py [--matlab]

The models do next to nothing, so the whole round trip counts, less the time that `sim` reports for
itself. Without `--matlab` the MATLAB kinds run on the test double, and its conversions count too.
"""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from simtune.simulators.base import Context
from simtune.simulators.matlab.function import MatlabSettings, OctaveSettings
from simtune.simulators.matlab.simulink import SimulinkSettings

DOUBLE = Path(__file__).resolve().parents[1] / "tests/simulink_bridge/double"
TARGET_MS = 20
REPEATS = 200
VALUES = {f"p{i}": float(i) for i in range(1, 31)}

FILES = {
    "plain.m": """function out = plain(p)
        out = struct('y1', p.p1, 'y2', p.p2, 'y3', p.p3, 'y4', p.p4, 'y5', p.p5);
    end""",
    "build_sums.m": """function build_sums(file)
        new_system('sums');
        set_param('sums', 'SolverType', 'Fixed-step', 'Solver', 'FixedStepDiscrete', ...
                  'FixedStep', '0.25', 'StopTime', '1');
        for i = 1:5
            name = sprintf('y%d', i);
            add_block('simulink/Sources/Constant', ['sums/sum' name], 'SampleTime', '0.25', ...
                      'Value', sprintf('+p%d', i:5:30));
            add_block('simulink/Sinks/To Workspace', ['sums/' name], 'VariableName', name);
            add_line('sums', ['sum' name '/1'], [name '/1']);
        end
        save_system('sums', file);
    end""",
    "sim_time.m": """function result = sim_time(out)
        result.inside = out.SimulationMetadata.TimingInfo.TotalElapsedWallTime;
    end""",
}


def measure(label, settings):
    here = Path.cwd()
    simulator = settings.build(Context(VALUES, {}, None, 1, 600, 0, here / "log", here, False))
    samples = []
    with contextlib.closing(simulator):
        simulator.start()
        for _ in range(REPEATS):
            began = time.perf_counter()
            outputs = simulator.simulate(VALUES)
            simulator.worn_out()
            samples.append(1000 * (time.perf_counter() - began - outputs.get("inside", 0)))
    median, high = statistics.median(samples), statistics.quantiles(samples, n=20)[-1]
    print(f"{label:<24} median {median:4.1f} ms, 95% under {high:4.1f} ms (target {TARGET_MS} ms)")


def main():
    engine = "MATLAB" if "--matlab" in sys.argv else "the double"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if engine != "MATLAB":
            os.environ.update(PYTHONPATH=str(DOUBLE / "python"), MATLAB_DOUBLE_FAULTS=folder)
        for name, code in FILES.items():
            Path(name).write_text(code)
        measure("octave", OctaveSettings(function="plain.m"))
        measure(f"matlab, on {engine}", MatlabSettings(function="plain.m"))
        model = SimulinkSettings(
            model="sums.slx",
            builder="build_sums.m",
            variables=VALUES,
            outputs={f"y{i}": {"reduce": "rms"} for i in range(1, 6)},
            postprocess="sim_time.m",
        )
        measure(f"simulink, on {engine}", model)


if __name__ == "__main__":
    main()
