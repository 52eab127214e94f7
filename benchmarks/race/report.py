"""The race's results as Markdown tables: the measures, then the problems from the worst."""

import math
from collections.abc import Callable, Iterable, Sequence
from random import Random

from benchmarks.race.entrants import PEERS
from benchmarks.race.problem import SEEDS
from benchmarks.race.scoring import median_at
from benchmarks.race.standings import Runs, Standing, interval

RESAMPLES = 1000

Draws = dict[str, list[Standing]]  # by the problem's name


def report(standings: Sequence[Standing]) -> str:
    """Describe the standings, with 95% bootstrap intervals in brackets."""
    worst_first = sorted(standings, key=lambda standing: -standing.shortfall)
    draws = {}
    for standing in standings:
        random = Random(standing.problem.name)
        draws[standing.problem.name] = [standing.resampled(random) for _ in range(RESAMPLES)]
    tables = [
        _measures(standings, draws),
        _problems(worst_first, draws),
        _limits(worst_first, draws),
        _medians(worst_first),
    ]
    return "\n\n".join(table for table in tables if table)


def _measures(standings: Sequence[Standing], draws: Draws) -> str:
    def share(among: Sequence[Standing], holds: Callable[[Standing], bool]) -> str:
        if not among:
            return "no results"
        resamples = zip(*(draws[standing.problem.name] for standing in among), strict=True)
        low, high = interval([sum(map(holds, resample)) for resample in resamples])
        count = sum(map(holds, among))
        return f"{count} of {len(among)} ({low} to {high}), {count / len(among):.0%}"

    rows = [
        ["Same iterations: as good as the best peer", share(standings, Standing.matches), "80%"]
    ]
    for peer in PEERS:
        raced = [standing for standing in standings if peer in standing.peers]
        result = share(raced, lambda standing, peer=peer: standing.matches(peer, half=True))
        rows.append([f"Half the iterations: as good as {peer}", result, "over 50%"])
    result = share(standings, lambda standing: standing.matches(half=True))
    rows.append(["Half the iterations: as good as the best peer", result, ""])
    result = share(
        _limited(standings), lambda s: s.iterations_needed(s.auto) <= s.problem.iterations / 3
    )
    rows.append(["Under limits: the release's result in a third of the iterations", result, "all"])
    return _table(["Measure", "Problems", "Aim"], rows)


def _problems(standings: Sequence[Standing], draws: Draws) -> str:
    rows = []
    for standing in standings:
        problem, peer, drawn = standing.problem, standing.best_peer, draws[standing.problem.name]
        ours = _median(standing.auto, problem.iterations, [draw.auto for draw in drawn])
        theirs = _median(standing.peers, peer, [draw.peers for draw in drawn])
        size = f"{problem.parameters}, {problem.seats}, {problem.iterations}"
        verdict = "yes" if standing.matches() else "no"
        rows.append([problem.name, problem.kind, size, ours, f"{peer} {theirs}", verdict])
    header = ["Problem", "Kind", "Parameters, seats, iterations", "`auto`", "Best peer", "As good"]
    return _table(header, rows)


def _median(entrant: dict, key: str | int, drawn: Iterable[dict]) -> str:
    low, high = interval([median_at(draw[key]) for draw in drawn])
    return f"{median_at(entrant[key])} ({low} to {high})"


def _limits(standings: Sequence[Standing], draws: Draws) -> str:
    def count(iterations: float) -> str:
        return "never" if math.isinf(iterations) else str(iterations)

    rows = []
    for standing in _limited(standings):
        problem = standing.problem
        low, high = interval([draw.iterations_needed(draw.auto) for draw in draws[problem.name]])
        needed = count(standing.iterations_needed(standing.auto))
        rows.append(
            [
                problem.name,
                f"{problem.parameters}, {problem.limits}",
                f"{median_at(standing.released[problem.iterations])} in {problem.iterations}",
                count(standing.iterations_needed(standing.released)),
                f"{needed} ({count(low)} to {count(high)})",
            ]
        )
    header = ["Problem", "Parameters, limits", "The release's result", "It needs", "`auto` needs"]
    return _table(header, rows) if rows else ""


def _medians(standings: Sequence[Standing]) -> str:
    def cell(runs: Runs | None) -> str:
        if not runs:
            return "not run"
        return str(median_at(runs)) + (f" [{len(runs)}]" if len(runs) < len(SEEDS) else "")

    rows = []
    for standing in standings:
        whole = standing.problem.iterations
        ours = [standing.auto[whole], standing.auto[whole // 2], standing.released.get(whole)]
        theirs = [standing.peers.get(peer) for peer in PEERS]
        rows.append([standing.problem.name, *map(cell, ours + theirs)])
    table = _table(["Problem", "`auto`", "`auto`, half", "0.1.0", *PEERS], rows)
    return f"{table}\n\nSquare brackets count the seeds, where there are fewer than seven."


def _limited(standings: Sequence[Standing]) -> list[Standing]:
    return [s for s in standings if s.problem.limits and s.problem.iterations in s.released]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
