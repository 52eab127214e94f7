"""The braking model's speed, scenarios and landscape, each beside its target. Takes a minute.

uv run python benchmarks/braking_model.py
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cma
import numpy as np
from scipy.stats import qmc

from simtune_models.braking import twin
from simtune_models.braking.data import CONSTANTS, PARAMETERS, SCENARIOS
from simtune_models.braking.model import simulate

LOWER = np.array([p.lower for p in PARAMETERS])
SPAN = np.array([p.upper - p.lower for p in PARAMETERS])
DEFAULT = (np.array([p.default for p in PARAMETERS]) - LOWER) / SPAN
TARGETS = {
    "dry": "38.0-39.6",
    "high-grip": "35.4 ± 3 %",
    "low-grip": "43.1 ± 3 %",
    "loaded": "39.8 ± 3 %",
    "wet": "56.8 ± 3 %",
    "rough": "44.3 ± 5 %",
    "split": "64.7 ± 5 %",
}


def show(what: str, figure: str, target: str = "") -> None:
    print(f"{what:<52}{figure:>22}   {target}")


def named(unit_point: np.ndarray) -> dict[str, float]:
    return {p.name: x for p, x in zip(PARAMETERS, LOWER + SPAN * unit_point, strict=True)}


def run_child(words: list[str], **environment: str) -> tuple[str, float]:
    """What a process prints, and its CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    process = subprocess.run(
        words, env=os.environ | environment, capture_output=True, text=True, check=True
    )
    return process.stdout, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def speed(folder: Path) -> None:
    first_call = [
        sys.executable,
        "-c",
        f"from {simulate.__module__} import simulate; simulate({{}})",
    ]
    for what, target in [("Import, compile and first call", "12"), ("The same, cached", "")]:
        seconds = run_child(first_call, NUMBA_CACHE_DIR=str(folder))[1]
        show(f"{what}, CPU s", f"{seconds:.1f}", target)

    simulated = 10 * (CONSTANTS["manoeuvre"]["brake_time"] + simulate({})["stop_time"])
    start = time.process_time()
    for _ in range(200):
        simulate({})
    seconds = (time.process_time() - start) / 200
    show("Ten stops, CPU ms", f"{1000 * seconds:.1f}")
    show("Simulated seconds per CPU second", f"{simulated / seconds:.0f}", "3500 or more")


def on_octave(folder: Path) -> None:
    twin.write_conditions(folder / "roads.mat")
    code = "printf('%.17g', braking_simulate(struct(), getenv('ROADS')).distance)"
    words = ["octave-cli", "--norc", "--no-history", "--path", str(twin.M_FOLDER), "--eval", code]
    distance, seconds = run_child(words, ROADS=str(folder / "roads.mat"))
    show("Ten stops on Octave, CPU s", f"{seconds:.1f}")
    show("Its gap to Python, m", f"{abs(float(distance) - simulate({})['distance']):.0e}", "0.2")


def scenarios() -> None:
    for scenario in SCENARIOS:
        show(
            f"Defaults, {scenario}, m",
            f"{simulate({}, scenario)['distance']:.2f}",
            TARGETS[scenario],
        )
    passive, active = (simulate({"vdc_gain": g}, seeds=range(100))["distance"] for g in (0, 4))
    show("Saved by vdc_gain = 4 over 100 stops, %", f"{100 - 100 * active / passive:.2f}", "0.1-2")


def landscape() -> None:
    baseline = simulate({})["distance"]
    samples = [simulate(named(point)) for point in qmc.Sobol(30, rng=0).random(512)]
    distances = np.array([sample["distance"] for sample in samples])
    spread = " / ".join(f"{y:.1f}" for y in np.percentile(distances, [0, 50, 100]))
    show("512 Sobol' points: best / median / worst, m", spread, "about 37.4 / 39.9 / 49.1")
    show("Better than the default, %", f"{100 * np.mean(distances < baseline):.0f}", "about 11")
    locking = np.mean([sample["lock_time"] > 0.1 for sample in samples])
    show("Locked for over 0.1 s, %", f"{100 * locking:.0f}", "about 67")

    nudges = 0.001 * np.random.default_rng(0).standard_normal((100, 30))
    noise = np.std([simulate(named(DEFAULT + nudge))["distance"] for nudge in nudges])
    show("Scatter from nudges of 0.1 % of each range, m", f"{noise:.2f}", "about 0.07")

    options = {"bounds": [0, 1], "popsize": 30, "seed": 1, "verbose": -9}
    search = cma.CMAEvolutionStrategy(DEFAULT, 0.2, options)
    for _ in range(40):
        points = search.ask()
        search.tell(points, [simulate(named(point))["distance"] for point in points])
    best = named(search.result.xbest)
    tuned = simulate(best)
    show("pycma, 40 generations of 30, m", f"{tuned['distance']:.2f}", "about 36.8")
    unseen = simulate(best, seeds=range(10, 100))["distance"]
    show("Its best on 90 unseen seeds, m", f"{unseen:.2f}", "about 36.8")
    ratio = (baseline - tuned["distance"]) / (baseline - distances.min())
    show("Its gain over that of the best Sobol' point", f"{ratio:.1f}", "about 1.5")
    cycles = f"{tuned['cycles_front']:.1f} / {tuned['cycles_rear']:.1f}"
    show("Its cycles per second, front / rear", cycles, "3-13 in front")
    show("Its lock time, s", f"{tuned['lock_time']:.2f}", "about 0")
    wet = simulate(best, "wet")["distance"] - simulate({}, "wet")["distance"]
    show("Its change on the wet road, m", f"{wet:+.1f}", "about +1")


if __name__ == "__main__":
    show("", "measured", "target")
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch))
        if shutil.which("octave-cli"):
            on_octave(Path(scratch))
    scenarios()
    landscape()
