"""An inlet and an outlet valve for each brake, with flow that follows the root of the pressure."""

import math

from simtune_models.braking.car import Car, Hydraulics
from simtune_models.braking.records import WHEELS
from simtune_models.braking.signals import clip, lag
from simtune_models.braking.state import State
from simtune_models.jit import inline


@inline
def full_flow(valves: Hydraulics, filling: bool, pressure: float, master: float) -> float:
    """Return how fast the pressure changes, in bar/s, with the inlet or the outlet wide open."""
    inlet = valves.inlet_flow**2 * (master - pressure)
    outlet = valves.outlet_flow**2 * (pressure - valves.return_pressure)
    return math.sqrt(max(inlet if filling else outlet, 0.0))


@inline
def update_pressures(s: State, car: Car) -> None:
    """Advance each brake's valves and pressure by a step."""
    step, master = car.manoeuvre.step, s.master_pressure
    for i in range(WHEELS):
        s.valve[i] = lag(s.valve[i], s.delayed_duty[i], step, car.hydraulics.valve_lag)
        rate = s.valve[i] * full_flow(car.hydraulics, s.valve[i] > 0.0, s.pressure[i], master)
        s.pressure[i] = clip(s.pressure[i] + step * rate, 0.0, master)


@inline
def delay_duties(s: State) -> None:
    """Pass the duties on to the valves at the end of their tick, which models the dead time."""
    for i in range(WHEELS):
        s.delayed_duty[i] = s.duty[i]
