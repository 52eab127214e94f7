"""Deals a seeded deck of faults out over jobs, until it is used up."""

import contextlib
import itertools
import shutil
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import psutil

from benchmarks.faults.kinds import FAULTS, MEMORY, MEMORY_MONITOR, Fault, signal_driver
from benchmarks.faults.trial import Broken, Trial

# A command, and its changes to study.toml.
JOBS = {
    "run": ("run",),
    "landscape": ("landscape",),
    "run, auto": ("run", "optimizer.preset=auto"),
    "run, scenarios": (
        *("run", "simulator.seed_input=seed", "optimizer.iterations=30", "pool.seats=12"),
        *("scenarios.dry.inputs.mu=1", "scenarios.wet.inputs.mu=0.6"),
        *("constraints.level.output=pitch", "constraints.level.at_most=0.5"),
    ),
    "tune": ("tune",),
    "transfer": ("transfer", "landscape.samples=64", "optimizer.iterations=10", "tuning.trials=24"),
}
CHEAP_SHARE = 2.5  # faults of each kind that needs no new Ray, for one of each kind that does
MOST_PER_TUNING = 4  # it has no workers, and would use up the faults that strike a driver
EVICTIONS_PER_LAUNCH = 4


@dataclass
class Tally:
    faults: Counter[tuple[str, str]] = field(default_factory=Counter)  # by kind and job
    jobs: int = 0
    results: int = 0
    repeated: int = 0
    longest_afterlife: float = 0.0
    broken: list[str] = field(default_factory=list)


def make_deck(size: int, dice: Random) -> list[Fault]:
    """The kinds take turns, so that chance decides only their order."""
    turns = [
        (turn / (1 if fault.restarts_ray else CHEAP_SHARE), place)
        for place, fault in enumerate(FAULTS)
        for turn in range(size)
    ]
    return dice.sample([FAULTS[place] for _, place in sorted(turns)[:size]], size)


def run_unbroken(folder: Path, words: Sequence[str]) -> Trial:
    trial = Trial(folder, words)
    trial.hurry()
    trial.launch("pool.backend=inline", "pool.timeout=1h")
    trial.check_ending([0])
    return trial


class Lane:
    """Runs one job after another."""

    def __init__(self, deck: list[Fault], seed: int, *, tmpfs: bool = False) -> None:
        self.deck, self.dice, self.tmpfs = deck, Random(seed), tmpfs
        self.tally = Tally()

    def play(self, folder: Path, unbroken: Sequence[tuple[str, Trial]]) -> Tally:
        for number, (job, model) in enumerate(itertools.cycle(unbroken)):
            if not self.deck:
                break
            if job == "tune" and not any(map(_suits_a_tuning, self.deck)):
                continue
            trial = Trial(folder / str(number), model.words)
            try:
                self.carry_out(job, trial, model)
                shutil.rmtree(trial.folder)
            except Broken as error:
                self.tally.broken.append(f"{trial.folder}: {error}")
                print(self.tally.broken[-1], flush=True)
        return self.tally

    def carry_out(self, job: str, trial: Trial, unbroken: Trial) -> None:
        self.job, self.trial, self.struck = job, trial, 0
        with self._own_disk():
            try:
                while self._launch_and_break() != 0:
                    pass
                self.tally.repeated += trial.check_result(unbroken)
            finally:
                trial.abort()
        self.tally.jobs += 1
        self.tally.results += len(trial.stored)
        self.tally.longest_afterlife = max(self.tally.longest_afterlife, trial.longest_afterlife)

    def _launch_and_break(self) -> int:
        trial, ending = self.trial, None
        evictions, endings = self.deck.count(MEMORY), sum(bool(f.exits) for f in self.deck)
        is_pressed = self.job != "tune" and (
            self.dice.random() * endings * EVICTIONS_PER_LAUNCH < 2 * evictions
        )
        trial.launch(variables=MEMORY_MONITOR if is_pressed else {})
        if is_pressed:
            ending = self._under_memory_pressure()
        while not ending and trial.wait_for_results(3) and trial.sleep(self.dice.uniform(0, 0.5)):
            fault = self._strike(self._suits_the_job)
            if not self.deck:
                trial.hurry()
            if fault and fault.exits:
                ending = fault
            elif self.deck and set(self.deck) == {MEMORY} and self.job != "tune":
                ending = self._stop()
        trial.check_ending([0, *(ending.exits if ending else [])])
        return trial.driver.returncode

    def _under_memory_pressure(self) -> Fault:
        """Ray's threshold holds until it ends, so a fault that needs no progress then ends it."""
        began = time.time()
        self.trial.wait(lambda: self.trial.processes("raylet"), "Ray")
        for _ in range(EVICTIONS_PER_LAUNCH):
            self._strike(lambda fault: fault == MEMORY)
        self.trial.unsafe.append((began, time.time()))
        signals = ("driver killed", "SIGTERM", "terminal closed")
        return self._strike(lambda fault: fault.name in signals) or self._stop()

    def _stop(self) -> Fault:
        """Not counted as a fault."""
        signal_driver(signal.SIGKILL, self.trial, self.dice)
        return next(fault for fault in FAULTS if fault.name == "driver killed")

    def _suits_the_job(self, fault: Fault) -> bool:
        if self.job == "tune":
            return _suits_a_tuning(fault) and self.struck < MOST_PER_TUNING
        return fault != MEMORY

    def _strike(self, suits: Callable[[Fault], bool]) -> Fault | None:
        fault = next(filter(suits, self.deck), None)
        if fault is None or not self.trial.is_running:
            return None
        self.deck.remove(fault)
        has_struck = False
        with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):  # it ended just before
            has_struck = fault.strike(self.trial, self.dice)
        if not has_struck:
            self.deck.append(fault)
            return None
        self.tally.faults[fault.name, self.job] += 1
        self.struck += 1
        print(time.strftime("%X"), self.trial.folder, self.job, fault.name, sep="  ", flush=True)
        return fault

    @contextlib.contextmanager
    def _own_disk(self) -> Iterator[None]:
        if not self.tmpfs:
            yield
            return
        disk = self.trial.disk
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk], check=True)
        try:
            yield
        except Broken:
            shutil.copytree(self.trial.out, disk.with_name("out"))
            raise
        finally:
            subprocess.run(["umount", "--lazy", disk], check=True)


def _suits_a_tuning(fault: Fault) -> bool:
    return bool(fault.exits) and "guardians" not in fault.name
