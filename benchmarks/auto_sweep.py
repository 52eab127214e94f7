"""`auto` against `default` on generated problems with limits, failures and plateaus.

    uv run python benchmarks/auto_sweep.py [--first 100000] [--count 480]

Both presets get the same problem, start and seed. An error is the best feasible value as a share of
the start's, whose optimum is 0 by construction. Errors below 1e-6 count as equal. `auto` was
developed on the problems below 10,000. The exit status is 1 if it is measurably worse in any group.
"""

import argparse
import math
import sys
from collections import defaultdict

import numpy as np

import simtune
from simtune.core.records import Evaluation
from simtune.problem.scoring import judged
from simtune.search.optimizer import OptimizerSetup, new_optimizer
from simtune_optimizer.comparison import estimate

FLOOR, PENALTY = 1e-6, 1e6
KINDS = (
    *("free", "bounds", "flat limits", "curved limits", "infeasible start", "yes-or-no limits"),
    *("sums", "equation", "mixed walls", "random failures", "failing side", "failing outside"),
    *("penalty outside", "sloped penalty outside", "capped", "staircase"),
)
SHAPES = {  # each is 0 at 0, and positive elsewhere
    "quadratic": lambda z: z @ z,
    "smooth": lambda z: np.sum(np.sqrt(1 + 25 * z**2) - 1) / 10 + (z @ z) ** 2,
    "kinked": lambda z: np.abs(z).sum() / 3,
    "rippled": lambda z: z @ z + 0.01 * np.sum(1 - np.cos(30 * z)),
}


class Problem:
    """A bowl in the unit cube, tilted so that its lowest allowed point lies on every wall."""

    def __init__(self, number):
        rng = np.random.default_rng(number)
        self.number, self.kind = number, KINDS[number % len(KINDS)]
        self.shape = str(rng.choice(list(SHAPES), p=[0.4, 0.3, 0.15, 0.15]))
        self.n = n = int(rng.choice([1, 2, 3, 4, 6, 8, 12]))
        self.seats = int(rng.choice([2, 3, 4, 6, 8, 15, 30, 60]))
        self.iterations = int(rng.choice([20, 40, 80])) * (2 if self.seats < 4 else 1)
        rotation = np.linalg.qr(rng.normal(size=(n, n)))[0] if rng.random() < 0.6 else np.eye(n)
        self.axes = rotation * np.geomspace(1, rng.choice([1, 3, 30]), n)
        self.start, self.optimum = rng.uniform(0.15, 0.85, (2, n))
        self.normals, self.curvature = np.zeros((0, n)), 0.0
        self.place_walls(rng, count=int(rng.integers(1, min(n, 4) + 1)))
        self.tilt = rng.uniform(0.2, 2, len(self.normals)) @ self.normals
        self.unit = self.bowl(self.start)
        if self.kind == "infeasible start":
            self.start = np.clip(2 * self.optimum - self.start, 0, 1)
        self.cap = rng.uniform(1.05, 2)

    def place_walls(self, rng, count):
        n, kind = self.n, self.kind
        if kind == "bounds":
            sides = rng.choice([-1.0, 1.0], count)
            self.optimum[:count], self.normals = sides > 0, sides[:, None] * np.eye(n)[:count]
        elif kind.endswith("outside"):  # of a cube or a ball around the start
            self.norm, self.reach = rng.choice([2, np.inf]), rng.choice([0.01, 0.05, 0.15])
            way = rng.normal(size=n)
            way /= np.linalg.norm(way, self.norm)
            if rng.random() < 0.4:
                way *= 0.6  # the optimum lies inside
            elif self.norm == 2:
                self.normals = way[None]
            else:
                way[:count] = np.sign(way[:count])
                self.normals = way[:count, None] * np.eye(n)[:count]
            self.optimum = self.start + self.reach * way
        elif kind not in ("free", "random failures", "capped", "staircase"):
            normals = rng.normal(size=(count, n))
            if rng.random() < 0.4:  # each wall depends on one or two parameters
                normals *= np.eye(n)[:count] + rng.integers(2) * np.eye(n, k=1)[:count]
            normals /= np.linalg.norm(normals, axis=1, keepdims=True)
            away = self.optimum - self.start
            self.normals = normals * np.sign(normals @ away)[:, None]
            if kind == "equation" and n > 1:  # the first wall passes through the start as well
                self.normals[0] -= (self.normals[0] @ away) / (away @ away) * away
            if kind == "curved limits":  # as far as the start stays feasible
                self.curvature = rng.uniform(0.3, 0.9) * min(self.normals @ away) / (away @ away)

    def bowl(self, x):
        offset = x - self.optimum
        return float(SHAPES[self.shape](offset @ self.axes) - self.tilt @ offset)

    def simulate(self, x):
        """The outputs, or None for a failure."""
        offset, value = x - self.optimum, self.bowl(x) / self.unit
        walls = self.normals @ offset + self.curvature * (offset @ offset)
        if any(wall > 0 and self.form(j) == "failure" for j, wall in enumerate(walls)):
            return None
        if self.kind == "random failures" and value != 1 and 1e9 * x.sum() % 1 < 0.2:
            return None
        if self.kind.endswith("outside") and np.linalg.norm(x - self.start, self.norm) > self.reach:
            slope = self.kind.startswith("sloped")  # which leads away from the allowed region
            return {"f": PENALTY - slope * offset @ offset} if "penalty" in self.kind else None
        if self.kind == "yes-or-no limits":
            walls = np.sign(walls)
        if self.kind == "capped":
            value = min(value, self.cap)
        if self.kind == "staircase":
            value = math.floor(30 * math.sqrt(value)) ** 2 / 900
        return {"f": value} | {f"g{j}": 1 + wall for j, wall in enumerate(walls.tolist())}

    def form(self, wall):
        """How a wall makes itself felt, unless it is a bound or the edge of a cube or ball."""
        if self.kind == "mixed walls":
            return ("output", "failure", "sum")[(self.number + wall) % 3]
        if self.kind.endswith("limits") or self.kind == "infeasible start":
            return "output"
        return {"sums": "sum", "equation": "sum", "failing side": "failure"}.get(self.kind)

    def study(self, preset):
        names, rules = [f"x{i}" for i in range(self.n)], []
        for j, row in enumerate(self.normals):
            if self.form(j) == "sum":
                factors = dict(zip(names, row.tolist(), strict=True))
                rules.append({"parameters": factors, "at_most": float(row @ self.optimum)})
                if self.kind == "equation" and self.n > 1 and j == 0:
                    rules[0]["at_least"] = rules[0]["at_most"]
            elif self.form(j) == "output":
                rules.append({"output": f"g{j}", "at_most": 1})
        return simtune.Study(
            parameters={
                name: {"lower": 0, "upper": 1, "default": default}
                for name, default in zip(names, self.start.tolist(), strict=True)
            },
            constraints={f"c{j}": rule for j, rule in enumerate(rules)},
            optimizer={"preset": preset, "iterations": self.iterations},
            pool={"seats": self.seats},
        )


