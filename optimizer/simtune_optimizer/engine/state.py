"""The engine's memory: one record of settings, one record per run, and the arrays of each pack."""

import dataclasses
import math
import mmap
from typing import Any, NamedTuple, get_args, get_type_hints

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simtune_optimizer.config import CMAConfig
from simtune_optimizer.engine.draws import quasi_random_table
from simtune_optimizer.engine.lanes import LANES, STRIP

Floats = NDArray[np.float64]
Record = Any  # one element of a structured array; compiled code reads its fields as attributes
Records = Any

PROBES = 2  # TPA's, in the first slots: forward, then backward
INFEASIBLE = 1e200  # values from here up stand for constraint violations
MAX_POPULATION = 4000  # restarts grow no further, which bounds memory

# A setting with named options is stored as the option's position.
_OPTIONS = {
    name: get_args(hint)
    for name, hint in get_type_hints(CMAConfig).items()
    if get_args(hint) and isinstance(get_args(hint)[0], str)
}
CSA, TPA, MSR = map(_OPTIONS["step_size"].index, ("csa", "tpa", "msr"))
NO_RESTART, IPOP, BIPOP = map(_OPTIONS["restart"].index, ("none", "ipop", "bipop"))
REFLECT = _OPTIONS["bound_repair"].index("reflect")


def _fields(kind: type, *names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names]


# CMAConfig's fields, with NaN for None, and then the task. A serial budget has one seat.
SETTINGS = np.dtype(
    [
        (field.name, np.int64 if field.name in (*_OPTIONS, "population") else np.float64)
        for field in dataclasses.fields(CMAConfig)
    ]
    + _fields(np.int64, "dimension", "seats", "iterations", "serial")
    + _fields(np.float64, "target"),
    align=True,
)

# What a run remembers. `CMAES.state` stores these by name, so the names are a file format.
REMEMBERED: list[tuple[str, type]] = [
    ("seed", np.uint64),
    ("iteration", np.int64),
    ("evaluations", np.int64),
    ("generation", np.int64),  # counts across restarts, and keys the random numbers
    ("updates", np.int64),  # generations learnt from since the last restart
    ("population", np.int64),
    ("sampled", np.int64),  # whether the slots hold this generation
    ("told", np.int64),  # how many of them have a value
    ("elites", np.int64),
    ("sequence_position", np.int64),  # in the quasi-random sequence
    ("converged", np.int64),
    ("repairs", np.int64),
    ("restarts", np.int64),
    ("level_generations", np.int64),  # in a row, with values that hardly differ
    ("stalled_generations", np.int64),  # in a row, with no better best or median
    ("small_regime", np.int64),  # this and the next three are BIPOP's
    ("small_evaluations", np.int64),
    ("large_evaluations", np.int64),
    ("large_population", np.float64),
    ("sigma", np.float64),
    ("success", np.float64),  # the smoothed signal of TPA or MSR
    ("progress", np.float64),  # the smoothed signal that `settle` heeds
    ("narrowing", np.float64),  # how much of the log step size `finish` has taken
    ("lowest", np.float64),  # this and the next: among this generation's values so far
    ("highest", np.float64),
    ("last_median", np.float64),
    ("best_median", np.float64),  # since the last restart
    ("restart_best", np.float64),  # over the finished generations since the last restart
    ("best_value", np.float64),
]
RUN = np.dtype(
    REMEMBERED
    # Derived from the settings and the population.
    + _fields(np.int64, "cautious")  # set by the guard: the rates are the textbook's
    + _fields(np.int64, "contestants", "parents")
    + _fields(np.float64, "mueff", "c1", "cc", "cmu", "csigma", "damping")
    # Working values of one iteration.
    + _fields(np.int64, "offered", "drawing", "complete", "learning", "ranked", "budget_needed")
    + _fields(np.int64, "size")  # of the generation that has just ended
    + _fields(np.float64, "median", "decay", "path_gain")
    + _fields(np.int64, "in_use", "column", "evaluations_to_target"),
    align=True,
)

# One new best value. `budget_needed` is the smallest budget under which a run gets this far.
IMPROVEMENT = np.dtype([*_fields(np.int64, "run", "evaluation", "budget_needed"), ("value", float)])


class Packs(NamedTuple):
    """Each array is (packs, ..., LANES); coordinates are padded with zeros to whole strips.

    A run's first `population` slots hold its offspring, and the next ones its elites.
    """

    runs: Records
    mean: Floats
    mean_shift: Floats  # the mean's last move
    sigma_path: Floats
    covariance_path: Floats
    best_point: Floats
    covariance: Floats  # only the upper triangle is kept up to date
    factor: Floats  # upper triangular, with covariance = factor.T @ factor
    steps: Floats  # by slot: y, before the step size and the bounds
    points: Floats  # by slot: x, inside the bounds
    lengths: Floats  # by slot: the squared length of z, where y = z @ factor
    values: Floats  # by slot; a failure is +inf
    weights: Floats  # by rank


class Scratch(NamedTuple):
    """Working memory that the packs use in turn."""

    words: NDArray[np.uint64]
    normals: NDArray[np.float32]  # (LANES, draws)
    vectors: Floats  # (slots, coordinates, LANES)
    keys: Floats  # this and the next three are (slots, LANES)
    order: Floats
    mean_shares: Floats
    covariance_shares: Floats
    rows: NDArray[np.int64]


