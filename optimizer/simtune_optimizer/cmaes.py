"""One CMA-ES run through ask and tell, with a state that can be stored."""

import operator
from collections.abc import Mapping
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simtune_optimizer.arrays import Floats
from simtune_optimizer.config import CMAConfig
from simtune_optimizer.kernels import iteration
from simtune_optimizer.kernels.lanes import LANES
from simtune_optimizer.kernels.run_view import RunView
from simtune_optimizer.kernels.state import (
    IMPROVEMENT,
    INFEASIBLE,
    MAX_POPULATION,
    CMAMemory,
    allocate,
    checked_box,
    set_start,
    settings_record,
    user_units,
)
from simtune_optimizer.presets import preset
from simtune_optimizer.stepping import Stepper

_NOTE_PREFIX = "note_"
_ONLY_GROUP = np.zeros(1, np.int64)
_STEP_CHANGES = 0.25  # at least this many stepped coordinates of a candidate leave their step


class Best(NamedTuple):
    """The lowest finite, feasible value so far and its point. Until there is one: inf, at NaN."""

    x: Floats
    value: float


class CMAES:
    """Minimise inside a box. One `ask` and its `tell` are one iteration of at most `seats` points.

    `config` is a CMAConfig or a preset's name. Without `x0` the search starts at a random point.
    `resolution` is the step to which the caller rounds each coordinate, or 0: the search stays wide
    enough to reach the neighbouring steps.
    """

    def __init__(
        self,
        lower: ArrayLike,
        upper: ArrayLike,
        config: CMAConfig | str = "auto",
        *,
        iterations: int,
        seats: int = 30,
        x0: ArrayLike | None = None,
        seed: int = 1,
        resolution: ArrayLike | None = None,
    ) -> None:
        low, high = checked_box(lower, upper)
        iterations, seats = operator.index(iterations), operator.index(seats)
        if isinstance(config, str):
            config = preset(
                config,
                dimension=low.size,
                seats=seats,
                iterations=iterations,
                has_start=x0 is not None,
            )
        self.config = config
        self.notes: dict[str, Floats] = {}  # the caller's own arrays, which `state` includes
        settings = settings_record(config, low.size, seats, iterations)
        seeds = np.array([operator.index(seed) % 2**64], np.uint64)
        self._least_spreads = _least_spreads(resolution, high - low)
        self._x = np.zeros((seats, low.size, LANES))
        self._values = np.zeros((seats, LANES))
        self._log = np.zeros(seats, IMPROVEMENT)
        self._use_memory(allocate(settings, low, high, seeds), asked=False)
        if x0 is not None:
            set_start(self._memory, x0)

    def _use_memory(self, memory: CMAMemory, asked: bool) -> None:
        """Work on this memory from now on. `asked` says whether points are waiting for values."""
        iteration.prepare(memory, len(self._x))
        self._memory, self._view = memory, RunView(memory)
        self._run = self._view.record
        self._stepper = Stepper(memory, self.config, len(self._x))
        self._asked = asked and not self.done

    def ask(self) -> Floats:
        """Return the next iteration's points as (candidates, n), the same until they are told."""
        if self.done:
            raise ValueError(f"the run has ended ({self.stop_reason}): check `done` before `ask`")
        if not self._run["sampled"]:
            self._keep_spreads()
        self._stepper.ask(_ONLY_GROUP, self._x)
        self._asked = True
        return self._x[: self._run["offered"], :, 0].copy()

    def _keep_spreads(self) -> None:
        """Widen the coordinates whose candidates would all round to the same step."""
        if not self._least_spreads.any():
            return
        self._view.raise_variances((self._least_spreads / self.sigma) ** 2)
        iteration.prepare(self._memory, len(self._x))

    def know(self, x: ArrayLike, value: float, violation: float = 0.0) -> None:
        """Take a point that was evaluated beforehand. A `guarded` search returns to it if lost."""
        ranked = _with_violations(np.array([value], float), np.array([violation], float))[0]
        for assistant in self._stepper.assistants:
            if assistant.guard and np.isfinite(ranked):
                assistant.guard.add_known_point(
                    self._in_unit_cube(np.atleast_2d(x), 1)[0], float(ranked)
                )

    def tell(
        self,
        values: ArrayLike,
        violations: ArrayLike | None = None,
        *,
        excesses: ArrayLike | None = None,
        moved_to: ArrayLike | None = None,
    ) -> None:
        """Take one value per asked point, in the same order. NaN and infinities rank last.

        A point with a violation above zero ranks behind the feasible ones, by its violation.
        `excesses` has a row for each point: how far it is beyond each limit, or below 0 if within.
        The model keeps to those limits. `moved_to` has the points that were really evaluated, if
        the caller had to move some.
        """
        if not self._asked:
            raise ValueError("there are no points waiting for values: call `ask` before `tell`")
        told, count = np.asarray(values, dtype=float), int(self._run["offered"])
        if told.shape != (count,):
            raise ValueError(
                f"`tell` needs {count} values, one per asked point, but got shape {told.shape}"
            )
        broken = np.zeros(count) if violations is None else np.asarray(violations, dtype=float)
        self._values[:count, 0] = _with_violations(told, broken)
        if excesses is None:  # a violation of 0 does not say how far within the limits a point is
            excesses = np.where(broken == 0, np.nan, broken)[:, None]
        excesses = np.asarray(excesses, dtype=float)
        if excesses.ndim != 2 or len(excesses) != count:
            raise ValueError(f"`tell` needs {count} rows of excesses, not shape {excesses.shape}")
        if moved_to is not None:
            slots = slice(self._run["told"], self._run["told"] + count)
            self._view.set_points(slots, self._in_unit_cube(moved_to, count))
        for assistant in self._stepper.assistants:
            assistant.add_outputs(told, excesses)
        self._stepper.tell(_ONLY_GROUP, self._values, self._log)
        self._asked = False

    def _in_unit_cube(self, points: ArrayLike, count: int) -> Floats:
        """Check `count` points in the user's units, and scale and clip them to the unit cube."""
        x, lower, upper = np.asarray(points, dtype=float), self._memory.lower, self._memory.upper
        if x.shape != (count, lower.size) or not np.isfinite(x).all():
            raise ValueError(f"expected {count} points of {lower.size} finite numbers, not {x}")
        unit: Floats = np.clip((x - lower) / (upper - lower), 0, 1)
        return unit

    @property
    def done(self) -> bool:
        """Whether there is nothing more to ask."""
        return not self._run["offered"]

    @property
    def stop_reason(self) -> Literal["budget", "converged"] | None:
        """Why the run is done: no room for another generation, or a collapsed distribution."""
        if not self.done:
            return None
        return "converged" if self._run["converged"] else "budget"

    @property
    def best(self) -> Best:
        """The best point told so far."""
        value = float(self._run["best_value"])
        x = user_units(self._memory, self._view.best_point)
        return Best(x, value) if value < INFEASIBLE else Best(np.full_like(x, np.nan), np.inf)

    @property
    def mean(self) -> Floats:
        """The centre of the search, in the user's units."""
        return user_units(self._memory, self._view.mean)

    @property
    def sigma(self) -> float:
        """The step size, as a fraction of each range."""
        return float(self._run["sigma"])

    @property
    def iteration(self) -> int:
        """How many iterations have been told."""
        return int(self._run["iteration"])

    @property
    def evaluations(self) -> int:
        """How many values have been told."""
        return int(self._run["evaluations"])

    @property
    def repairs(self) -> int:
        """How often a degenerate covariance was repaired."""
        return int(self._run["repairs"])

    @property
    def restarts(self) -> int:
        """How often IPOP or BIPOP started again."""
        return int(self._run["restarts"])

    def state(self) -> dict[str, NDArray[Any]]:
        """Return a copy of all that the run has learnt, in the unit cube. It holds no setting."""
        state = self._view.state()
        state["asked"] = np.array(self._asked)
        for assistant in self._stepper.assistants:
            for part in assistant.stateful_parts():
                state |= part.state()
        state |= {_NOTE_PREFIX + name: note.copy() for name, note in self.notes.items()}
        return state

    def restore(self, state: Mapping[str, ArrayLike]) -> None:
        """Go on from `state()`, under this object's settings and budget."""
        needed = self._view.state().keys() | {"asked"}
        if missing := needed - state.keys():
            raise ValueError(f"this is not a CMAES state: it has no {min(missing)!r}")
        old = self._memory
        memory = allocate(old.settings, old.lower, old.upper, np.zeros(1, np.uint64))
        view = RunView(memory)
        view.restore_fields(state)
        self._check_population(view.record)
        view.restore_arrays(state)
        self._use_memory(memory, asked=bool(state["asked"]))
        for assistant in self._stepper.assistants:
            for part in assistant.stateful_parts():
                part.restore(state)
            if assistant.guard:
                assistant.guard.update_caution()
        iteration.prepare(memory, len(self._x))  # a cautious run has other rates
        notes = (name for name in state if name.startswith(_NOTE_PREFIX))
        self.notes = {name.removeprefix(_NOTE_PREFIX): np.array(state[name]) for name in notes}
        if self._run["elites"] != self._run["parents"] or not self.config.elitist:
            view.drop_elites()  # they were chosen under other settings

    def _check_population(self, run: Any) -> None:
        """Raise ValueError unless a restored run's population is possible under these settings."""
        first = int(self._memory.settings[0]["population"])
        restarted = run["restarts"] > 0 and self.config.restart != "none"
        largest = max(first, MAX_POPULATION) if restarted else first
        if not (first <= run["population"] <= largest and 0 <= run["told"] < run["population"]):
            raise ValueError(
                f"the state has a population of {run['population']} with {run['told']} told, "
                f"which does not fit these settings' population of {first}"
            )


def _least_spreads(resolution: ArrayLike | None, widths: Floats) -> Floats:
    """Return the standard deviation, in box widths, that keeps each stepped coordinate moving."""
    steps = np.zeros_like(widths) if resolution is None else np.asarray(resolution, dtype=float)
    if steps.shape != widths.shape or not (np.isfinite(steps) & (steps >= 0)).all():
        raise ValueError(f"resolution must hold {widths.size} numbers of 0 or more, not {steps}")
    chance = _STEP_CHANGES / max(int(np.count_nonzero(steps)), 1)
    return steps / widths / 2 / NormalDist().inv_cdf(1 - chance / 2)


def _with_violations(values: Floats, violations: Floats) -> Floats:
    """Return one number to rank each point by: its value, or its violation, scaled above those."""
    if violations.shape != values.shape:
        raise ValueError(f"`tell` needs {values.size} violations, but got shape {violations.shape}")
    penalties = INFEASIBLE * np.clip(1e50 * np.minimum(violations, 1e60), 1, 1e100)
    return np.where(violations <= 0, values, penalties)
