"""The order in which the parts of the model run."""

from simtune_models.braking.antilock import command_valves, filter_accelerations, update_phases
from simtune_models.braking.calibration import Calibration
from simtune_models.braking.car import Car
from simtune_models.braking.chassis import (
    locate_hubs,
    move_body,
    move_wheels,
    preset_dampers,
    update_loads,
)
from simtune_models.braking.driver import press_pedal, steer
from simtune_models.braking.hydraulics import delay_duties, update_pressures
from simtune_models.braking.measure import all_ended, measure
from simtune_models.braking.records import Floats
from simtune_models.braking.reference_speed import estimate_slips, update_reference_speed
from simtune_models.braking.road import read_road
from simtune_models.braking.sensors import count_edges, read_sensors
from simtune_models.braking.state import State
from simtune_models.braking.tyre import (
    update_lateral_force,
    update_longitudinal_force,
    update_slips,
    update_stiffness,
)
from simtune_models.braking.vdc import command_dampers
from simtune_models.jit import kernel


@kernel
def advance(
    s: State, car: Car, calibration: Calibration, tracks: Floats, noise: Floats, ticks: int
) -> bool:
    """Run for `ticks` ticks, or until every stop has ended. Return whether any car still moves.

    `tracks` is shaped (stops, 2, points) and `noise` (ticks, stops, 5).
    """
    steps_per_tick = round(car.manoeuvre.tick / car.manoeuvre.step)
    for _ in range(ticks):
        # ABS
        filter_accelerations(s, car, calibration)
        update_reference_speed(s, car, calibration)
        estimate_slips(s, calibration)
        update_phases(s, car, calibration)
        command_valves(s, car, calibration)

        # VDC
        command_dampers(s, car, calibration)

        # Plant
        if s.steps == 0.0:
            preset_dampers(s)
        steer(s, car)
        for _ in range(steps_per_tick):
            read_road(s, car, tracks)
            locate_hubs(s, car)
            update_loads(s, car)
            update_stiffness(s, car)
            update_slips(s, car)
            update_longitudinal_force(s, car)
            update_lateral_force(s, car)
            update_pressures(s, car)
            move_wheels(s, car)
            count_edges(s, car)
            move_body(s, car)
            s.steps += 1.0
            s.time = s.steps * car.manoeuvre.step
            press_pedal(s, car)
            measure(s, car)
        delay_duties(s)
        read_sensors(s, car, noise[int(s.steps) // steps_per_tick])

        if all_ended(s):
            return False
    return True
