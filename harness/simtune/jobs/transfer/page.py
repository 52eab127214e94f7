"""The report of a transfer study: the counterpart of Figure 3, then its first two stages."""

import contextlib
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
    result, evaluations = read_transfer(store), store.evaluations(run=None)
    parts = [*transfer_parts(result), failures_part(evaluations), seat_use_part(evaluations)]
    title = f"simtune transfer: {result.folder.absolute().name}"
    return Page(title, result.verdict(), [part for part in parts if part])


def transfer_parts(result: TransferResult) -> list[Part]:
    parts = [_curves(result)] if result.curves else []
    parts += [_gains(result)] if result.outcomes else []
    for landscape in _load_stages([result.folder / LANDSCAPE_FOLDER]):
        parts += landscape_parts(landscape)
    tunings = sorted((result.folder / TUNING_FOLDER).glob("f*"), key=lambda f: (len(f.name), f))
    return parts + tuning_parts(_load_stages(tunings))


def _load_stages(folders: list[Path]) -> list[Any]:
    stages = []
    for folder in folders:
        with contextlib.suppress(StudyError):  # it has not begun
            stages.append(load(folder))
    return stages


def _colours(result: TransferResult) -> dict[str, str]:
    names = dict.fromkeys(compared.name for compared in result.curves if compared.name != DEFAULT)
    return {DEFAULT: GREY} | {name: COLOURS[n % len(COLOURS)] for n, name in enumerate(names)}


def _curves(result: TransferResult) -> Part:
    figure = new_figure(3.9)
    panels = figure.subplots(1, len(result.budgets), sharey=True, squeeze=False)[0]
    for axes, budget in zip(panels, result.budgets, strict=True):
        _draw_curves(axes, result, budget)
    panels[0].set_ylabel(f"best {literal(result.study.output or 'objective')} so far")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    text = (
        f"Each set ran {result.study.transfer.runs} times from the default calibration. "
        "A line is the mean of those runs, and its band spans the middle half of them."
    )
    return Part("On the simulator", text, to_chart("comparison", figure))


def _draw_curves(axes: Axes, result: TransferResult, budget: int) -> None:
    colours = _colours(result)
    for compared, runs in result.curves.items():
        if compared.iterations == budget:
            colour, name = colours[compared.name], literal(compared.name)
            axes.plot(runs.mean(axis=0), color=colour, lw=1.8, label=name)
            quartiles = np.quantile(runs, [0.25, 0.75], axis=0)
            axes.fill_between(range(budget + 1), *quartiles, color=colour, alpha=0.15, lw=0)
    if result.best_sample is not None:
        axes.axhline(result.best_sample, color="black", ls=":", lw=1, label="best Sobol' point")
    axes.set(xlabel="iteration", title=f"budget of {counted(budget, 'iteration')}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _gains(result: TransferResult) -> Part:
    gains = [(each.compared, each.over_default) for each in result.outcomes if each.over_default]
    figure, colours = new_figure(0.9 + 0.3 * len(gains)), _colours(result)
    axes = figure.subplots()
    axes.axvline(0, color=PALE, lw=2)
    for row, (compared, gain) in enumerate(gains):
        reach = gain.high - gain.mean
        axes.errorbar(gain.mean, row, xerr=reach, fmt="o", color=colours[compared.name], capsize=3)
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
    gain, ratio = outcome.over_default, outcome.sobol_ratio
    return [
        outcome.compared.name,
        outcome.compared.iterations,
        outcome.final.mean,
        None if ratio is None else f"{ratio:.2f}",
        *([with_interval(gain), f"{gain.p_value:.2g}", gain.verdict] if gain else [None] * 3),
    ]
