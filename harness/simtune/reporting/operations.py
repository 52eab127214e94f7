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
        "Failures", f"{counted(total, 'simulation')} failed. The commonest causes:", table=table
    )


def seat_use_part(evaluations: EvaluationLog) -> Part | None:
    spans = np.array(evaluations.busy_spans())
    if len(spans) < 2:
        return None
    spans -= spans.min()
    elapsed, simulated = spans.max(), np.ptp(spans, axis=1).sum()
    edges = np.linspace(0, elapsed, BINS + 1)
    worked_by = [np.clip(edge - spans[:, 0], 0, spans[:, 1] - spans[:, 0]).sum() for edge in edges]
    unit, seconds = (
        ("hours", 3600) if elapsed > 7200 else ("minutes", 60) if elapsed > 120 else ("seconds", 1)
    )
    figure = new_figure(2.4)
    axes = figure.subplots()
    axes.stairs(np.diff(worked_by) / np.diff(edges), edges / seconds, fill=True, color=BLUE)
    axes.set(xlabel=f"{unit} since the first simulation", ylabel="busy seats")
    text = (
        f"{duration(simulated)} of simulation took {duration(elapsed)}, pauses included: "
        f"{simulated / elapsed:.1f} seats were busy on average."
    )
    return Part("Seat use", text, to_chart("seats", figure))
