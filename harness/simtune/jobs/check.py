"""`simtune check`: before a long run, does it start, what will it cost, does each value matter."""

import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil
from rich.filesize import decimal

from simtune.errors import JobError
from simtune.jobs.monitor import Monitor, open_monitor
from simtune.jobs.wording import counted, duration
from simtune.pool.footprint import Footprint
from simtune.pool.opening import count_workers, open_simulator_pool, receipts_of
from simtune.pool.pool import Attempt, Pool, seat_log
from simtune.study.identity import hash_files
from simtune.study.parameters import Parameter
from simtune.study.reading import Overrides, default_folder, read_study
from simtune.study.study import Study

NOISE_MARGIN = 2  # a change within this many baseline-to-baseline differences proves nothing
BYTES_PER_NUMBER = 60  # in the store and the exported table together


@dataclass(frozen=True)
class Findings:
    baseline: float
    is_deterministic: bool
    dead_parameters: list[str]  # those that left the objective as it was
    run_seconds: float  # estimated


def check(
    study: str | Path | Study,
    out: str | Path | None = None,
    *,
    overrides: Overrides | None = None,
    say: Callable[[str], object] = print,
) -> Findings:
    """Try a study before a long run. Only logs are written, to `out`."""
    source, study = study, read_study(study, overrides)
    simulator = study.require_simulator()
    for line in simulator.describe():
        say(line)
    simulator.preflight()
    hash_files(simulator.files())  # refuses a missing file
    folder = Path(out or default_folder(source, study)).absolute() / "check"
    for receipt in receipts_of(folder).glob("*"):
        receipt.unlink()  # a check is of the model as it is now
    workers = count_workers(study.pool, simulator.memory_per_worker)
    moves = len(study.parameters)
    say(
        f"This check takes {counted(moves + 2, 'simulation')} in "
        f"{1 + math.ceil((moves + 1) / workers)} rounds on {counted(workers, 'worker')}, "
        "and two more for each parameter that seems to change nothing."
    )
    with (
        open_simulator_pool(study, folder, workers=1) as pool,
        open_monitor(folder, visible=True) as monitor,
    ):
        return _Check(study, pool, monitor, say).carry_out(workers)


