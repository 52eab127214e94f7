"""The peers, and how their runs and those of the released `auto` get into the cache."""

import pkgutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from benchmarks.race.auto import plans, run_auto
from benchmarks.race.cache import Cache
from benchmarks.race.problem import Problem
from benchmarks.race.trial import Trial

RELEASED = "released"
SOURCE_FOLDERS = ("harness", "optimizer", "models", "simulink_bridge")


@dataclass(frozen=True)
class Peer:
    package: str
    search: str  # imported only to fill the cache


PEERS = {
    "DYCORS": Peer("pySOT", "dycors:search"),
    "EGObox": Peer("egobox", "gaussian:search"),
    "pycma": Peer("cma", "evolution:search"),
    "SLSQP": Peer("scipy", "local:slsqp"),
    "COBYQA": Peer("scipy", "local:cobyqa"),
}


def fill_peer(name: str, problems: Sequence[Problem], seeds: range) -> None:
    """Run what the cache lacks of a peer, a seed at a time, and show none of the results."""
    peer, cache = PEERS[name], Cache(name)
    by = f"{peer.package} {version(peer.package)}"
    search = pkgutil.resolve_name(f"benchmarks.race.peers.{peer.search}")
    for seed in seeds:
        for problem in problems:
            if not cache.has(problem, problem.iterations, seed, by):
                began = time.process_time()
                cache.add(problem, problem.iterations, seed, by, Trial(problem, seed).run(search))
                note(name, problem, seed, began)


def fill_released(release: Path, problems: Sequence[Problem], seeds: range) -> None:
    """Run what the cache lacks of the `auto` in a checkout of the release."""
    sys.path[:0] = [str(release.resolve() / folder) for folder in SOURCE_FOLDERS]
    import simtune

    if not Path(simtune.__file__).is_relative_to(release.resolve()):
        sys.exit(f"{release} is no checkout of simtune: it has no harness/simtune.")
    head = ["git", "-C", str(release), "rev-parse", "--short=7", "HEAD"]
    cache, by = Cache(RELEASED), f"simtune {subprocess.check_output(head, text=True).strip()}"
    for seed in seeds:
        for problem in problems:
            for iterations in plans(problem):
                if not cache.has(problem, iterations, seed, by):
                    began = time.process_time()
                    curve = run_auto(problem, seed, iterations, is_release=True)
                    cache.add(problem, iterations, seed, by, curve)
                    note(RELEASED, problem, seed, began)


def note(entrant: str, problem: Problem, seed: int, began: float) -> None:
    seconds = time.process_time() - began
    print(f"{entrant} on {problem.name}, seed {seed}: {seconds:.1f} s", file=sys.stderr, flush=True)
