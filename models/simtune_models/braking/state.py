"""What changes during a stop. The MATLAB twin uses the same names."""

from simtune_models.braking.car import Car
from simtune_models.braking.records import PerStop, PerWheel, record


class State:
    steps: float  # taken so far
    time: float
    master_pressure: float

    # Body. Heights are deviations from rest; pitch > 0 is nose down, roll > 0 is left side up.
    travel: PerStop
    drift: PerStop
    yaw: PerStop
    vx: PerStop
    previous_vx: PerStop  # one step ago
    vy: PerStop
    yaw_rate: PerStop
    ax: PerStop
    heave: PerStop
    heave_rate: PerStop
    pitch: PerStop
    pitch_rate: PerStop
    roll: PerStop
    roll_rate: PerStop
    steer: PerStop

    # Suspension
    road_height: PerWheel
    road_rate: PerWheel
    hub_height: PerWheel
    hub_rate: PerWheel
    compression: PerWheel
    compression_rate: PerWheel
    damper: PerWheel  # setting, from 0 (soft) to 1 (hard)
    damper_command: PerWheel
    strut_force: PerWheel
    load: PerWheel

    # Tyres. Slip is negative under braking.
    steer_cos: PerWheel
    steer_sin: PerWheel
    hub_vx: PerWheel  # along the wheel
    hub_vy: PerWheel
    spin: PerWheel  # rad/s
    stiffness_x: PerWheel  # N per unit of slip
    stiffness_y: PerWheel
    lagged_slip: PerWheel  # κ'
    lagged_side_slip: PerWheel  # α'
    slip: PerWheel  # κ
    slip_angle: PerWheel  # α
    tyre_fx: PerWheel  # along the wheel
    tyre_fy: PerWheel
    body_fx: PerWheel  # along the car
    body_fy: PerWheel
    curve: PerWheel  # working space for the Magic Formula, like the next
    curvature: PerWheel

    # Hydraulics. A duty runs from -1 (outlet open) to 1 (inlet open).
    duty: PerWheel
    delayed_duty: PerWheel
    valve: PerWheel
    pressure: PerWheel

    # Sensors
    edge_phase: PerWheel  # how far the wheel has turned since its last edge, from 0 to 1
    new_edges: PerWheel  # since the last tick
    edge_time: PerWheel  # of the newest edge
    read_edge_time: PerWheel  # of the newest edge at the last tick
    sensed_speed: PerWheel
    sensed_acceleration: PerWheel
    sensed_ax: PerStop

    # ABS
    wheel_acceleration: PerWheel  # the sensed one, filtered
    reference_speed: PerStop
    sensed_slip: PerWheel  # λ, positive under braking
    slip_threshold: PerWheel  # λ_t
    abs_off: PerStop  # 1 from the moment the ABS lets go
    phase: PerWheel
    phase_time: PerWheel
    cycles: PerWheel
    estimated_pressure: PerWheel
    lock_pressure: PerWheel  # the estimate when the latest cycle began

    # Measurements, which freeze when the stop ends.
    stopped: PerStop  # 1 once the car is at rest
    cut_off: PerStop  # 1 if it passed a limit first
    distance: PerStop
    stop_time: PerStop
    lock_time: PerStop
    peak_slip: PerStop
    front_dumps: PerStop  # per wheel
    rear_dumps: PerStop
    peak_yaw: PerStop
    peak_drift: PerStop
    reference_error: PerStop


def initial_state(car: Car) -> State:
    """Return the state of a car that rolls straight ahead, in static equilibrium."""
    speed = car.manoeuvre.start_speed
    values = {
        "vx": speed,
        "spin": speed / car.tyre.radius,
        "sensed_speed": speed,
        "reference_speed": speed,
        "load": car.corners.static_load,
        "steer_cos": 1.0,
    }
    return record(State, values)