class _Check:
    def __init__(self, study: Study, pool: Pool, monitor: Monitor, say: Callable[[str], object]):
        self.study, self.pool, self.monitor, self.say = study, pool, monitor, say
        self.keys = itertools.count()
        self.footprint = Footprint(seat_log(pool.logs, 0))
        self.seconds: list[float] = []

    def carry_out(self, workers: int) -> Findings:
        baseline = self._start_one_worker()
        self.pool.grow(min(workers, len(self.study.parameters) + 1))
        moves = [(name, _nudged(p)) for name, p in self.study.parameters.items()]
        *moved, again = self._simulate([*({name: value} for name, value in moves), {}])
        noise = self._compare_baselines(baseline, again)
        dead = self._find_dead(baseline, noise, dict(zip(moves, moved, strict=True)))
        return Findings(_objective(baseline), noise == 0, dead, self._estimate(baseline, workers))

    def _start_one_worker(self) -> Attempt:
        began = time.monotonic()
        (baseline,) = self._simulate([{}])
        self._require_success(baseline, "The baseline")
        self.say(
            f"The first worker started in {duration(time.monotonic() - began - baseline.seconds)}."
        )
        self.say(f"The baseline gives {_objective(baseline):.6g} in {duration(baseline.seconds)}.")
        return baseline

    def _compare_baselines(self, baseline: Attempt, again: Attempt) -> float:
        self._require_success(again, "The baseline, run a second time,")
        noise = abs(_objective(again) - _objective(baseline))
        self.say(
            f"It is not deterministic: a second run differs by {noise:.3g}."
            if noise
            else "It is deterministic: a second run gives the same."
        )
        return noise

    def _find_dead(
        self, baseline: Attempt, noise: float, tried: dict[tuple[str, float], Attempt]
    ) -> list[str]:
        def matters(attempt: Attempt) -> bool:
            change = abs(_objective(attempt) - _objective(baseline)) if attempt.value else math.inf
            return change > NOISE_MARGIN * noise

        # A small move may stay on a plateau, so a suspect is tried at both its bounds as well.
        suspects = {n: self.study.parameters[n] for (n, _), a in tried.items() if not matters(a)}
        moves = [(name, bound) for name, p in suspects.items() for bound in (p.lower, p.upper)]
        tried |= zip(moves, self._simulate([{name: value} for name, value in moves]), strict=True)
        for (name, value), attempt in tried.items():
            if attempt.status != "ok":
                self.say(f"{name} = {value:g} ends in {attempt.status}: {attempt.message}")
        alive = {name for (name, _), attempt in tried.items() if matters(attempt)}
        dead = [name for name in suspects if name not in alive]
        self._explain_dead(dead, noise)
        return dead

    def _explain_dead(self, dead: list[str], noise: float) -> None:
        if not dead:
            self.say("Every parameter changes the objective.")
            return
        self.say(f"These change nothing{' beyond the noise' if noise else ''}: {', '.join(dead)}")
        for cause in [
            "the model never reads it, or reads it under another name",
            "it acts only on other outputs, or in situations that this simulation does not reach",
            *self.study.require_simulator().dead_parameter_causes(),
        ]:
            self.say(f"  Possible cause: {cause}")

    def _estimate(self, baseline: Attempt, workers: int) -> float:
        iterations, seats = self.study.optimizer.iterations, self.study.pool.seats
        simulations = 1 + iterations * seats
        # An iteration lasts as long as its share of the work, and never less than its slowest.
        mean = sum(self.seconds) / len(self.seconds)
        seconds = mean + iterations * max(mean * math.ceil(seats / workers), max(self.seconds))
        self.say(
            f"The run: {counted(simulations, 'simulation')} on {counted(workers, 'worker')}, "
            f"about {duration(seconds)}."
        )
        if self.footprint.memory:
            self.say(
                f"Memory: about {decimal(self.footprint.memory)} a worker, "
                f"{decimal(self.footprint.memory * workers)} in all, of this machine's "
                f"{decimal(psutil.virtual_memory().total)}."
            )
        numbers = len(self.study.parameters) + len(baseline.value["outputs"])
        self.say(
            f"Disk: about {decimal(simulations * numbers * BYTES_PER_NUMBER)} of results, and "
            f"{decimal(self.footprint.disk * workers)} of working files."
        )
        return seconds

    def _simulate(self, changes: list[dict[str, float]]) -> list[Attempt]:
        keys = [next(self.keys) for _ in changes]
        for key, change in zip(keys, changes, strict=True):
            self.pool.submit(key, self.study.baseline | change)
        done: dict[int, Attempt] = {}
        for attempts in self.monitor.drain(self.pool):
            self.footprint.sample(now=not self.seconds and bool(attempts))
            done |= {attempt.key: attempt for attempt in attempts if attempt.final}
        self.seconds += [attempt.seconds for attempt in done.values() if attempt.status == "ok"]
        return [done[key] for key in keys]

    def _require_success(self, attempt: Attempt, what: str) -> None:
        if attempt.status != "ok":
            raise JobError(
                f"{what} failed ({attempt.status}): {attempt.message}\nSee {self.pool.logs}"
            )


def _objective(attempt: Attempt) -> float:
    return float(attempt.value["objective"])


def _nudged(parameter: Parameter) -> float:
    """A quarter of the range away from the default, toward the farther bound."""
    lower, upper, start = map(
        parameter.to_axis, (parameter.lower, parameter.upper, parameter.baseline)
    )
    return parameter.from_axis(
        start + math.copysign((upper - lower) / 4, lower + upper - 2 * start)
    )
