"""The model's parameters, scenarios and constants, from the file that the MATLAB twin reads too."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA_FILE = Path(__file__).with_name("braking.json")


@dataclass(frozen=True)
class BrakingParameter:
    """One tunable setting of the ABS or the VDC."""

    name: str
    unit: str
    lower: float
    upper: float
    default: float
    meaning: str


@dataclass(frozen=True)
class BrakingScenario:
    """The road and the load that the car brakes with."""

    name: str
    grip_left: float  # scales the tyres' friction
    grip_right: float
    roughness: float  # ISO 8608 spectral density at 0.1 cycles/m, in m³: class A is 16e-6
    payload: float  # kg


CONSTANTS: Mapping[str, Any] = json.loads(DATA_FILE.read_text("utf-8"), parse_int=float)
PARAMETERS = tuple(BrakingParameter(**row) for row in CONSTANTS["parameters"])
SCENARIOS: Mapping[str, BrakingScenario] = {
    row["name"]: BrakingScenario(**row) for row in CONSTANTS["scenarios"]
}

# Each is a mean over the stops, unless it says otherwise.
OUTPUTS = (
    "distance",  # m, from 100 km/h to rest
    "distance_sd",  # m, standard deviation over the stops
    "stop_time",  # s, from the first touch of the pedal to rest
    "lock_time",  # s, with any wheel locked
    "peak_slip",  # of any wheel, the largest in any stop: how near it came to locking
    "cycles_front",  # ABS cycles per wheel and second
    "cycles_rear",
    "peak_yaw",  # degrees, the largest in any stop
    "peak_drift",  # m sideways, the largest in any stop
    "reference_error",  # m/s, a stop's largest error in the ABS's estimate of the speed
)
