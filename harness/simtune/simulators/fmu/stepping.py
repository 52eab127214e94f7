"""One simulation of an FMU, from a fresh instance to its outputs."""

import copy
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import fmpy
import numpy as np
from fmpy.fmi1 import FMICallException
from fmpy.fmi2 import fmi2Discard, fmi2LastSuccessfulTime, fmi2Terminated
from fmpy.simulation import Recorder, apply_start_values
from numpy.typing import NDArray

from simtune.core.failures import SimulationFailed
from simtune.simulators.base import Input

MAX_EVENTS_AT_ONCE = 10_000
SINGLE_PRECISION = 1e-6  # some FMUs keep a Real in 32 bits

Trace = NDArray[np.float64]


def _time_average(time: Trace, signal: Trace) -> Any:
    return np.trapezoid(signal, time) / (time[-1] - time[0])


REDUCTIONS: dict[str, Callable[[Trace, Trace], Any]] = {
    "final": lambda time, signal: signal[-1],
    "min": lambda time, signal: signal.min(),
    "max": lambda time, signal: signal.max(),
    "mean": _time_average,
    "rms": lambda time, signal: np.sqrt(_time_average(time, signal**2)),
    "integral": lambda time, signal: np.trapezoid(signal, time),
}


@dataclass(frozen=True)
class Element:
    """A scalar variable, or one element of an array."""

    name: str  # as the study writes it
    variable: Any  # FMPy's description
    index: int  # from 0, row by row


StartValues = list[tuple[Element, Input]]


@dataclass(frozen=True)
class ReducedSignal:
    """A signal, and the key in `REDUCTIONS` that turns its trace into one number."""

    signal: Element
    reduce: str


@dataclass(frozen=True)
class Times:
    """The start, the stop and the communication step of a simulation, in seconds."""

    start: float
    stop: float
    step: float
    can_shorten: bool  # whether the FMU takes a last step that is shorter than the others

    @property
    def slack(self) -> float:
        """How far apart two times may be through rounding alone."""
        span = min(self.step, self.stop - self.start)
        return 1e-6 * span + 4 * math.ulp(max(abs(self.start), abs(self.stop)))

    @property
    def steps(self) -> int:
        """The number of steps in a whole simulation."""
        duration = self.stop - self.start
        if self.can_shorten:
            return math.ceil((duration - self.slack) / self.step)
        return math.floor((duration + self.slack) / self.step)

    def after(self, steps: int) -> float:
        """Return the time after so many steps, which is never past the stop."""
        return min(self.start + steps * self.step, self.stop)


@dataclass(frozen=True)
class Experiment:
    """What all the simulations of a study have in common."""

    folder: str  # of the extracted FMU
    description: Any
    times: Times
    outputs: dict[str, ReducedSignal]
    may_stop_early: bool


def simulate(experiment: Experiment, start_values: StartValues) -> dict[str, float]:
    """Return the outputs. Any exception is this simulation's failure."""
    description = experiment.description
    fmu = fmpy.instantiate_fmu(experiment.folder, description, require_functions=False)
    try:
        run = _Run(experiment, fmu, start_values)
        is_stepped = description.coSimulation is not None and description.fmiVersion != "1.0"
        result = run.co_simulate() if is_stepped else run.simulate_with_fmpy()
    finally:
        fmu.freeInstance()
    time = np.asarray(result["time"])
    outputs = {}
    for name, output in experiment.outputs.items():
        traces = np.asarray(result[_key(output.signal.variable)], float).reshape(len(time), -1)
        outputs[name] = float(REDUCTIONS[output.reduce](time, traces[:, output.signal.index]))
    return outputs


def _key(variable: Any) -> str:
    """Name a variable for FMPy, which takes any that is called "time" for the simulation's time."""
    if variable.causality == "independent":
        return "time"
    return f"{variable.type} {variable.valueReference}"


