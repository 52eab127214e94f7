"""Unpacks an FMU, and reads what it says about itself."""

import math
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import fmpy

from simtune.core.errors import StudyError
from simtune.simulators.fmu.settings import FmuSettings
from simtune.simulators.fmu.stepping import Times

DEFAULT_STEPS = 1000


def unpack(model: Path, folder: str) -> Any:
    """Extract the FMU into `folder`, and return FMPy's description of it.

    It is not validated: exporters break rules, such as defining each unit, that touch no result.
    """
    try:
        fmpy.extract(model, folder)
        document = ElementTree.parse(Path(folder, "modelDescription.xml"))
        _mend(document.getroot())
        mended = str(Path(folder, "mendedDescription.xml"))
        document.write(mended)
        description = fmpy.read_model_description(mended, validate=False)
    except Exception as error:  # FMPy raises the base class
        raise StudyError(f"{model} is not a valid FMU: {error}") from error
    if description.coSimulation is None and description.modelExchange is None:
        raise StudyError(f"{model.name} offers neither co-simulation nor model exchange.")
    if fmpy.platform not in fmpy.supported_platforms(folder):
        raise StudyError(f"{model.name} has no binary for {fmpy.platform}.")
    return description


def _mend(root: ElementTree.Element) -> None:
    """Remove the harmless faults at which FMPy stops even when it does not validate."""
    types = {each.get("name") for each in root.iterfind("TypeDefinitions/*")}
    for element in root.iterfind("ModelVariables//*[@declaredType]"):
        if element.get("declaredType") not in types:
            del element.attrib["declaredType"]
    for unknown in root.iterfind("ModelStructure//*"):
        unknown.attrib.pop("dependencies", None)
    if root.get("fmiVersion") == "1.0":
        return
    # FMPy derives `initial` from causality and variability, and fails at an illegal pair.
    for variable in root.iterfind("ModelVariables/*"):
        causality = variable.get("causality", "local")
        is_given = causality in ("parameter", "structuralParameter", "input")
        is_exact = is_given or variable.get("variability") == "constant"
        variable.attrib.setdefault("initial", "exact" if is_exact else "calculated")


def choose_times(settings: FmuSettings, description: Any) -> Times:
    """Take the start, the stop and the step from the study, or else from the FMU."""
    name, experiment = settings.model.name, description.defaultExperiment
    start, stop = settings.start_time, settings.stop_time
    if start is None:
        start = _stated(experiment, "startTime") or 0.0
    if stop is None:
        stop = _stated(experiment, "stopTime")
    if stop is None:
        raise StudyError(f"{name} states no end: set simulator.stop_time.")
    if stop <= start:
        raise StudyError(
            f"{name} would stop at {stop:.12g} s, which is not after its start at {start:.12g} s. "
            "Set simulator.stop_time, which is a time and no duration, or simulator.start_time."
        )
    # Left to itself, FMPy coarsens the step until 1,000 remain, and misses peaks.
    step = (
        settings.step
        or _stated(experiment, "stepSize")
        or _stated(description.coSimulation, "fixedInternalStepSize")
        or (stop - start) / DEFAULT_STEPS
    )
    interface = description.coSimulation
    can_shorten = interface is None or interface.canHandleVariableCommunicationStepSize
    times = Times(start, stop, step, can_shorten)
    if times.steps < 1:
        raise StudyError(
            f"{name} cannot take a step of {step:g} s in a run of {stop - start:g} s: "
            "set simulator.step."
        )
    return times


def _stated(element: Any, attribute: str) -> float | None:
    """Return a number from the description, or None if it is absent or not finite."""
    try:
        number = float(getattr(element, attribute))
    except (AttributeError, TypeError, ValueError):
        return None
    return number if math.isfinite(number) else None
