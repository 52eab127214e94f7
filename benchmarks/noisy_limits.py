"""How often a recommendation breaks a noisy limit, and how far it stays from it.

In each model the objective pulls x toward 3, and the limit truly holds from x = 5 up.
"""

import argparse
import random
import statistics
import tempfile
from collections.abc import Callable
from typing import Any

import simtune
from simtune.study.reading import parse_overrides

Values = dict[str, float]
NOISE = 0.3


def own_luck(p: Values, name: str = "") -> float:
    return random.Random(f"{name}{p}").gauss(0, NOISE)


def shared_luck(p: Values) -> float:
    """The same for all points on one seed."""
    return random.Random(f"{p['seed']} {p['variant']}").gauss(0, NOISE)


def rare_event(p: Values) -> float:
    """Strikes more seeds the further x is below 5.5, and a tenth of them at x = 5."""
    return float(random.Random(f"{p['seed']} {p['variant']}").random() < (5.5 - p["x"]) / 5)


AT_LEAST = {"g": {"output": "g", "at_least": 5}}
ROADS = {"dry": {"inputs": {"grip": 0.5}}, "wet": {"inputs": {"grip": 0}}}
MODELS: dict[str, tuple[Callable[[Values], float], dict[str, Any]]] = {
    "own noise": (lambda p: p["x"] + own_luck(p), {}),
    "shared noise": (lambda p: p["x"] + shared_luck(p), {}),
    "relative limit": (
        lambda p: p["x"] + own_luck(p) + 10 * shared_luck(p),
        {"constraints": {"g": {"output": "g", "at_least": "baseline - 3"}}},
    ),
    "two limits, two scenarios": (
        lambda p: p["x"] + p["grip"] + own_luck(p),
        {"constraints": AT_LEAST | {"h": {"output": "h", "at_most": 3}}, "scenarios": ROADS},
    ),
    "rare event": (rare_event, {"constraints": {"g": {"output": "g", "at_most": 0.1}}}),
    "8 seats": (lambda p: p["x"] + own_luck(p), {"pool": {"seats": 8, "backend": "inline"}}),
    "5 iterations": (lambda p: p["x"] + own_luck(p), {"optimizer": {"iterations": 5}}),
}


def recommended(model: str, seed: int, overrides: dict[str, Any]) -> Values | None:
    limited, tables = MODELS[model]

    def simulate(p: Values) -> Values:
        f = (p["x"] - 3) ** 2 + (p["y"] - 3) ** 2 + own_luck(p, "f") / 3
        return {"f": f, "g": limited(p), "h": p["y"] + own_luck(p, "h")}

    parameters = {name: {"lower": 0, "upper": 10, "default": 8} for name in "xy"}
    study = simtune.Study(
        **{"constraints": AT_LEAST, "pool": {"backend": "inline"}, **tables},
        seed=seed,
        report=False,
        simulator={"kind": "python", "function": simulate, "seed_input": "seed"},
        parameters=parameters | {"variant": {"default": seed, "frozen": True}},
        objective={"output": "f"},
    )
    with tempfile.TemporaryDirectory() as folder:
        result = simtune.run(study, folder, overrides=overrides, progress=False)
    return result.best.parameters if result.is_feasible else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    for model in options.models:
        runs = (
            recommended(model, n + 1, parse_overrides(options.set)) for n in range(options.runs)
        )
        found = [each for each in runs if each]
        has_second_limit = "h" in MODELS[model][1].get("constraints", {})
        broken = sum(p["x"] < 5 or (has_second_limit and p["y"] > 3) for p in found)
        xs = [p["x"] for p in found if p["x"] != 8]
        print(
            f"{model}: {broken} of {options.runs} break a limit, {len(found) - len(xs)} keep the "
            f"baseline, {options.runs - len(found)} recommend nothing; the others' x has a median "
            f"of {statistics.median(xs):.2f}, and is at most {max(xs):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
