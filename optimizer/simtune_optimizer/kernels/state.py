"""The memory of the kernels: one record of settings, one per run, and the arrays of each group."""

import dataclasses
import math
import mmap
from typing import Any, NamedTuple, get_args, get_type_hints

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simtune_optimizer.arrays import Floats
from simtune_optimizer.config import CMAConfig
from simtune_optimizer.formulas import divide_up
from simtune_optimizer.kernels.draws import quasi_random_table
from simtune_optimizer.kernels.lanes import LANES, STRIP

Record = Any  # one element of a structured array; compiled code reads its fields as attributes
Records = Any

PROBES = 2  # TPA's, in the first slots: forward, then backward
INFEASIBLE = 1e200  # values from here up stand for constraint violations
MAX_POPULATION = 4000  # restarts grow no further, which bounds memory
_CACHE_LINE = 64  # bytes
_SMALLEST_MAPPED = 1 << 19  # bytes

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


# CMAConfig's fields, with NaN for None, and then the problem's sizes and the target.
# A serial budget counts single evaluations, so it has one seat.
SETTINGS = np.dtype(
    [
        (field.name, np.int64 if field.name in (*_OPTIONS, "population") else np.float64)
        for field in dataclasses.fields(CMAConfig)
    ]
    + _fields(np.int64, "dimension", "seats", "iterations", "serial")
    + _fields(np.float64, "target"),
    align=True,
)

# The fields of a run that `CMAES.state` stores by name. The names are a file format.
STORED_FIELDS: list[tuple[str, type]] = [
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
    ("level_generations", np.int64),  # flat ones in a row: their values hardly differ
    ("stalled_generations", np.int64),  # in a row, with no better best or median
    ("small_regime", np.int64),  # this and the next three are BIPOP's
    ("small_evaluations", np.int64),
    ("large_evaluations", np.int64),
    ("large_population", np.float64),
    ("sigma", np.float64),
    ("success", np.float64),  # the smoothed signal of TPA or MSR
    ("progress", np.float64),  # the smoothed signal that `settle` acts on
    ("narrowing", np.float64),  # by how much `finish` has lowered the log step size
    ("lowest", np.float64),  # this and the next: among this generation's values so far
    ("highest", np.float64),
    ("last_median", np.float64),
    ("best_median", np.float64),  # since the last restart
    ("restart_best", np.float64),  # over the finished generations since the last restart
    ("best_value", np.float64),
]
# The fields that follow from the settings and the population. `iteration.prepare` restores them.
_DERIVED_FIELDS: list[tuple[str, type]] = [
    ("cautious", np.int64),  # set by the guard: the rates are the textbook's
    ("rank_count", np.int64),  # how many ranks have a weight
    ("parents", np.int64),
    *_fields(np.float64, "mueff", "c1", "cc", "cmu", "csigma", "damping"),
]
_WORKING_FIELDS: list[tuple[str, type]] = [
    ("offered", np.int64),  # how many candidates the next `ask` hands out; 0 once the run has ended
    ("drawing", np.int64),  # whether this `ask` draws a new generation
    ("complete", np.int64),  # whether this `tell` has ended a generation
    ("learning", np.int64),  # whether that generation's values differ, so that it is learnt from
    ("ranked", np.int64),  # how many of its candidates were ranked
    ("budget_needed", np.int64),  # the smallest budget under which the run gets this far
    ("size", np.int64),  # how many candidates of that generation were evaluated
    ("median", np.float64),  # of its ranked values
    ("decay", np.float64),  # the factor on the old covariance in its update
    ("h_sigma", np.float64),  # 0 while the covariance path is stalled, else 1
    ("in_use", np.int64),  # 0 for the lanes that only fill up the last group
    ("column", np.int64),  # in the arrays of `ask` and `tell`
    ("evaluations_to_target", np.int64),  # 0 until the target is reached
]
RUN = np.dtype(STORED_FIELDS + _DERIVED_FIELDS + _WORKING_FIELDS, align=True)

# One new best value. `budget_needed` is the smallest budget under which a run gets this far.
IMPROVEMENT = np.dtype([*_fields(np.int64, "run", "evaluation", "budget_needed"), ("value", float)])


