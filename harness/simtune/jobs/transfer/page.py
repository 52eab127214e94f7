"""The report of a transfer study: the counterpart of Figure 3, then its first two stages."""

import contextlib
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from simtune.core.errors import StudyError
from simtune.core.wording import counted
from simtune.jobs import load
from simtune.jobs.landscape.page import landscape_parts
from simtune.jobs.transfer.plan import DEFAULT, LANDSCAPE_FOLDER, TUNING_FOLDER
from simtune.jobs.transfer.result import Outcome, TransferResult, read_transfer, with_interval
from simtune.jobs.tune.page import tuning_parts
from simtune.reporting.drawing import COLOURS, GREY, PALE, literal, new_figure, to_chart
from simtune.reporting.operations import failures_part, seat_use_part
from simtune.reporting.page import HtmlTable, Page, Part
from simtune.store.store import Store


def build_page(store: Store) -> Page:
    """Build the page of the transfer study in this store, finished or not."""
    result, evaluations = read_transfer(store), store.evaluations(run=None)
    parts = [*transfer_parts(result), failures_part(evaluations), seat_use_part(evaluations)]
    title = f"simtune transfer: {result.folder.absolute().name}"
    return Page(title, result.verdict(), [part for part in parts if part])


def transfer_parts(result: TransferResult) -> list[Part]:
    """Return the parts on the comparison, the landscape and the tunings, as far as these exist."""
    parts = []
    if result.curves:
        parts.append(_curves_part(result))
    if result.outcomes:
        parts.append(_gains_part(result))
    for landscape in _load_stages([result.folder / LANDSCAPE_FOLDER]):
        parts += landscape_parts(landscape)
    tunings = list((result.folder / TUNING_FOLDER).glob("f*"))
    tunings.sort(key=lambda folder: (len(folder.name), folder))  # f2 before f17
    return parts + tuning_parts(_load_stages(tunings))


def _load_stages(folders: list[Path]) -> list[Any]:
    """Return the results in those of the folders whose stage has begun."""
    stages = []
    for folder in folders:
        with contextlib.suppress(StudyError):  # it has not begun
            stages.append(load(folder))
    return stages


def _colours(result: TransferResult) -> dict[str, str]:
    """Return a colour for each set's name, the same at every budget."""
    names = dict.fromkeys(each.name for each in result.curves if each.name != DEFAULT)
    colours = dict(zip(names, itertools.cycle(COLOURS)))
    return {DEFAULT: GREY} | colours


def _curves_part(result: TransferResult) -> Part:
    figure = new_figure(3.9)
    panels = figure.subplots(1, len(result.budgets), sharey=True, squeeze=False)[0]
    for axes, budget in zip(panels, result.budgets, strict=True):
        _draw_curves(axes, result, budget)
    panels[0].set_ylabel(f"best {literal(result.study.output or 'objective')} so far")
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=4)
    text = (
        f"Each set ran {result.study.transfer.runs} times from the default calibration. "
        "A line is the mean of those runs, and its band spans the middle half of them."
    )
    return Part("On the simulator", text, to_chart("comparison", figure))


def _draw_curves(axes: Axes, result: TransferResult, budget: int) -> None:
    colours = _colours(result)
    for compared_set, runs in result.curves.items():
        if compared_set.iterations == budget:
            colour = colours[compared_set.name]
            axes.plot(runs.mean(axis=0), color=colour, lw=1.8, label=literal(compared_set.name))
            low, high = np.quantile(runs, [0.25, 0.75], axis=0)
            axes.fill_between(range(budget + 1), low, high, color=colour, alpha=0.15, lw=0)
    if result.best_sample is not None:
        axes.axhline(result.best_sample, color="black", ls=":", lw=1, label="best Sobol' point")
    axes.set(xlabel="iteration", title=f"budget of {counted(budget, 'iteration')}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _gains_part(result: TransferResult) -> Part:
    gains = [
        (each.compared_set, each.over_default) for each in result.outcomes if each.over_default
    ]
    colours = _colours(result)
    figure = new_figure(0.9 + 0.3 * len(gains))
    axes = figure.subplots()
    axes.axvline(0, color=PALE, lw=2)
    for row, (compared_set, gain) in enumerate(gains):
        reach = gain.high - gain.mean
        colour = colours[compared_set.name]
        axes.errorbar(gain.mean, row, xerr=reach, fmt="o", color=colour, capsize=3)
    labels = [f"{literal(each.name)}, {counted(each.iterations, 'iteration')}" for each, _ in gains]
    axes.set_yticks(range(len(gains)), labels)
    axes.set(ylim=(len(gains) - 0.4, -0.6), xlabel="gain over the default (right is better)")
    header = [
        "set",
        "iterations",
        "mean best",
        "× Sobol' gain",
        "gain over default",
        "p",
        "verdict",
    ]
    text = (
        "Runs are paired by seed. Intervals and p-values are those of a paired t-test, widened so "
        "that all of one budget hold together at 95%. "
        f"{result.verdict_on_matching()}"
    )
    table = HtmlTable(header, list(map(_row, result.outcomes)))
    return Part("Against the default", text, to_chart("gains", figure), table)


def _row(outcome: Outcome) -> list[object]:
    compared_set = outcome.compared_set
    ratio = None if outcome.sobol_ratio is None else f"{outcome.sobol_ratio:.2f}"
    row: list[object] = [compared_set.name, compared_set.iterations, outcome.final.mean, ratio]
    if gain := outcome.over_default:
        return [*row, with_interval(gain), f"{gain.p_value:.2g}", gain.verdict]
    return [*row, None, None, None]
