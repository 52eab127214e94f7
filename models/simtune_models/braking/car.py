"""What stays fixed during a stop. Each class but `Corners` is a section of braking.json.

Units are SI, with pressures in bar. Axes: x forward, y left, z up. The vehicle is the BMW 320i of
commonroad-vehicle-models 3.0.2, and the Magic Formula coefficients are those of that package and of
Project Chrono's sedan tyre. The hydraulics, sensors and controllers are our own.
"""

from typing import get_type_hints

from simtune_models.braking.data import CONSTANTS, BrakingScenario
from simtune_models.braking.records import PerWheel, by_axle, by_side, record


class Manoeuvre:
    step: float  # of the plant; divides `tick`
    tick: float  # of the controllers, and the valves' dead time
    start_speed: float
    measured_speed: float  # the distance counts from this speed down
    brake_time: float  # when the driver touches the pedal
    pedal_time: float  # how long the master pressure takes to reach `pedal_pressure`
    pedal_pressure: float
    time_limit: float
    distance_limit: float
    lock_share: float  # a wheel counts as locked below this share of the car's speed,
    lock_speed: float  # while the car is faster than this


class Body:
    gravity: float
    sprung_mass: float
    unsprung_mass: float  # per corner
    height: float  # of the whole car's centre of gravity
    roll_inertia: float
    pitch_inertia: float
    yaw_inertia: float
    drag: float  # N per (m/s)²
    payload_position: float  # behind the front axle


class Corners:
    """The data file's `axles` and the scenario, resolved for each wheel."""

    x: PerWheel  # from the sprung mass's centre of gravity
    y: PerWheel
    static_load: PerWheel
    spring: PerWheel
    damping: PerWheel  # of the passive damper
    anti_roll: PerWheel  # N per m of difference between the two sides
    anti_dive: PerWheel  # share of the longitudinal force that the links turn upwards
    brake_gain: PerWheel  # N m per bar
    grip: PerWheel


class Tyre:
    radius: float
    inertia: float  # of the whole wheel
    vertical_stiffness: float
    vertical_damping: float
    rolling_resistance: float
    carcass_x: float  # stiffness, N/m
    carcass_y: float
    least_relaxation: float  # m
    sliding_slip: float  # halves the relaxation length
    creep_speed: float  # below this speed the tread is damped, or it would ring at rest
    creep_damping: float
    least_load: float  # floor for the load that the coefficients are taken at
    nominal_load: float
    # Magic Formula 5.2, under its usual names.
    pcx1: float
    pdx1: float
    pdx2: float
    pex1: float
    pex2: float
    pex3: float
    pkx1: float
    pkx2: float
    pkx3: float
    pcy1: float
    pdy1: float
    pdy2: float
    pey1: float
    pky1: float
    pky2: float
    rbx1: float
    rbx2: float
    rcx1: float
    rex1: float
    rby1: float
    rby2: float
    rcy1: float
    rey1: float


class Hydraulics:
    valve_lag: float
    inlet_flow: float  # bar/s per √bar across the open valve
    outlet_flow: float
    return_pressure: float


class Sensors:
    edges: float  # per turn of the wheel
    timer_resolution: float
    speed_resolution: float
    speed_noise: float  # relative
    acceleration_noise: float


class ReferenceSpeed:
    """Shares of its gap to the fastest wheel that the reference speed closes in one tick."""

    rise_gain: float  # when that wheel is faster
    rise_limit: float  # m/s per tick; else a wheel that overshoots near rest empties all brakes
    free_gain: float  # when it rolls freely
    braked_gain: float  # when it does not
    free_pressure: float  # it rolls freely below this share of its locking pressure,
    free_acceleration: float  # with its acceleration this close to the car's


class Abs:
    recover_limit: float  # longest wait for a wheel to recover
    recover_acceleration: float  # a wheel that spins up more slowly is not recovering
    yaw_margin: float  # bar that a front wheel may have over the other's locking pressure
    yaw_ramp: float  # bar/s by which that margin grows


class Vdc:
    softest: float  # share of the passive damping at setting 0
    span: float  # hardest over softest
    lag: float
    request_gain: float
    neutral_slip: float  # share of the slip threshold at which no change in load is wanted
    switch_speed: float  # damper speed over which compression blends into rebound


class Driver:
    yaw_rate_gain: float
    drift_gain: float
    steer_limit: float
    lag: float


class Road:
    points: float
    spacing: float
    lead: float  # where on the road the car starts
    reference_frequency: float  # cycles/m, like the next three
    lowest_frequency: float
    highest_frequency: float
    shared_below: float  # longer waves are the same under both tracks
    fade_from: float  # m; the road is flat up to here,
    fade_to: float  # and fully rough from here


class Car:
    mass: float  # in all
    manoeuvre: Manoeuvre
    body: Body
    corners: Corners
    tyre: Tyre
    hydraulics: Hydraulics
    sensors: Sensors
    reference: ReferenceSpeed
    abs: Abs
    vdc: Vdc
    driver: Driver
    road: Road


def build_car(scenario: BrakingScenario) -> Car:
    """Return the data file's car, with the scenario's payload and grip."""
    sections = {
        name: record(layout, CONSTANTS[name])
        for name, layout in get_type_hints(Car).items()
        if name in CONSTANTS
    }
    car = record(Car, sections)
    body = car.body
    growth = 1 + scenario.payload / body.sprung_mass
    body.sprung_mass *= growth
    body.roll_inertia *= growth
    body.pitch_inertia *= growth
    body.yaw_inertia *= growth
    car.mass = body.sprung_mass + 4 * body.unsprung_mass
    car.corners = _corners(body, scenario)
    return car


def _corners(body: Body, scenario: BrakingScenario) -> Corners:
    """Resolve the axles' data for each wheel, about the loaded car's centre of gravity."""
    axles = CONSTANTS["axles"]
    front, rear = axles["position"]
    shift = scenario.payload * (body.payload_position - front) / body.sprung_mass
    front, rear = front + shift, rear + shift
    weight_share = by_axle(-rear, front) / (2 * (front - rear))
    track = by_axle(*axles["track"])
    values = {
        "x": by_axle(front, rear),
        "y": by_side(0.5, -0.5) * track,
        "static_load": (body.sprung_mass * weight_share + body.unsprung_mass) * body.gravity,
        "spring": by_axle(*axles["spring"]),
        "damping": by_axle(*axles["damping"]),
        "anti_roll": by_axle(*axles["roll_stiffness"]) / track**2,
        "anti_dive": by_axle(*axles["anti_dive"]),
        "brake_gain": by_axle(*axles["brake_gain"]),
        "grip": by_side(scenario.grip_left, scenario.grip_right),
    }
    return record(Corners, values)