class Groups(NamedTuple):
    """The runs' arrays, each (groups, ..., LANES). Zeros pad the coordinates to whole strips.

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
    """Working memory that the groups use in turn."""

    words: NDArray[np.uint64]  # random bits
    normals: NDArray[np.float32]  # (LANES, draws)
    vectors: Floats  # (slots, coordinates, LANES)
    keys: Floats  # by rank: the values. This and the next three are (slots, LANES)
    order: Floats  # by rank: the slots
    mean_weights: Floats  # by slot
    covariance_weights: Floats  # by slot
    rows: NDArray[np.int64]  # the slots that have a weight


class CMAMemory(NamedTuple):
    """Everything the kernels need for one block of runs."""

    settings: Records
    lower: Floats
    upper: Floats
    sequence: NDArray[np.uint32]  # empty unless the sampler is quasi-random
    groups: Groups
    scratch: Scratch


def checked_box(lower: ArrayLike, upper: ArrayLike) -> tuple[Floats, Floats]:
    """Return the bounds as arrays, or raise a ValueError that names the first bad one."""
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
    """Return the settings as compiled code reads them. A serial budget counts evaluations."""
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
    row = [math.nan if values[name] is None else values[name] for name in SETTINGS.names or ()]
    return np.array([tuple(row)], SETTINGS)


def allocate(
    settings: Records, lower: Floats, upper: Floats, seeds: NDArray[np.uint64]
) -> CMAMemory:
    """Allocate the memory for one run per seed.

    Slots that no restart reaches are never paged in.
    """
    chosen = settings[0]
    n, largest = lower.size, int(chosen["population"])
    if chosen["restart"] != NO_RESTART:
        largest = max(largest, MAX_POPULATION)
    slots = largest * (2 if chosen["elitist"] else 1) + 2  # kernels work on pairs of rows
    if chosen["complementary"]:
        slots = max(slots, n + 2)
    count = divide_up(seeds.size, LANES)
    # An odd number of strips spreads a column of a matrix over all the sets of the cache.
    padded = (divide_up(n, STRIP) | 1) * STRIP

    runs = np.zeros(count * LANES, RUN)
    runs["seed"][: seeds.size] = seeds
    runs["in_use"][: seeds.size] = True
    runs["column"] = np.arange(runs.size)
    vectors = aligned_zeros(5, count, padded)  # mean to best_point
    matrices = aligned_zeros(2, count, padded, padded)  # covariance, factor
    candidates = aligned_zeros(2, count, slots, padded)  # steps, points
    numbers = aligned_zeros(3, count, slots)  # lengths, values, weights
    groups = Groups._make([runs.reshape(count, LANES), *vectors, *matrices, *candidates, *numbers])
    keys, order, mean_weights, covariance_weights = aligned_zeros(4, slots)
    scratch = Scratch(
        _zeros(slots * padded // 2 + 32, np.uint64),
        _zeros(LANES * (slots * padded + 64), np.float32).reshape(LANES, -1),
        aligned_zeros(slots, padded),
        keys,
        order,
        mean_weights,
        covariance_weights,
        np.zeros(slots, np.int64),
    )
    sequence = quasi_random_table(_OPTIONS["sampler"][chosen["sampler"]], n)
    return CMAMemory(settings, lower, upper, sequence, groups, scratch)


def _zeros(size: int, kind: type) -> NDArray[Any]:
    """Return an array of zeros, which is memory-mapped if it is large.

    Large arrays are mostly room for restarts, and mapping spares clearing the unused part.
    """
    length = size * np.dtype(kind).itemsize
    if length < _SMALLEST_MAPPED:
        return np.zeros(size, kind)
    return np.frombuffer(mmap.mmap(-1, length, access=mmap.ACCESS_COPY), kind)


def aligned_zeros(*shape: int) -> Floats:
    """Return zeros of shape (*shape, LANES) that start on a cache line, for faster loads."""
    size = math.prod(shape) * LANES
    buffer = _zeros(size + _CACHE_LINE // 8, np.float64)
    bytes_to_next_line = -buffer.ctypes.data % _CACHE_LINE
    start = bytes_to_next_line // buffer.itemsize
    return buffer[start : start + size].reshape(*shape, LANES)


def set_start(memory: CMAMemory, x0: ArrayLike) -> None:
    """Centre every run's first search on `x0`, which is in the user's units."""
    start, lower, upper = np.asarray(x0, dtype=float), memory.lower, memory.upper
    if start.shape != lower.shape:
        raise ValueError(f"x0 must hold {lower.size} numbers, but its shape is {start.shape}")
    inside = (lower <= start) & (start <= upper)
    if not inside.all():
        i = inside.argmin()
        raise ValueError(f"x0[{i}] = {start[i]} is outside its bounds [{lower[i]}, {upper[i]}]")
    memory.groups.mean[:, : lower.size] = ((start - lower) / (upper - lower))[:, None]


def user_units(memory: CMAMemory, unit: Floats) -> Floats:
    """Scale points of the unit cube, padded or not, to the user's box exactly as `ask` does."""
    lower, upper = memory.lower, memory.upper
    return np.minimum(lower + unit[..., : lower.size] * (upper - lower), upper)
