"""The report of a run."""

from collections import Counter

import numpy as np
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter

from simtune.core.wording import counted
from simtune.jobs.run.braking_traces import braking_traces
from simtune.jobs.run.problem_parts import constraints_part, scenarios_part, validation_part
from simtune.jobs.run.result import EARLY_STOPS, RunResult, read_run
from simtune.reporting.drawing import BLUE, GREY, ORANGE, PALE, RED, literal, new_figure, to_chart
from simtune.reporting.operations import failures_part, seat_use_part
from simtune.reporting.page import HtmlTable, Page, Part
from simtune.search.warm_start import WARM_START
from simtune.store.store import Store
from simtune_optimizer.influence import influence

NEAR_BOUND = 0.01  # of the range
MOST_ROWS = 40  # parameters in one figure
VECTOR_POINTS = 1500  # more dots than this are drawn as an image


def build_page(store: Store) -> Page:
    result, evaluations = read_run(store), store.evaluations()
    title = f"simtune run: {result.folder.absolute().name}"
    if not evaluations.has_results():
        return Page(title, "No simulation has succeeded yet.", [failures_part(evaluations)])
    parts = [
        validation_part(result),
        constraints_part(result),
        scenarios_part(result),
        _progress(store, result),
        *(_on_the_best(result) if result.is_feasible else []),
        _influence(result),
        _step_size(store, result),
        failures_part(evaluations),
        seat_use_part(evaluations),
    ]
    return Page(title, _answer(result), [part for part in parts if part])


def _on_the_best(result: RunResult) -> list[Part | None]:
    traces = braking_traces(result.study, result.baseline, result.best)
    return [_parameters(result), _bounds(result), _outputs(result), traces]


def _answer(result: RunResult) -> str:
    note = result.recommendation.note
    if not result.is_feasible:
        return note
    name, best, baseline = result.study.output or "the objective", result.best, result.baseline
    effort = counted(result.simulation_count, "simulation")
    assert best.objective is not None
    if best.id == baseline.id:
        lead = (
            f"In {effort}, nothing has beaten the baseline, where {name} is {best.objective:.5g}."
        )
    elif baseline.objective is None:
        lead = f"The best calibration has {name} at {best.objective:.5g}, after {effort}."
    else:
        change = (best.objective - baseline.objective) / (abs(baseline.objective) or 1)
        lead = (
            f"The best calibration takes {name} from {baseline.objective:.5g} to "
            f"{best.objective:.5g}{f' ({change:+.1%})' if baseline.objective else ''}, "
            f"after {effort}."
        )
    return f"{lead} {note}".strip()


def _progress(store: Store, result: RunResult) -> Part:
    sign = result.study.objective.sign
    table = result.evaluations.dropna(subset="objective").query("role != 'validation'")
    is_feasible = table.get("feasible", table.status == "ok").astype(bool)
    median, baseline = table.groupby("iteration").objective.median(), table.objective.iloc[0]
    losses = (sign * table.objective).where(is_feasible).groupby(table.iteration).min()
    best = sign * losses.cummin().ffill().dropna()
    figure = new_figure()
    axes = figure.subplots()
    for rows, colour, label in [
        (table[~is_feasible], ORANGE, "infeasible"),
        (table[is_feasible], PALE, "evaluations"),
    ]:
        if len(rows):
            many = len(table) > VECTOR_POINTS
            axes.plot(
                rows.iteration, rows.objective, ".", c=colour, ms=4, label=label, rasterized=many
            )
    axes.plot(median, color=GREY, lw=1, label="median")
    if len(best):
        axes.step(best.index, best, where="post", color=BLUE, lw=2, label="best so far")
    axes.axhline(baseline, color=RED, ls="--", lw=1, label="baseline")
    # A few wild candidates would squeeze everything of interest into a line.
    shown = sign * np.concatenate([best, median, [baseline]])
    ends = [sign * shown.min(), sign * shown.max()]
    if min(ends) > 0 and max(ends) > 100 * min(ends):
        axes.set_yscale("log")
    elif margin := max(ends) - min(ends):
        axes.set_ylim(*sorted([ends[0] - sign * 0.05 * margin, ends[1] + sign * 0.25 * margin]))
    axes.set(xlabel="iteration", ylabel=literal(result.study.output or "objective"))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper right", ncols=5)
    return Part("Progress", _course(store, result), to_chart("progress", figure))


