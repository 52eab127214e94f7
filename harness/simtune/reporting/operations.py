"""The parts that every report of simulations ends with: what failed, and how busy seats were."""

from collections import defaultdict

import numpy as np

from simtune.core.wording import counted, duration
from simtune.reporting.drawing import BLUE, new_figure, to_chart
from simtune.reporting.page import HtmlTable, Part
from simtune.store.evaluations import EvaluationLog

MOST_CAUSES = 20
BINS = 300


def failures_part(evaluations: EvaluationLog) -> Part:
    """Tabulate the failed evaluations by cause, the commonest first."""
    ids = defaultdict(list)
    for failure in reversed(evaluations.failures()):
        ids[failure.status, failure.message].append(failure.id)
    if not ids:
        return Part("Failures", "No simulation failed.")
    causes = sorted(ids.items(), key=lambda entry: -len(entry[1]))[:MOST_CAUSES]
    table = HtmlTable(
        ["count", "status", "first id", "message"],
        [[len(failed), status, failed[0], message] for (status, message), failed in causes],
    )
    total = sum(map(len, ids.values()))
    return Part(
        "Failures", f"{counted(total, 'evaluation')} failed. The commonest causes:", table=table
    )


def seat_use_part(evaluations: EvaluationLog) -> Part | None:
    """Plot the number of busy seats over time. Return None for fewer than two simulations."""
    spans = np.array(evaluations.busy_spans())
    if len(spans) < 2:
        return None
    spans -= spans.min()
    starts = spans[:, 0]
    lengths = spans[:, 1] - starts
    elapsed = spans.max()
    simulated = np.ptp(spans, axis=1).sum()
    edges = np.linspace(0, elapsed, BINS + 1)
    work_so_far = [np.clip(edge - starts, 0, lengths).sum() for edge in edges]
    busy_seats = np.diff(work_so_far) / np.diff(edges)
    unit, seconds = _time_unit(elapsed)
    figure = new_figure(2.4)
    axes = figure.subplots()
    axes.stairs(busy_seats, edges / seconds, fill=True, color=BLUE)
    axes.set(xlabel=f"{unit} since the first simulation", ylabel="busy seats")
    text = (
        f"{duration(simulated)} of simulation took {duration(elapsed)}, pauses included: "
        f"{simulated / elapsed:.1f} seats were busy on average."
    )
    return Part("Seat use", text, to_chart("seats", figure))


def _time_unit(elapsed: float) -> tuple[str, int]:
    """Return the name and the seconds of a unit that suits an axis of this length."""
    if elapsed > 7200:
        return "hours", 3600
    if elapsed > 120:
        return "minutes", 60
    return "seconds", 1