def search(study, simulate, seed):
    """Search as a run does, without its store and alarms. `simulate` gives an output `f`."""

    def evaluate(parameters, iteration=1):
        outputs = simulate(np.array(list(parameters.values()))) or {}
        result = Evaluation(
            *(0, 0, iteration, "search" if iteration else "baseline", parameters),
            *("ok" if outputs else "error", outputs.get("f"), outputs, "", 0.0, 0),
        )
        return judged(study, result, {})

    seats, iterations = study.pool.seats, study.optimizer.iterations
    optimizer = new_optimizer(
        study.algorithm(),
        OptimizerSetup(study, study.baseline, seed, seats, iterations, study.config()),
    )
    results = [evaluate(study.baseline, iteration=0)]
    optimizer.observe(results)
    while candidates := optimizer.ask(seats):
        batch = {id: evaluate(parameters) for id, parameters in candidates}
        optimizer.tell(batch)
        results += batch.values()
    return results


def least_value(study, simulate, seed):
    results = search(study, simulate, seed)
    return min((each.objective for each in results if each.feasible), default=math.inf)


def log_error(problem, preset):
    """In decades. Finding nothing feasible counts as ten times the value of a feasible start."""
    least = least_value(problem.study(preset), problem.simulate, problem.number)
    return math.log10(min(max(least, FLOOR), 10))


def groups(problem):
    size = "1 to 3" if problem.n <= 3 else "4 to 12"
    seats = "2 to 6" if problem.seats <= 6 else "8 to 60"
    return (
        (0, "all"),
        (1, problem.kind),
        (2, problem.shape),
        (3, f"{problem.n:2} parameters"),
        (4, f"{problem.seats:2} seats"),
        (5, f"{problem.kind}, {size} parameters, {seats} seats"),
        (6, f"{problem.kind}, {problem.shape}"),
    )


def report(problems, gains):
    """Print the decades that `auto` gains in each group. Returns the groups where it is worse."""
    grouped, worse = defaultdict(list), []
    for problem, gain in zip(problems, gains, strict=True):
        for group in groups(problem):
            grouped[group].append(gain)
    for (_, name), each in sorted(grouped.items()):
        found = estimate(each)
        print(
            f"{name:60} {found.mean:+.2f} ({found.low:+.2f} to {found.high:+.2f}); of {len(each)}, "
            f"ten times better on {sum(g > 1 for g in each)}, worse on {sum(g < -1 for g in each)}"
        )
        if found.verdict == "worse":
            worse.append(name)
    print(f"Measurably worse in {len(worse)} of {len(grouped)} groups: {worse}")
    return worse


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=100_000)
    parser.add_argument("--count", type=int, default=480)
    options = parser.parse_args()
    problems = [Problem(options.first + k) for k in range(options.count)]
    gains = [log_error(each, "default") - log_error(each, "auto") for each in problems]
    sys.exit(bool(report(problems, gains)))
