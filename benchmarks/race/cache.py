"""The curves of the peers and of the released `auto`: a file for each, and a line for each run."""

import json
from importlib.metadata import version
from pathlib import Path

from benchmarks.race.problem import Problem
from benchmarks.race.scoring import Curve, Score

FOLDER = Path(__file__).with_name("cache")


class Cache:
    """One entrant's runs, by problem, budget, seed and the version of the problem's package.

    A line also names the entrant's version. The latest line counts, and `has` asks for one version.
    """

    def __init__(self, entrant: str, folder: Path = FOLDER) -> None:
        self.file = folder / f"{entrant}.jsonl"
        self.text = self.file.read_text("utf-8") if self.file.exists() else ""
        self.text = self.text[: self.text.rfind("\n") + 1]  # a kill may have cut the last line
        self.runs = {run["key"]: run for run in map(json.loads, self.text.splitlines())}

    def has(self, problem: Problem, iterations: int, seed: int, by: str) -> bool:
        run = self.runs.get(_key(problem, iterations, seed))
        return run is not None and run["by"] == by

    def curves(self, problem: Problem, iterations: int, seeds: range) -> list[Curve]:
        """Return the curves of those seeds that have been run."""
        keys = (_key(problem, iterations, seed) for seed in seeds)
        stored = (self.runs[key]["curve"] for key in keys if key in self.runs)
        return [[(at, Score(excess, value)) for at, excess, value in curve] for curve in stored]

    def add(self, problem: Problem, iterations: int, seed: int, by: str, curve: Curve) -> None:
        key = _key(problem, iterations, seed)
        rows = [[at, *score] for at, score in rounded(curve)]
        self.runs[key] = {"key": key, "by": by, "curve": rows}
        line = json.dumps(self.runs[key], separators=(",", ":")) + "\n"
        with self.file.open("a", encoding="utf-8") as file:
            file.truncate(len(self.text.encode()))
            file.write(line)
        self.text += line


def rounded(curve: Curve) -> Curve:
    """Round a curve to seven digits, as the cache holds it."""
    return [(at, Score(*(float(f"{x:.7g}") or 0 for x in score))) for at, score in curve]


def _key(problem: Problem, iterations: int, seed: int) -> str:
    source = f"{problem.package} {version(problem.package)}"
    return f"{problem.name}, {source}, {problem.seats}x{iterations}, seed {seed}"
