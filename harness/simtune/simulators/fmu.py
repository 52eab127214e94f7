"""An FMI 2 or 3 model, run by FMPy."""

import math
import shutil
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simtune.errors import StudyError
from simtune.simulators.base import Context, Input, SimulationFailed, Simulator
from simtune.study.section import did_you_mean
from simtune.study.simulator_settings import FmuOutput, FmuSettings, Reduction

Trace = NDArray[np.float64]


def _time_average(time: Trace, signal: Trace) -> Any:
    return np.trapezoid(signal, time) / (time[-1] - time[0])


REDUCTIONS: dict[Reduction, Callable[[Trace, Trace], Any]] = {
    "final": lambda time, signal: signal[-1],
    "min": lambda time, signal: signal.min(),
    "max": lambda time, signal: signal.max(),
    "mean": _time_average,
    "rms": lambda time, signal: np.sqrt(_time_average(time, signal**2)),
    "integral": lambda time, signal: np.trapezoid(signal, time),
}


class FmuSimulator(Simulator):
    def __init__(self, settings: FmuSettings, context: Context) -> None:
        self.settings = settings
        self.context = context
        self.folder = ""

    def start(self) -> None:
        import fmpy

        self.folder = tempfile.mkdtemp(prefix="fmu-", dir=self.context.scratch)
        try:
            fmpy.extract(self.settings.model, self.folder)
            self.description = fmpy.read_model_description(self.folder)
        except Exception as error:  # FMPy raises the base class
            raise StudyError(f"{self.settings.model} is not a valid FMU: {error}") from error
        self.variables = {variable.name: variable for variable in self.description.modelVariables}
        self.outputs = self.settings.outputs or {
            name: FmuOutput(signal=name)
            for name, variable in self.variables.items()
            if variable.causality == "output"
            and variable.type not in ("String", "Binary", "Clock")
            and not variable.shape
        }
        if fmpy.platform not in fmpy.supported_platforms(self.folder):
            raise StudyError(f"{self.settings.model.name} has no binary for {fmpy.platform}.")
        self._check_names()
        self._choose_times()

    def simulate(self, parameters: dict[str, float]) -> dict[str, float]:
        import fmpy

        # Each call makes a fresh instance, since reset() crashes some exporters' models.
        instance = fmpy.instantiate_fmu(self.folder, self.description)
        try:
            result = fmpy.simulate_fmu(
                self.folder,
                model_description=self.description,
                fmu_instance=instance,
                start_values={name: self._typed(name, value) for name, value in parameters.items()},
                output=list({output.signal for output in self.outputs.values()}),
                stop_time=self.stop_time,
                output_interval=self.step,
            )
        finally:
            instance.freeInstance()  # after an error FMPy would keep it, and its library's state
        time = result["time"]
        # FMPy returns a shortened result without an error, which would pass for a short stop.
        # It also leaves out a last part of a step, if the FMU takes only whole ones.
        if self.stop_time - time[-1] > 0.999 * self.step and not self.settings.may_stop_early:
            raise SimulationFailed(
                f"the FMU stopped at {time[-1]:g} s of {self.stop_time:g} s "
                "(set may_stop_early = true if it is meant to)"
            )
        return {
            name: float(REDUCTIONS[output.reduce](time, result[output.signal].astype(float)))
            for name, output in self.outputs.items()
        }

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _typed(self, name: str, value: Input) -> Input:
        is_real = self.variables[name].type in ("Real", "Float32", "Float64")
        return value if is_real or isinstance(value, str) else round(value)

    def _check_names(self) -> None:
        settable = [
            name
            for name, variable in self.variables.items()
            if variable.start is not None and variable.variability != "constant"
        ]
        signals = [output.signal for output in self.outputs.values()]
        faults = [
            f"{self.settings.model.name} has no {noun} {name!r}; {did_you_mean(name, known)}"
            for noun, names, known in [
                ("parameter", list(self.context.defaults), settable),
                ("signal", signals, list(self.variables)),
            ]
            for name in names
            if name not in known
        ]
        if faults:
            raise StudyError("\n".join(faults))

    def _choose_times(self) -> None:
        experiment = self.description.defaultExperiment
        stop_time = self.settings.stop_time or getattr(experiment, "stopTime", None)
        if stop_time is None or math.isinf(float(stop_time)):
            raise StudyError(f"{self.settings.model.name} states no end: set simulator.stop_time.")
        self.stop_time = float(stop_time)
        # Left to itself, FMPy coarsens the step until 1,000 remain, and misses peaks.
        own_step = getattr(experiment, "stepSize", None)
        own_step = own_step or getattr(self.description.coSimulation, "fixedInternalStepSize", None)
        self.step = self.settings.step or float(own_step or self.stop_time / 1000)