def _course(store: Store, result: RunResult) -> str:
    warm, best = (
        store.get(WARM_START),
        store.evaluations().best(result.study.objective.sign),
    )
    sentences = [
        warm and f"The search began at the best of {counted(warm.results, 'old result')}.",
        best
        and f"Its best value came in iteration {best.iteration} of {result.records[-1].iteration}.",
        EARLY_STOPS.get(result.stop_reason or ""),
        best and "On a noisy or chaotic model, part of the lead of the best value seen is luck.",
    ]
    return " ".join(str(sentence) for sentence in sentences if sentence)


def _parameters(result: RunResult) -> Part:
    parameters, before, after = (
        result.study.parameters,
        result.baseline.parameters,
        result.best.parameters,
    )
    moves = {n: (p.to_unit(before[n]), p.to_unit(after[n])) for n, p in result.study.free.items()}
    shown = sorted(moves, key=lambda name: -abs(moves[name][1] - moves[name][0]))[:MOST_ROWS]
    start, end = np.array([moves[name] for name in shown]).T
    figure = new_figure(1.0 + 0.2 * len(shown))
    axes, rows = figure.subplots(), np.arange(len(shown))
    axes.hlines(rows, start, end, color=PALE, lw=3)
    axes.plot(start, rows, "o", color=RED, mfc="white", label="baseline")
    axes.plot(end, rows, "o", color=BLUE, label="best")
    axes.set_yticks(rows, map(literal, shown))
    axes.set_xticks([0, 0.5, 1], ["lower bound", "mid-range", "upper bound"])
    axes.set(xlim=(-0.03, 1.03), ylim=(len(shown) - 0.4, -0.6))
    figure.legend(loc="outside upper right", ncols=2)
    table = HtmlTable(
        ["parameter", "best", "baseline", "lower", "upper", "unit"],
        [
            [n, after[n], before[n], *(["frozen"] * 2 if p.frozen else [p.lower, p.upper]), p.unit]
            for n, p in parameters.items()
        ],
    )
    text = "Each parameter within its range, the largest move first. best.json has every digit."
    return Part("Best against baseline", text, to_chart("parameters", figure), table)


def _bounds(result: RunResult) -> Part:
    stuck = []
    for name, parameter in result.study.free.items():
        place = parameter.to_unit(result.best.parameters[name])
        if min(place, 1 - place) <= NEAR_BOUND:
            stuck.append(f"{name} ({'lower' if place < 0.5 else 'upper'})")
    text = (
        f"Within {NEAR_BOUND:.0%} of a bound: {', '.join(stuck)}. "
        "If one of these matters and its range can safely be widened, there may be more to gain."
    )
    return Part("At a bound", text if stuck else "No parameter of the best lies at a bound.")


def _outputs(result: RunResult) -> Part | None:
    best, baseline = result.best.outputs, result.baseline.outputs
    if len(best) < 2 or result.study.scenarios:
        return None
    table = HtmlTable(["output", "best", "baseline"], [[n, best[n], baseline.get(n)] for n in best])
    return Part("All outputs", "Check those that are neither optimised nor limited.", table=table)


def _influence(result: RunResult) -> Part | None:
    parameters = result.study.free
    records = [r for r in result.records if r.role == "search" and r.status == "ok"]
    found = influence(
        np.array([[p.to_unit(r.parameters[n]) for n, p in parameters.items()] for r in records]),
        np.array([r.objective for r in records], dtype=float),
        np.array([r.iteration for r in records]),
    )
    if found is None:
        return None
    shares = Counter(dict(zip(parameters, found.shares, strict=True))).most_common(MOST_ROWS)
    figure = new_figure(0.8 + 0.2 * len(shares))
    axes = figure.subplots()
    axes.barh(range(len(shares)), [share for _, share in shares], color=BLUE)
    axes.set_yticks(range(len(shares)), [literal(name) for name, _ in shares])
    axes.set(ylim=(len(shares) - 0.4, -0.6), xlabel="share of the explained ranking")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    text = (
        f"A parabola per parameter explains {found.explained:.0%} of how candidates ranked within "
        "their iterations. The shares describe the region searched, and miss interactions."
    )
    return Part("Which parameters matter", text, to_chart("influence", figure))


def _step_size(store: Store, result: RunResult) -> Part | None:
    history = [
        (e.iteration, e.diagnostics["sigma"])
        for e in store.iterations().all()
        if "sigma" in e.diagnostics
    ]
    if len(history) < 2:
        return None
    figure = new_figure(2.4)
    axes = figure.subplots()
    axes.semilogy(*np.array(history).T, color=BLUE)
    axes.set(xlabel="iteration", ylabel="σ, share of each range")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    text = (
        "A step size that is still large suggests that more iterations would help. "
        f"The search had {counted(result.restarts, 'restart')} and "
        f"{counted(result.repairs, 'repair')} of its covariance."
    )
    return Part("Step size", text, to_chart("step-size", figure))
