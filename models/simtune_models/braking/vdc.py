"""Variable damper control: press a slipping wheel onto the road.

A damper raises its wheel's load by being hard in compression and soft in rebound, and lowers it the
other way round.
"""

from simtune_models.braking.calibration import Calibration
from simtune_models.braking.car import Car
from simtune_models.braking.records import WHEELS
from simtune_models.braking.signals import clip
from simtune_models.braking.state import State
from simtune_models.jit import inline
from simtune_models.vector_math import tanh


@inline
def command_dampers(s: State, car: Car, calibration: Calibration) -> None:
    """Set each damper's command from its wheel's slip and the direction in which it moves."""
    gain = calibration.vdc_gain if s.master_pressure > 0.0 else 0.0
    for i in range(WHEELS):
        request = car.vdc.request_gain * (
            s.sensed_slip[i] / s.slip_threshold[i] - car.vdc.neutral_slip
        )
        direction = tanh(s.compression_rate[i] / car.vdc.switch_speed)
        s.damper_command[i] = clip(calibration.vdc_base + gain * request * direction, 0.0, 1.0)
