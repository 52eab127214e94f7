"""`simtune check`: before a long run, does it start, what will it cost, does each value matter."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil
from rich.filesize import decimal

from simtune.core.errors import JobError, StudyError
from simtune.core.records import Case, Result, Simulation, request_for, result_of
from simtune.core.wording import counted, duration
from simtune.files.frozen_model import FrozenModel, write_archive
from simtune.files.results_folder import (
    CHECK_MARK,
    MODEL_ARCHIVES,
    files_in_the_way,
    is_results_folder,
)
from simtune.pool.footprint import Footprint
from simtune.pool.pool import Pool, seat_log
from simtune.pool.receipts import receipts_of
from simtune.problem.scoring import combine, differ, readings, watched_values
from simtune.problem.space import Space
from simtune.problem.verdict import why_seeds_change_nothing
from simtune.runtime.default_folder import usual_folder
from simtune.runtime.event_loop import EventLoop, open_event_loop
from simtune.runtime.pools import count_workers, open_simulator_pool
from simtune.search.warm_start import read_warm_start
from simtune.study.model_files import survey_model
from simtune.study.reading import Overrides, read_study
from simtune.study.scenarios import FIRST_FRESH_SEED
from simtune.study.study import Study

NOISE_MARGIN = 2  # a change within this many baseline-to-baseline differences proves nothing
MOST_HALVINGS = 6  # of a move that breaks a linear constraint
BYTES_PER_NUMBER = 80  # in the store and the exported table together

Move = tuple[str, float]  # one parameter's name, and the value that it is tried at


@dataclass(frozen=True)
class Findings:
    """What a check found out about a study."""

    baseline: float
    is_deterministic: bool
    dead_parameters: list[str]  # those that left the objective and every limited output as it was
    run_seconds: float  # estimated
    seeds_matter: bool | None = None  # None for a study that has no seeds and declares no noise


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
    folder = Path(out or usual_folder(source, study)).absolute() / "check"
    model = _freeze_model(study, folder)
    if model.files:
        size = decimal(sum(file.size for file in model.files.values()))
        say(f"The model has {counted(len(model.files), 'file')} of {size} in {simulator.home}.")
    for receipt in receipts_of(folder).glob("*"):
        receipt.unlink()  # a check is of the model as it is now
    workers = count_workers(study.pool, simulator.memory_per_worker)
    for line in _describe_budget(study):
        say(line)
    for line in _describe_own_cost(study, workers):
        say(line)
    with (
        open_simulator_pool(study, model, folder, workers=1) as pool,
        open_event_loop(folder, visible=True) as loop,
    ):
        return _Check(study, pool, loop, say).carry_out(workers)


def _freeze_model(study: Study, folder: Path) -> FrozenModel:
    """Archive the model in the check's folder, in place of the last check's."""
    is_ours = is_results_folder(folder) or receipts_of(folder).is_dir()  # 0.1 left no mark
    if not is_ours and (present := files_in_the_way(folder)):
        raise StudyError(f"{present[0]} is in the way. Choose another folder with --out.")
    model = survey_model(study, folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CHECK_MARK).touch()
    except OSError as error:
        raise StudyError(f"Cannot write to {folder}: {error.strerror}") from error
    for archive in folder.glob(MODEL_ARCHIVES):
        archive.unlink()
    return write_archive(model, study.require_simulator().home, folder)


def _describe_budget(study: Study) -> Iterator[str]:
    """Say how the budget will be spent, where that is not simply one candidate a seat."""
    schedule = study.schedule()
    cases = len(study.cases())
    seats = study.pool.seats
    if cases > 1:
        yield (
            f"A candidate takes {cases} simulations, so {schedule.batch_size} of them fill "
            f"{schedule.batch_size * cases} of the {schedule.batch_length * seats} seats of "
            f"{counted(schedule.batch_length, 'iteration')}. The run tries up to "
            f"{counted(schedule.batch_size * schedule.batches, 'candidate')}."
        )
    if schedule.noise_checks_after:
        measuring = counted(
            len(schedule.noise_checks_after) * schedule.noise_check_length, "iteration"
        )
        yield f"The search spends {measuring} on measuring the noise of the limited outputs."
    if schedule.validation:
        yield f"The last {schedule.validation} iterations validate the result on fresh seeds."
    elif study.is_random and study.validation.iterations is None:
        yield "The run has too few iterations to validate its result on fresh seeds."
    if study.warm_start:
        warm = read_warm_start(study, study.warm_start)
        yield f"The search starts from the best of {counted(warm.results, 'old result')}."
        yield from warm.unmatched_note(study)


def _describe_own_cost(study: Study, workers: int) -> Iterator[str]:
    """Say how many simulations the check itself takes."""
    # One move of each parameter, the baseline twice, and perhaps the baseline on another seed.
    points = len(study.free) + 2 + study.is_random
    cases = len(_first_cases(study))
    rounds = cases + math.ceil((points - 1) * cases / workers)
    yield (
        f"This check takes {counted(points * cases, 'simulation')} in {rounds} rounds on "
        f"{counted(workers, 'worker')}, and {'two' if cases == 1 else 2 * cases} more for each "
        "parameter that seems to change nothing."
    )
    if study.is_random:
        yield f"If the seed seems to change nothing, it takes {len(study.free) * cases} more."


def _first_cases(study: Study) -> list[Case]:
    """Return each scenario on its first seed, since a parameter may matter in only one."""
    first = {case.scenario: case for case in reversed(study.cases())}
    return list(reversed(first.values()))


class _Check:
    """The simulations of one check, and what it says about them."""

    def __init__(self, study: Study, pool: Pool, loop: EventLoop, say: Callable[[str], object]):
        self.study = study
        self.pool = pool
        self.loop = loop
        self.say = say
        self.space = Space(study)
        self.cases = _first_cases(study)
        self.keys = itertools.count()
        self.fresh_seeds = itertools.count(FIRST_FRESH_SEED)
        self.footprint = Footprint(seat_log(pool.logs, 0))
        self.seconds: list[float] = []  # of each successful simulation

    def carry_out(self, workers: int) -> Findings:
        """Simulate the baseline and a move of each parameter, and report what they show."""
        baseline = self._start_one_worker()
        self.pool.grow(min(workers, (len(self.study.free) + 1) * len(self.cases)))
        moves = [(name, self._nudged_value(name)) for name in self.study.free]
        changes = [{name: value} for name, value in moves]
        *moved, again = self._simulate([*changes, {}])  # the last is the baseline again
        noise = self._compare_baselines(baseline, again)
        tried = dict(zip(moves, moved, strict=True))
        seeds_matter = None
        if self.study.is_random:
            seeds_matter = differ(self.study, baseline, again) or self._try_seeds(baseline, tried)
        dead = self._find_dead(baseline, noise, tried)
        seconds = self._estimate(baseline, workers)
        return Findings(baseline.objective or 0.0, not any(noise), dead, seconds, seeds_matter)

    def _start_one_worker(self) -> Result:
        """Simulate the baseline on the first worker, report it, and return its result."""
        began = time.monotonic()
        (baseline,) = self._simulate([{}])
        self._require_success(baseline, "The baseline")
        self.say(
            f"The first worker started in {duration(time.monotonic() - began - baseline.seconds)}."
        )
        self.say(f"The baseline gives {baseline.objective:.6g} in {duration(baseline.seconds)}.")
        for reading in readings(self.study, baseline.outputs, baseline.outputs):
            verdict = "breaks" if reading.excess > 0 else "keeps to"
            self.say(f"  It {verdict} {reading.constraint}: {reading}.")
        return baseline

    def _differences(self, baseline: Result, other: Result) -> list[float]:
        """Return how far the objective and each limited output lie from the baseline's."""
        pairs = zip(
            watched_values(self.study, baseline), watched_values(self.study, other), strict=True
        )
        return [abs(after - before) for before, after in pairs]

    def _compare_baselines(self, baseline: Result, again: Result) -> list[float]:
        """Say whether the model is deterministic, and return the noise of each watched value."""
        self._require_success(again, "The baseline, run a second time,")
        noise = self._differences(baseline, again)
        if not any(noise):
            seeded = " on the same seed" if self.study.is_random else ""
            self.say(f"It is deterministic: a second run{seeded} gives the same.")
        else:
            self.say(f"It is not deterministic: a second run differs by {max(noise):.3g}.")
            if self.study.is_repeatable:
                self.say("  Set simulator.noisy = true, so that the run validates its result.")
        return noise

    def _try_seeds(self, baseline: Result, tried: dict[Move, Result]) -> bool:
        """Tell whether another seed changes a result. The baseline alone may be free of noise."""
        (again,) = self._simulate([{}], on_fresh_seeds=True)
        matters = differ(self.study, baseline, again)
        if not matters:
            moved = self._simulate([{name: value} for name, value in tried], on_fresh_seeds=True)
            pairs = zip(tried.values(), moved, strict=True)
            matters = any(differ(self.study, first, second) for first, second in pairs)
        if matters:
            self.say("Another seed gives another result.")
        else:
            self.say("The seed changes nothing, so a run cannot validate its result.")
            self.say(f"  {why_seeds_change_nothing(self.study)}")
        return matters

    def _find_dead(
        self, baseline: Result, noise: list[float], tried: dict[Move, Result]
    ) -> list[str]:
        """Report and return the parameters that change nothing beyond the noise."""

        def matters(result: Result) -> bool:
            return result.status != "ok" or any(
                change > NOISE_MARGIN * usual
                for change, usual in zip(self._differences(baseline, result), noise, strict=True)
            )

        # A small move may stay on a plateau, so a suspect is tried at both its bounds as well.
        suspects = [name for (name, _), result in tried.items() if not matters(result)]
        moves = []
        for name in suspects:
            parameter = self.study.parameters[name]
            for bound in (parameter.lower, parameter.upper):
                moves.append((name, self._value_toward(name, bound)))
        at_bounds = self._simulate([{name: value} for name, value in moves])
        tried |= zip(moves, at_bounds, strict=True)
        for (name, value), result in tried.items():
            if result.status != "ok":
                self.say(f"{name} = {value:g} ends in {result.status}: {result.message}")
        alive = {name for (name, _), result in tried.items() if matters(result)}
        dead = [name for name in suspects if name not in alive]
        self._explain_dead(dead, any(noise))
        return dead

    def _explain_dead(self, dead: list[str], is_noisy: bool) -> None:
        if not dead:
            limited = " or a limited output" if self.study.output_constraints else ""
            self.say(f"Every parameter changes the objective{limited}.")
            return
        self.say(
            f"These change nothing{' beyond the noise' if is_noisy else ''}: {', '.join(dead)}"
        )
        for cause in [
            "the model never reads it, or reads it under another name",
            "it acts only on other outputs, or in situations that this simulation does not reach",
            *self.study.require_simulator().dead_parameter_causes(),
        ]:
            self.say(f"  Possible cause: {cause}")

    def _estimate(self, baseline: Result, workers: int) -> float:
        """Report the run's time, memory and disk space, and return the time in seconds."""
        study = self.study
        schedule = study.schedule()
        iterations = study.optimizer.iterations
        seats = study.pool.seats
        candidates = schedule.batches * schedule.batch_size + 1 + bool(study.warm_start)
        retesting = (
            schedule.validation + len(schedule.noise_checks_after) * schedule.noise_check_length
        )
        simulations = candidates * len(study.cases()) + retesting * seats
        # An iteration lasts as long as its share of the work, and never less than its slowest.
        mean = sum(self.seconds) / len(self.seconds)
        seconds = mean + iterations * max(mean * math.ceil(seats / workers), max(self.seconds))
        self.say(
            f"The run: up to {counted(simulations, 'simulation')} on {counted(workers, 'worker')}, "
            f"about {duration(seconds)}."
        )
        if (allowed := study.stop.seconds_left(0.0)) < seconds:
            self.say(
                f"  stop.deadline leaves it {duration(max(allowed, 0))}, so it will stop early."
            )
        if self.footprint.memory:
            self.say(
                f"Memory: about {decimal(self.footprint.memory)} a worker, "
                f"{decimal(self.footprint.memory * workers)} in all, of this machine's "
                f"{decimal(psutil.virtual_memory().total)}."
            )
        numbers = len(study.parameters) + len(baseline.outputs)
        self.say(
            f"Disk: about {decimal(simulations * numbers * BYTES_PER_NUMBER)} of results, and "
            f"{decimal(self.footprint.disk * workers)} of working files."
        )
        return seconds

    def _nudged_value(self, name: str) -> float:
        """Move a quarter of the range, and at least a step, toward the farther bound."""
        parameter = self.study.parameters[name]
        lower = parameter.to_axis(parameter.lower)
        upper = parameter.to_axis(parameter.upper)
        start = parameter.to_axis(parameter.baseline)
        direction = math.copysign(1, lower + upper - 2 * start)
        value = parameter.from_axis(start + direction * (upper - lower) / 4)
        if value == parameter.baseline:
            value += direction * (parameter.spacing or 0)
        return self._value_toward(name, value)

    def _value_toward(self, name: str, goal: float) -> float:
        """Move one parameter as far toward `goal` as the linear constraints let it go alone.

        If it cannot move alone at all, return the goal: other parameters will then move too.
        """
        parameter = self.study.parameters[name]
        for halvings in range(MOST_HALVINGS):
            share = 2.0**-halvings
            value = parameter.nearest(parameter.baseline * (1 - share) + goal * share)
            point = self.space.baseline | {name: value}
            if value != parameter.baseline and self.space.allows(point):
                return value
        return parameter.nearest(goal)

    def _simulate(
        self, changes: list[dict[str, float]], *, on_fresh_seeds: bool = False
    ) -> list[Result]:
        """Simulate the baseline with each of these changes, and return a result for each."""
        submitted = []
        for change in changes:
            cases = self.study.cases(next(self.fresh_seeds)) if on_fresh_seeds else self.cases
            case_by_key = {next(self.keys): case for case in cases}
            for key, case in case_by_key.items():
                self.pool.submit(key, request_for(self.space.allowed(change), case))
            submitted.append(case_by_key)
        done: dict[int, Result] = {}
        for attempts in self.loop.drain(self.pool):
            self.footprint.sample(now=not self.seconds and bool(attempts))
            done |= {attempt.key: result_of(attempt) for attempt in attempts if attempt.final}
        self.seconds += [result.seconds for result in done.values() if result.status == "ok"]
        results = []
        for case_by_key in submitted:
            simulations = [
                Simulation(key, 0, 0, case, done[key]) for key, case in case_by_key.items()
            ]
            results.append(combine(self.study, simulations))
        return results

    def _require_success(self, result: Result, what: str) -> None:
        if result.status != "ok":
            raise JobError(
                f"{what} failed ({result.status}): {result.message}\nSee {self.pool.logs}"
            )