class Engine(NamedTuple):
    """Everything the kernels need for one block of runs."""

    settings: Records
    lower: Floats
    upper: Floats
    sequence: NDArray[np.uint32]  # empty unless the sampler is quasi-random
    packs: Packs
    scratch: Scratch


def checked_box(lower: ArrayLike, upper: ArrayLike) -> tuple[Floats, Floats]:
    """The bounds as arrays, or a ValueError that names the first bad one."""
    low, high = np.array(lower, dtype=float), np.array(upper, dtype=float)
    if low.ndim != 1 or low.shape != high.shape or low.size == 0:
        raise ValueError(
            "lower and upper must each hold one number per parameter, "
            f"but their shapes are {low.shape} and {high.shape}"
        )
    for index, (a, b) in enumerate(zip(low.tolist(), high.tolist(), strict=True)):
        if not 0 < b - a < math.inf:
            raise ValueError(
                f"parameter {index} needs finite bounds with lower < upper, not {a} and {b}"
            )
    return low, high


def settings_record(
    config: CMAConfig,
    dimension: int,
    seats: int,
    budget: int,
    *,
    serial: bool = False,
    target: float | None = None,
) -> Records:
    """The settings as compiled code reads them. A serial budget counts single evaluations."""
    config.check(dimension, seats, None if serial else budget)
    values = vars(config) | {name: _OPTIONS[name].index(getattr(config, name)) for name in _OPTIONS}
    values |= {
        "population": config.population_for(seats),
        "dimension": dimension,
        "seats": 1 if serial else seats,
        "iterations": budget,
        "serial": serial,
        "target": target,
    }
    row = (values[name] for name in SETTINGS.names or ())
    return np.array([tuple(math.nan if value is None else value for value in row)], SETTINGS)


def allocate(settings: Records, lower: Floats, upper: Floats, seeds: NDArray[np.uint64]) -> Engine:
    """Memory for one run per seed. Slots that no restart reaches are never paged in."""
    chosen = settings[0]
    n, largest = lower.size, int(chosen["population"])
    if chosen["restart"] != NO_RESTART:
        largest = max(largest, MAX_POPULATION)
    slots = largest * (2 if chosen["elitist"] else 1) + 2  # kernels work on pairs of rows
    if chosen["complementary"]:
        slots = max(slots, n + 2)
    count = -(-seeds.size // LANES)
    # An odd number of strips spreads a column of a matrix over all the sets of the cache.
    padded = (-(-n // STRIP) | 1) * STRIP

    runs = np.zeros(count * LANES, RUN)
    runs["seed"][: seeds.size] = seeds
    runs["in_use"][: seeds.size] = True
    runs["column"] = np.arange(runs.size)
    vectors = aligned_zeros(5, count, padded)  # mean to best_point
    matrices = aligned_zeros(2, count, padded, padded)  # covariance, factor
    candidates = aligned_zeros(2, count, slots, padded)  # steps, points
    numbers = aligned_zeros(3, count, slots)  # lengths, values, weights
    packs = Packs._make([runs.reshape(count, LANES), *vectors, *matrices, *candidates, *numbers])
    keys, order, mean_shares, covariance_shares = aligned_zeros(4, slots)
    scratch = Scratch(
        _zeros(slots * padded // 2 + 32, np.uint64),
        _zeros(LANES * (slots * padded + 64), np.float32).reshape(LANES, -1),
        aligned_zeros(slots, padded),
        keys,
        order,
        mean_shares,
        covariance_shares,
        np.zeros(slots, np.int64),
    )
    sequence = quasi_random_table(_OPTIONS["sampler"][chosen["sampler"]], n)
    return Engine(settings, lower, upper, sequence, packs, scratch)


def _zeros(size: int, kind: type) -> NDArray[Any]:
    """Large arrays are mostly room for restarts: mapping them spares clearing the unused part."""
    length = size * np.dtype(kind).itemsize
    if length < 1 << 19:
        return np.zeros(size, kind)
    return np.frombuffer(mmap.mmap(-1, length, access=mmap.ACCESS_COPY), kind)


def aligned_zeros(*shape: int) -> Floats:
    """Zeros of shape (*shape, LANES) that start on a cache line, so that no load straddles two."""
    size = math.prod(shape) * LANES
    memory = _zeros(size + 8, np.float64)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + size].reshape(*shape, LANES)


def set_start(engine: Engine, x0: ArrayLike) -> None:
    """Centre every run's first search on `x0`, which is in the user's units."""
    start, lower, upper = np.asarray(x0, dtype=float), engine.lower, engine.upper
    if start.shape != lower.shape:
        raise ValueError(f"x0 must hold {lower.size} numbers, but its shape is {start.shape}")
    inside = (lower <= start) & (start <= upper)
    if not inside.all():
        i = inside.argmin()
        raise ValueError(f"x0[{i}] = {start[i]} is outside its bounds [{lower[i]}, {upper[i]}]")
    engine.packs.mean[:, : lower.size] = ((start - lower) / (upper - lower))[:, None]


def user_units(engine: Engine, unit: Floats) -> Floats:
    """Points of the unit cube, padded or not, exactly as `ask` scales them."""
    lower, upper = engine.lower, engine.upper
    return np.minimum(lower + unit[..., : lower.size] * (upper - lower), upper)
