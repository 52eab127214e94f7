"""The 30 tunable parameters, as the controllers read them. braking.json says what each means."""

import math
from collections.abc import Mapping

from simtune_models.braking.data import PARAMETERS
from simtune_models.braking.records import PerWheel, by_axle, record


class Calibration:
    """The layout of the record that holds the parameters."""

    # Each of these stands for two parameters, <name>_f and <name>_r.
    slip: PerWheel
    decel: PerWheel
    dump_rate: PerWheel
    dump_exit: PerWheel
    accel: PerWheel
    reapply_rate: PerWheel
    reapply_frac: PerWheel
    ramp: PerWheel

    slip_offset: float
    first_decel: float
    first_slip: float
    hold_time: float
    dump_gain: float
    dump_time: float
    recover_wait: float
    recover_frac: float
    ramp_growth: float
    acc_tau: float
    ref_gain: float
    v_off: float
    vdc_base: float
    vdc_gain: float


def build_calibration(parameters: Mapping[str, float]) -> Calibration:
    """Return a record of the given parameters, with defaults for the rest."""
    values = {parameter.name: parameter.default for parameter in PARAMETERS}
    for name, value in parameters.items():
        if name not in values:
            known = ", ".join(values)
            raise ValueError(f"The braking model has no parameter {name!r}. It has: {known}.")
        if not math.isfinite(value):
            raise ValueError(f"The braking parameter {name} must be finite, not {value}.")
        values[name] = value
    paired = [name.removesuffix("_f") for name in values if name.endswith("_f")]
    per_wheel = {name: by_axle(values.pop(f"{name}_f"), values.pop(f"{name}_r")) for name in paired}
    return record(Calibration, values | per_wheel)
