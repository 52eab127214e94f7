"""For the braking model: one stop with the baseline, beside the same stop with the best."""

from simtune.core.records import Evaluation
from simtune.reporting.drawing import BLUE, GREY, RED, new_figure, to_chart
from simtune.reporting.page import Part
from simtune.simulators.braking import BrakingSettings
from simtune.study.study import Study

WHEELS = {"front left": (0, BLUE), "rear left": (2, RED)}  # the column in a trace, and a colour
KILOMETRES_PER_HOUR = 3.6


def braking_traces(study: Study, baseline: Evaluation, best: Evaluation) -> Part | None:
    """Plot speed, slip and pressure in both stops. Return None for any other simulator."""
    if not isinstance(study.simulator, BrakingSettings):
        return None
    from simtune_models.braking.model import trace

    scenarios = [str(each.inputs["scenario"]) for each in study.scenarios.values()]
    scenario = scenarios[0] if scenarios else study.simulator.scenario
    figure = new_figure(5.8)
    grid = figure.subplots(3, 2, sharex=True, sharey="row")
    for side, (name, evaluation) in enumerate([("baseline", baseline), ("best", best)]):
        speed, slip, pressure = grid[:, side]
        stop = trace(evaluation.parameters, scenario)
        time = stop["time"]
        speed.plot(time, KILOMETRES_PER_HOUR * stop["speed"], color=GREY, label="car")
        for wheel, (column, colour) in WHEELS.items():
            wheel_speed = KILOMETRES_PER_HOUR * stop["wheel_speed"][:, column]
            speed.plot(time, wheel_speed, color=colour, lw=0.8, label=f"{wheel} wheel")
            slip.plot(time, stop["slip"][:, column], color=colour, lw=0.8)
            pressure.plot(time, stop["pressure"][:, column], color=colour, lw=0.8)
        speed.set_title(f"{name}: {stop['distance'][-1]:.2f} m in this stop")
        slip.set_ylim(-0.02, 0.5)
        pressure.set_xlabel("time (s)")
    for axes, label in zip(grid[:, 0], ["speed (km/h)", "slip", "pressure (bar)"], strict=True):
        axes.set_ylabel(label)
    grid[0, 0].legend()
    text = f"The first stop of the scenario {scenario}, simulated again with the Python model."
    return Part("One stop, before and after", text, to_chart("braking", figure))