def _whole_values(start_values: StartValues) -> dict[str, Any]:
    """Put the elements into their arrays, whose other elements keep the FMU's start values."""
    values: dict[str, Any] = {}
    for element, value in start_values:
        variable = element.variable
        if not variable.shape:
            values[_key(variable)] = value
            continue
        if _key(variable) not in values:
            words = (variable.start or "0").split()
            is_switch = variable.type == "Boolean"
            stated = [word in ("true", "1") for word in words] if is_switch else words
            # One start value stands for all the elements.
            values[_key(variable)] = stated * (math.prod(variable.shape) // len(words))
        values[_key(variable)][element.index] = value
    return values


class _Run:
    """One instance of the FMU, with its start values and the signals to record."""

    def __init__(self, experiment: Experiment, fmu: Any, start_values: StartValues) -> None:
        self.experiment, self.times, self.fmu = experiment, experiment.times, fmu
        self.start_values = start_values
        self.is_fmi3 = experiment.description.fmiVersion.startswith("3")
        signals = [output.signal.variable for output in experiment.outputs.values()]
        self.signals = [_key(variable) for variable in signals]
        # Of the aliases of a variable, the one that may be set comes last and is kept.
        used = [*signals, *(element.variable for element, _ in start_values)]
        renamed = {_key(variable): copy.copy(variable) for variable in used}
        for key, variable in renamed.items():
            variable.name = key
        self.description = copy.copy(experiment.description)
        self.description.modelVariables = list(renamed.values())
        self.unset = _whole_values(start_values)
        if any(element.variable.causality == "structuralParameter" for element, _ in start_values):
            fmu.enterConfigurationMode()
            self.unset = self._set("structuralParameter")
            fmu.exitConfigurationMode()

    def co_simulate(self) -> Any:
        """Step to the end. FMPy's loop repeats a discarded step for ever, and hides early ends."""
        self._initialise()
        self._check_parameters()
        recorder = Recorder(self.fmu, self.description, self.signals)
        time = self.times.start
        recorder.sample(time)
        for count in range(1, self.times.steps + 1):
            time, has_ended = self._step(time, self.times.after(count))
            recorder.sample(time)
            if has_ended:
                break
        self.fmu.terminate()
        self._check_end(time)
        return recorder.result()

    def simulate_with_fmpy(self) -> Any:
        """Simulate an FMU that needs a solver, or one of FMI 1."""
        calls = itertools.count()

        def step_finished(time: float, recorder: Any) -> bool:
            if next(calls) == 0:
                self._check_parameters()
            rows, slack = recorder.rows, self.times.slack
            if len(rows) > MAX_EVENTS_AT_ONCE and time - rows[-MAX_EVENTS_AT_ONCE][0] <= slack:
                raise SimulationFailed(f"the FMU's events keep it at {time:.12g} s")
            return True

        result = fmpy.simulate_fmu(
            self.experiment.folder,
            model_description=self.description,
            fmu_instance=self.fmu,
            start_values=self.unset,
            output=self.signals,
            start_time=self.times.start,
            stop_time=self.times.stop,
            output_interval=self.times.step,
            step_finished=step_finished,
        )
        self._check_end(result["time"][-1])
        return result

    def _set(self, causality: str | None = None) -> dict[str, Any]:
        """Set the variables of one causality, or all. Return the values that remain."""
        remaining: dict[str, Any] = apply_start_values(
            self.fmu, self.description, self.unset, lambda v: causality in (None, v.causality)
        )
        return remaining

    def _initialise(self) -> None:
        tolerance = getattr(self.description.defaultExperiment, "tolerance", None)
        setup = {
            "tolerance": float(tolerance) if tolerance else None,
            "startTime": self.times.start,
            "stopTime": self.times.stop,
        }
        if not self.is_fmi3:
            self.fmu.setupExperiment(**setup)
        self._set()
        self.fmu.enterInitializationMode(**(setup if self.is_fmi3 else {}))
        self._set("input")  # some FMUs take their inputs only from here on
        self.fmu.exitInitializationMode()

    def _step(self, time: float, goal: float) -> tuple[float, bool]:
        """Return the time that was reached, and whether the FMU has ended the simulation."""
        try:
            returned = self.fmu.doStep(time, goal - time)
        except FMICallException as error:
            if error.status != fmi2Discard:  # which has the same number in FMI 3
                raise SimulationFailed(f"at {time:.12g} s, {error}") from None
            if self.is_fmi3 or not self._has_terminated():
                raise self._unfinished(time) from None
            return self.fmu.getRealStatus(fmi2LastSuccessfulTime), True
        if not self.is_fmi3:
            return goal, False
        _, has_ended, is_early, reached = returned
        if has_ended:
            return min(max(reached, time), goal), True
        if is_early and reached < goal - self.times.slack:
            raise self._unfinished(time)
        return goal, False

    def _has_terminated(self) -> bool:
        try:
            return bool(self.fmu.getBooleanStatus(fmi2Terminated))
        except FMICallException:  # an FMU need not answer
            return False

    def _unfinished(self, time: float) -> SimulationFailed:
        return SimulationFailed(
            f"the FMU discarded its step from {time:.12g} s; a smaller simulator.step may help"
        )

    def _check_parameters(self) -> None:
        """Fail if the FMU has clipped or ignored a parameter: the result would be another's."""
        given = [
            (element, value)
            for element, value in self.start_values
            if element.variable.causality == "parameter" and not isinstance(value, str)
        ]
        keys = [_key(element.variable) for element, _ in given]
        recorder = Recorder(self.fmu, self.description, keys)
        recorder.sample(self.times.start)
        held = recorder.result()
        for element, value in given:
            found = float(np.ravel(held[_key(element.variable)])[element.index])
            if not math.isclose(found, value, rel_tol=SINGLE_PRECISION):
                raise SimulationFailed(
                    f"the FMU was given {element.name} = {value:.9g}, but uses {found:.9g}"
                )

    def _check_end(self, time: float) -> None:
        """Fail a run that was cut short, since it would pass for a short stop."""
        end = self.times.after(self.times.steps)
        if time < end - self.times.slack and not self.experiment.may_stop_early:
            raise SimulationFailed(
                f"the FMU stopped at {time:.9g} s of {self.times.stop:.9g} s "
                "(set may_stop_early = true if it is meant to)"
            )
