# /// script
# requires-python = "==3.11.*"
# dependencies = ["pflacco==1.2.2", "setuptools"]
# ///
"""pflacco's features. It needs numpy 1.24, so `uv run --script` gives it an environment of its own.

Without an argument, this rewrites the fixtures beside it. Given an .npz file with `x` and `y`, it
prints their features and what they cost, for benchmarks/landscape_speed.py.
"""

import json
import resource
import sys
import time
from pathlib import Path

import numpy as np
from pflacco import classical_ela_features as ela


def features(x, y):
    found = {
        **ela.calculate_ela_distribution(x, y),
        **ela.calculate_ela_level(x, y),
        **ela.calculate_ela_meta(x, y),
        **ela.calculate_information_content(x, y, ic_nn_start=0),
        **ela.calculate_dispersion(x, y),
        **ela.calculate_nbc(x, y),
        **ela.calculate_pca(x, y),
    }
    return {name: float(value) for name, value in found.items() if "costs" not in name}


def cases():
    random = np.random.default_rng(0)

    def box(samples, dimension):
        return random.uniform(-5, 5, (samples, dimension))

    x = box(203, 2)
    yield "ripples", x, ((x - 1) ** 2 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)
    x = box(256, 3)
    yield "terraces", x, np.floor(3 * np.linalg.norm(x - x[7], axis=1) ** 0.5)
    x = box(300, 5)
    yield "valley", x, (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (x[:, 1:] - 1) ** 2).sum(axis=1)
    x = box(300, 8) * np.geomspace(0.2, 3, 8) + 4
    yield "uneven_box", x, np.exp(x @ random.normal(size=8) / 20) + random.normal(size=300)


def write_fixtures(folder):
    arrays, values = {}, {}
    for name, x, y in cases():
        arrays[name] = np.column_stack([x, y]).astype(np.float32)
        stored = arrays[name].astype(float)
        values[name] = features(stored[:, :-1], stored[:, -1])
    np.savez(folder / "pflacco_samples.npz", **arrays)
    (folder / "pflacco_features.json").write_text(json.dumps(values, indent=1) + "\n")


def measure(file):
    x, y = (np.load(file)[name] for name in "xy")
    began = time.process_time()
    found = features(x, y)
    seconds = time.process_time() - began
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({"features": found, "seconds": seconds, "megabytes": megabytes}))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(sys.argv[1])
    else:
        write_fixtures(Path(__file__).parent)
