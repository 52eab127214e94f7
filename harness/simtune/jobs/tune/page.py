"""The report of a tuning: the counterparts of Figure 2 and Table 2 in Thomaser et al. (2023)."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from simtune.core.wording import counted
from simtune.jobs.tune.result import SCORE_COLUMNS, SETTINGS, TuneResult, read_tuning
from simtune.reporting.drawing import BLUE, GREY, PALE, new_figure, to_chart
from simtune.reporting.page import HtmlTable, Page, Part
from simtune.store.store import Store
from simtune_optimizer.config import CMAConfig

SMALLEST_SHOWN = 1e-16  # an error of zero has no place on a log scale
MOST_PANELS_IN_A_ROW = 3

LABELS = {"utility": "utility (median + sd of Δf)", "fce": "mean Δf", "ert": "ERT"}


def build_page(store: Store) -> Page:
    """Build the page of the tuning in this store, finished or not."""
    result = read_tuning(store)
    title = f"simtune tune: {result.folder.absolute().name}"
    if not result.trial_rows:
        return Page(title, "No trial has been scored yet.", shows_simulations=False)
    parts = tuning_parts([result]) + _score_parts(result)
    return Page(title, _answer(result), parts, shows_simulations=False)


def tuning_parts(results: list[TuneResult]) -> list[Part]:
    """Return the fronts of these tunings side by side, and one table of their settings."""
    results = [result for result in results if result.trial_rows]
    if not results:
        return []
    rows = math.ceil(len(results) / MOST_PANELS_IN_A_ROW)
    columns = math.ceil(len(results) / rows)
    figure = new_figure(0.4 + 3.0 * rows)
    for index, result in enumerate(results):
        _draw_front(figure.add_subplot(rows, columns, index + 1), result)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper right", ncols=3)
    text = (
        "Lower is better. The lines are scored on fresh seeds and on instances that the search "
        "never saw, with 95% intervals; the dots are the search's own, flattering scores."
    )
    configs = {
        f"{result.reference}, {budget}": config
        for result in results
        for budget, config in result.configs.items()
    }
    return [
        Part("Quality against iterations", text, to_chart("front", figure)),
        *_settings_parts(configs),
    ]


def _answer(result: TuneResult) -> str:
    if not result.front_rows:
        return f"The search has scored {counted(result.trial_count, 'trial')} so far."
    better = sum(row["verdict"] == "better" for row in result.front_rows)
    return (
        f"On unseen instances of {result.reference}, the tuned settings beat the default at "
        f"{better} of {counted(len(result.front_rows), 'budget')}."
    )


def _drawn_measure(result: TuneResult) -> str:
    """Choose the measure to plot. The ERT serves only if it is finite at every budget."""
    if result.study.tuning.ranking == "utility":
        return "utility"
    highs = [row[name] for row in result.front_rows for name in ("ert_high", "default_ert_high")]
    return "ert" if highs and np.isfinite(highs).all() else "fce"


def _draw_front(axes: Axes, result: TuneResult) -> None:
    measure = _drawn_measure(result)
    trials, front = result.trials, result.front
    scores = trials[measure].clip(lower=SMALLEST_SHOWN)
    axes.plot(trials.iterations, scores, ".", color=PALE, ms=3, label="trials", rasterized=True)
    axes.set(yscale="log", xlabel="iterations", ylabel=LABELS[measure], title=result.reference)
    if front.empty:
        return
    for prefix, label, colour in [("default_", "default", GREY), ("", "tuned", BLUE)]:
        value, low, high = (
            front[f"{prefix}{measure}{suffix}"].clip(lower=SMALLEST_SHOWN)
            for suffix in ("", "_low", "_high")
        )
        errors = np.abs([value - low, high - value])
        axes.errorbar(front.iterations, value, errors, fmt="o-", color=colour, ms=4, label=label)
    top = max(
        front[f"default_{measure}_high"].max(), front[f"{measure}_high"].max(), SMALLEST_SHOWN
    )
    axes.set_ylim(top=max(2 * top, 3 * axes.get_ylim()[0]))  # the worst trials lie far above


def _settings_parts(configs: Mapping[str, CMAConfig]) -> list[Part]:
    if not configs:
        return []
    values = {name: [getattr(config, name) for config in configs.values()] for name in SETTINGS}
    varying = [name for name in SETTINGS if len(set(values[name])) > 1]
    shared = []
    for name in SETTINGS:
        value = values[name][0]
        if name not in varying and value != getattr(CMAConfig(), name):
            shared.append(name if value is True else f"{name} = {_rounded(value)}")
    header = ["set", *varying]
    rows = []
    for label, config in configs.items():
        cells = [_rounded(getattr(config, name)) for name in varying]
        rows.append([label, *cells])
    text = "Each set is named by its reference and budget."
    if any(None in row for row in rows):
        text += " A dash stands for the textbook formula."
    if shared:
        text += f" Common to all: {', '.join(shared)}."
    # The longer side runs down the page, and a heading may wrap, or the table would not fit.
    if len(varying) > len(rows):
        transposed = list(zip(header, *rows, strict=True))
        table = HtmlTable(["setting", *configs], transposed[1:])
    else:
        table = HtmlTable([name.replace("_", " ") for name in header], rows)
    return [Part("The tuned settings", text, table=table)]


def _rounded(value: object) -> object:
    return float(f"{value:.3g}") if isinstance(value, float) else value


def _score_parts(result: TuneResult) -> list[Part]:
    rows = result.score_rows()
    if not rows:
        return []
    text = 'With 95% intervals. A study loads a set with preset = "presets/<iterations>.json".'
    return [Part("Against the default", text, table=HtmlTable(SCORE_COLUMNS, rows))]
