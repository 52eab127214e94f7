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
    """Build the page of the run in this store, finished or not."""
    result, evaluations = read_run(store), store.evaluations()
    title = f"simtune run: {result.folder.absolute().name}"
    if not evaluations.has_results():
        return Page(title, "No simulation has succeeded yet.", [failures_part(evaluations)])
    parts = [
        validation_part(result),
        constraints_part(result),
        scenarios_part(result),
        _progress_part(store, result),
        *(_parts_on_the_best(result) if result.is_feasible else []),
        _influence_part(result),
        _step_size_part(store, result),
        failures_part(evaluations),
        seat_use_part(evaluations),
    ]
    return Page(title, _answer(result), [part for part in parts if part])


def _parts_on_the_best(result: RunResult) -> list[Part | None]:
    traces = braking_traces(result.study, result.baseline, result.best)
    return [_parameters_part(result), _bounds_part(result), _outputs_part(result), traces]


def _answer(result: RunResult) -> str:
    note = result.recommendation.note
    if not result.is_feasible:
        return note
    name = result.study.output or "the objective"
    best, baseline = result.best, result.baseline
    effort = counted(result.simulation_count, "simulation")
    assert best.objective is not None
    if best.id == baseline.id:
        finding = (
            f"In {effort}, nothing has beaten the baseline, where {name} is {best.objective:.5g}."
        )
    elif baseline.objective is None:
        finding = f"The best calibration has {name} at {best.objective:.5g}, after {effort}."
    else:
        percentage = ""
        if baseline.objective:
            change = (best.objective - baseline.objective) / abs(baseline.objective)
            percentage = f" ({change:+.1%})"
        finding = (
            f"The best calibration takes {name} from {baseline.objective:.5g} to "
            f"{best.objective:.5g}{percentage}, after {effort}."
        )
    return f"{finding} {note}".strip()


def _progress_part(store: Store, result: RunResult) -> Part:
    sign = result.study.objective.sign
    table = result.evaluations.dropna(subset="objective").query("role != 'validation'")
    is_feasible = table.get("feasible", table.status == "ok").astype(bool)
    median = table.groupby("iteration").objective.median()
    baseline = table.objective.iloc[0]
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
    elif span := max(ends) - min(ends):
        limits = [ends[0] - sign * 0.05 * span, ends[1] + sign * 0.25 * span]
        axes.set_ylim(min(limits), max(limits))
    axes.set(xlabel="iteration", ylabel=literal(result.study.output or "objective"))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper right", ncols=5)
    return Part("Progress", _progress_text(store, result), to_chart("progress", figure))


def _progress_text(store: Store, result: RunResult) -> str:
    warm = store.get(WARM_START)
    best = store.evaluations().best(result.study.objective.sign)
    sentences = []
    if warm:
        sentences.append(f"The search began at the best of {counted(warm.results, 'old result')}.")
    if best:
        last = result.records[-1].iteration
        sentences.append(f"Its best value came in iteration {best.iteration} of {last}.")
    if result.stop_reason in EARLY_STOPS:
        sentences.append(EARLY_STOPS[result.stop_reason])
    if best:
        sentences.append(
            "On a noisy or chaotic model, part of the lead of the best value seen is luck."
        )
    return " ".join(sentences)


def _parameters_part(result: RunResult) -> Part:
    before = result.baseline.parameters
    after = result.best.parameters
    moves = {
        name: (parameter.to_unit(before[name]), parameter.to_unit(after[name]))
        for name, parameter in result.study.free.items()
    }
    shown = sorted(moves, key=lambda name: -abs(moves[name][1] - moves[name][0]))[:MOST_ROWS]
    start, end = np.array([moves[name] for name in shown]).T
    figure = new_figure(1.0 + 0.2 * len(shown))
    axes = figure.subplots()
    rows = np.arange(len(shown))
    axes.hlines(rows, start, end, color=PALE, lw=3)
    axes.plot(start, rows, "o", color=RED, mfc="white", label="baseline")
    axes.plot(end, rows, "o", color=BLUE, label="best")
    axes.set_yticks(rows, map(literal, shown))
    axes.set_xticks([0, 0.5, 1], ["lower bound", "mid-range", "upper bound"])
    axes.set(xlim=(-0.03, 1.03), ylim=(len(shown) - 0.4, -0.6))
    figure.legend(loc="outside upper right", ncols=2)
    text = "Each parameter within its range, the largest move first. best.json has every digit."
    return Part(
        "Best against baseline", text, to_chart("parameters", figure), _parameter_table(result)
    )


def _parameter_table(result: RunResult) -> HtmlTable:
    best, baseline = result.best.parameters, result.baseline.parameters
    rows = []
    for name, parameter in result.study.parameters.items():
        lower = "frozen" if parameter.frozen else parameter.lower
        upper = "frozen" if parameter.frozen else parameter.upper
        rows.append([name, best[name], baseline[name], lower, upper, parameter.unit])
    return HtmlTable(["parameter", "best", "baseline", "lower", "upper", "unit"], rows)


def _bounds_part(result: RunResult) -> Part:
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


def _outputs_part(result: RunResult) -> Part | None:
    best, baseline = result.best.outputs, result.baseline.outputs
    if len(best) < 2 or result.study.scenarios:
        return None
    rows = [[name, value, baseline.get(name)] for name, value in best.items()]
    table = HtmlTable(["output", "best", "baseline"], rows)
    return Part("All outputs", "Check those that are neither optimised nor limited.", table=table)


def _influence_part(result: RunResult) -> Part | None:
    parameters = result.study.free
    records = [each for each in result.records if each.role == "search" and each.status == "ok"]
    positions = [
        [parameter.to_unit(record.parameters[name]) for name, parameter in parameters.items()]
        for record in records
    ]
    found = influence(
        np.array(positions),
        np.array([record.objective for record in records], dtype=float),
        np.array([record.iteration for record in records]),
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


def _step_size_part(store: Store, result: RunResult) -> Part | None:
    history = [
        (record.iteration, record.diagnostics["sigma"])
        for record in store.iterations().all()
        if "sigma" in record.diagnostics
    ]
    if len(history) < 2:
        return None
    figure = new_figure(2.4)
    axes = figure.subplots()
    iterations, sigmas = np.array(history).T
    axes.semilogy(iterations, sigmas, color=BLUE)
    axes.set(xlabel="iteration", ylabel="σ, share of each range")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    text = (
        f"{result.outlook or 'The step size shows how widely the search was looking.'} "
        f"The search had {counted(result.restarts, 'restart')} and "
        f"{counted(result.repairs, 'repair')} of its covariance."
    )
    return Part("Step size", text, to_chart("step-size", figure))
