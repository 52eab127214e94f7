"""Races `auto` against other optimisers on other people's problems. See docs/race.md.

    uv run --group race python -m benchmarks.race

Only `auto` runs. The peers' results, and those of the released `auto`, come from the cache.
"""

import argparse
import os
import sys
import time
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.race.auto import plans, run_auto
from benchmarks.race.cache import Cache, rounded
from benchmarks.race.catalogue import HELD_OUT, PROBLEMS
from benchmarks.race.entrants import PEERS, RELEASED, fill_peer, fill_released, note
from benchmarks.race.problem import SEEDS, Problem
from benchmarks.race.report import report
from benchmarks.race.standings import Runs, Standing


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--held-out", action="store_true", help="the problems set aside, in place of the others")
    add("--only", nargs="+", metavar="NAME", help="only these problems, or kinds of problem")
    add("--seeds", type=int, choices=SEEDS, default=len(SEEDS), help="only the first so many")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--released", action="store_true", help="report on the released auto, and run nothing")
    instead("--fill", nargs="+", choices=PEERS, help="run what the cache lacks of these peers")
    instead("--fill-released", type=Path, metavar="CHECKOUT", help="the same, of the released auto")
    return parser.parse_args()


def chosen_problems(held_out: bool, only: list[str] | None) -> list[Problem]:
    problems = [problem for problem in PROBLEMS if (problem.name in HELD_OUT) == held_out]
    known = sorted({word for problem in problems for word in (problem.name, problem.kind)})
    if unknown := set(only or ()) - set(known):
        sys.exit(f"--only has {', '.join(sorted(unknown))}, but takes only {', '.join(known)}.")
    return [p for p in problems if not only or p.name in only or p.kind in only]


def race(problem: Problem, seeds: range) -> dict[int, Runs]:
    """Run the working copy's `auto` with each of its budgets."""
    runs: dict[int, Runs] = {iterations: [] for iterations in plans(problem)}
    for seed in seeds:
        began = time.process_time()
        for iterations, curves in runs.items():
            curves.append(rounded(run_auto(problem, seed, iterations)))
        note("auto", problem, seed, began)
    return runs


def standings(problems: list[Problem], seeds: range, of_release: bool) -> list[Standing]:
    caches, released = {name: Cache(name) for name in PEERS}, Cache(RELEASED)
    cached = []
    for problem in problems:
        peers = {name: c.curves(problem, problem.iterations, seeds) for name, c in caches.items()}
        peers = {name: runs for name, runs in peers.items() if runs}
        old = {plan: released.curves(problem, plan, seeds) for plan in plans(problem)}
        if not peers:
            sys.exit(f"No peer has run {problem.name} of this {problem.package}: use --fill.")
        if not all(old.values()):
            sys.exit(f"The release has not run {problem.name}: use --fill-released.")
        cached.append((problem, old, peers))
    return [
        Standing(problem, old if of_release else race(problem, seeds), old, peers)
        for problem, old, peers in cached
    ]


def main() -> None:
    arguments = parse_arguments()
    problems, seeds = chosen_problems(arguments.held_out, arguments.only), SEEDS[: arguments.seeds]
    os.environ["RAYON_NUM_THREADS"] = "1"  # EGObox's threads
    warnings.simplefilter("ignore")  # the packages warn of much that the race provokes on purpose
    with threadpool_limits(1):
        if arguments.fill:
            for name in arguments.fill:
                fill_peer(name, problems, seeds)
        elif arguments.fill_released:
            fill_released(arguments.fill_released, problems, seeds)
        else:
            print(report(standings(problems, seeds, arguments.released)))


if __name__ == "__main__":
    main()
