"""The report of a landscape: the counterpart of Figure 1 in Thomaser et al. (2023)."""

import math

import numpy as np

from simtune.core.wording import counted
from simtune.jobs.landscape.result import LandscapeResult, read_landscape
from simtune.reporting.drawing import BLUE, GREY, PALE, RED, SKY, literal, new_figure, to_chart
from simtune.reporting.operations import failures_part, seat_use_part
from simtune.reporting.page import HtmlTable, Page, Part
from simtune.store.store import Store

MOST_FUNCTIONS = 30  # in the figure
MOST_ROWS = 6  # in the table
NEAREST = 3


def build_page(store: Store) -> Page:
    """Build the page of the landscape in this store, finished or not."""
    result, evaluations = read_landscape(store), store.evaluations()
    parts = [*landscape_parts(result), failures_part(evaluations), seat_use_part(evaluations)]
    title = f"simtune landscape: {result.folder.absolute().name}"
    return Page(title, _answer(result), [part for part in parts if part])


def landscape_parts(result: LandscapeResult) -> list[Part]:
    """Return the parts on the ranking and on the sample, as far as these exist yet."""
    parts = [_distances_part(result) if result.analysis else None, _sample_part(result)]
    return [part for part in parts if part]


def _answer(result: LandscapeResult) -> str:
    samples = counted(len(result.samples), "sample")
    if result.analysis is None:
        return f"There is no ranking yet, after {samples}."
    first, second, third = (match.name for match in result.ranking[:NEAREST])
    return f"Judged by {samples}, the problem is most like {first}, then {second} and {third}."


def _distances_part(result: LandscapeResult) -> Part:
    shown = result.ranking[:MOST_FUNCTIONS]
    figure = new_figure()
    axes = figure.subplots()
    places = np.arange(len(shown))
    colours = [SKY if place < NEAREST else PALE for place in places]
    axes.bar(places, [match.distance for match in shown], color=colours, label="mean")
    dots = axes.plot(places, [match.distances for match in shown], ".", color=GREY, ms=5)
    dots[0].set_label("each instance")
    spreads = [match.spread for match in shown]
    axes.plot(places, spreads, "_", color=RED, ms=14, label="between its own instances")
    is_crowded = any(len(match.name) > 3 for match in shown)
    axes.set_xticks(places, [match.name for match in shown], rotation=90 if is_crowded else 0)
    axes.set(ylabel="distance to the problem", xlim=(-0.7, len(shown) - 0.3))
    axes.xaxis.grid(False)
    figure.legend(loc="outside upper right", ncols=3)
    table = HtmlTable(
        ["function", "distance", "nearest on half-samples", "among the nearest three"],
        [
            [
                match.name,
                f"{match.distance:.2f}",
                _percentage(match.share_within(1)),
                _percentage(match.share_within(NEAREST)),
            ]
            for match in shown[:MOST_ROWS]
        ],
    )
    nearest = shown[0]
    text = (
        f"Euclidean distance over {len(result.kept_features)} landscape features. The problem lies "
        f"{nearest.distance:.2f} from {nearest.name}, whose own instances lie {nearest.spread:.2f} "
        "apart. The table shows how often a place holds when half the sample is left out."
    )
    return Part("Nearest benchmark functions", text, to_chart("landscape", figure), table)


def _percentage(share: float) -> str | None:
    return None if math.isnan(share) else f"{share:.0%}"


def _sample_part(result: LandscapeResult) -> Part | None:
    values = np.array([each.objective for each in result.samples if each.status == "ok"])
    if not values.size:
        return None
    figure = new_figure(2.4)
    axes = figure.subplots()
    axes.hist(values, bins=60, color=PALE)
    samples = counted(values.size, "successful sample")
    text = f"None of {samples} keeps to the constraints."
    if result.is_feasible:
        axes.axvline(result.best.objective or 0.0, color=BLUE, label="best sample")
        text = f"The best of {samples} is {result.best.objective:.5g}."
    if result.baseline and result.baseline.objective is not None:
        axes.axvline(result.baseline.objective, color=RED, ls="--", label="baseline")
        better = np.mean(result.study.objective.sign * (values - result.baseline.objective) < 0)
        text += f" {better:.0%} of them beat the baseline's {result.baseline.objective:.5g}."
    axes.set(xlabel=literal(result.study.output or "objective"), ylabel="samples")
    axes.legend()
    return Part("The sample", text, to_chart("sample", figure))
