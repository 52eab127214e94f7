"""CPU time and memory of the landscape features at the paper's size, beside pflacco's.

OPENBLAS_NUM_THREADS=1 uv run python benchmarks/landscape_speed.py --pflacco pflacco.json

pflacco needs minutes and 6.5 GB. Its figures are kept in the named file and reused.
"""

import argparse
import json
import math
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import ioh
import numpy as np
from scipy.stats import qmc

from simtune.jobs.landscape.references import FUNCTIONS, values_at
from simtune_optimizer.landscape.features import Design, landscape_features, standardised

SAMPLES, DIMENSION = 16_384, 30
PFLACCO_SCRIPT = Path(__file__).parents[1] / "tests/optimizer/landscape/pflacco_values.py"


def pflacco(x, y, kept: Path):
    if not kept.exists():
        with tempfile.TemporaryDirectory() as folder:
            np.savez(sample := Path(folder, "sample.npz"), x=x, y=y)
            words = ["uv", "run", "--script", PFLACCO_SCRIPT, sample]
            kept.write_bytes(subprocess.check_output(words))
    return json.loads(kept.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pflacco", type=Path, required=True, metavar="FILE")
    x = 10 * qmc.Sobol(DIMENSION, rng=1).random(SAMPLES) - 5
    y = np.array(ioh.get_problem(17, 0, DIMENSION)(x))
    peer = pflacco(x, y, parser.parse_args().pflacco)

    began = time.process_time()
    features = landscape_features(x, y)
    one = time.process_time() - began
    design = Design(x)
    rows = [design.features(standardised(y)) for f in FUNCTIONS for y in values_at(x, f)]
    every = time.process_time() - began - one
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    theirs = peer["seconds"]
    print(f"one problem: {one:.1f} s, pflacco {theirs:.0f} s: {theirs / one:.0f}x (target 5x)")
    print(
        f"{len(rows)} references: {every:.0f} s, pflacco {len(rows) * theirs:.0f} s (its one "
        f"problem times {len(rows)}): {len(rows) * theirs / every:.0f}x (target 30x)"
    )
    print(f"peak memory: {megabytes:.0f} MB, pflacco {peer['megabytes']:.0f} MB (target 2,000)")
    differing = {
        name: (features[name], value)
        for name, value in peer["features"].items()
        if not math.isclose(features[name], value, rel_tol=1e-8)
    }
    print(f"of pflacco's {len(peer['features'])} features, these differ beyond 1e-8: {differing}")


if __name__ == "__main__":
    main()
