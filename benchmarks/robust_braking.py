"""Does examples/braking-robust.toml beat the baseline on each road, without a locked wheel?

It runs the example, then takes nothing from the run but best.json: the comparison calls the model
itself, on roads that simulations.csv shows the run has never seen.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import pandas as pd
from scipy import stats

import simtune
from simtune.study.reading import parse_overrides
from simtune_models.braking.model import simulate_stops

EXAMPLE = Path(__file__).parents[1] / "examples" / "braking-robust.toml"
ROADS = range(6_000_000, 6_001_000)
LONGEST_LOCK = 0.1  # seconds in any one stop; shorter ones are counted too


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/braking-robust"))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    began = time.monotonic()
    result = simtune.run(EXAMPLE, options.out, overrides=parse_overrides(options.set))
    print(f"{result.summary()}\nThat took {time.monotonic() - began:.0f} s.\n")

    seen = set(pd.read_csv(options.out / "simulations.csv").seed)
    assert seen.isdisjoint(road // result.study.simulator.stops + 1 for road in ROADS)
    tuned = json.loads((options.out / "best.json").read_text())["parameters"]
    print(f"On {len(ROADS):,} unseen roads each:")
    sys.exit(not all([compare(tuned, scenario) for scenario in ("dry", "wet", "rough")]))  # noqa: C419


def compare(tuned: dict[str, float], scenario: str) -> bool:
    before, after = (simulate_stops(parameters, scenario, ROADS) for parameters in ({}, tuned))
    low, high = stats.ttest_rel(before["distance"], after["distance"]).confidence_interval()
    locked = int((after["lock_time"] > 0).sum())
    print(
        f"{scenario:>6}: {before['distance'].mean():.2f} m -> {after['distance'].mean():.2f} m, "
        f"gain {low:.2f} to {high:.2f} m; a wheel locked in {locked} stops, "
        f"for {after['lock_time'].max():.3f} s at most"
    )
    return low > 0 and after["lock_time"].max() <= LONGEST_LOCK


if __name__ == "__main__":
    main()
