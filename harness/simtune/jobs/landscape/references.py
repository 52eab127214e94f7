"""The functions that a problem is compared with, evaluated at the problem's own sample points."""

import numpy as np

from simtune_models import bbob
from simtune_optimizer.arrays import Floats

FUNCTIONS = range(1, 25)
INSTANCES = range(5)  # as in the paper
HALF_WIDTH = 5.0  # BBOB lives in [-5, 5]
PARTS_OF_A_BLEND = range(2, 6)


def reference_functions(blends: int) -> dict[str, int | bbob.Blend]:
    """Return the functions by name: "f1" to "f24", then "blend1" and up."""
    plain: dict[str, int | bbob.Blend] = {f"f{number}": number for number in FUNCTIONS}
    return plain | {f"blend{number}": _blend(number) for number in range(1, blends + 1)}


def values_at(x: Floats, function: int | bbob.Blend, instances: range = INSTANCES) -> Floats:
    """Evaluate each instance at the points `x`, and return an array (instances, samples).

    The values are those that COCO defines, with the optimal value added.
    """
    batch = bbob.batch(function, x.shape[1], instances)
    gaps = np.empty((len(x), len(instances)))
    batch.kernel(batch.data, np.repeat(x[:, :, None], len(instances), axis=2), gaps)
    return np.ascontiguousarray((gaps + batch.optimum).T)


def _blend(number: int) -> bbob.Blend:
    """Return the blend with this number.

    Its weights are fixed, so that all its instances are the same kind of problem.
    """
    random = np.random.default_rng(number)
    parts = random.choice(len(FUNCTIONS), random.choice(PARTS_OF_A_BLEND), replace=False)
    weights = np.zeros(len(FUNCTIONS))
    weights[parts] = random.dirichlet(np.full(len(parts), 2.0))
    return bbob.Blend(tuple(weights.tolist()))
