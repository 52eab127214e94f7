"""The optimiser behind `auto`: a search by models, and a CMA-ES that gets the seats it leaves."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from simtune.core.records import Evaluation
from simtune.problem.scoring import loss
from simtune.problem.space import Floats, Space
from simtune.search.cmaes import NARROWING_GENERATIONS, CmaesOptimizer
from simtune.search.optimizer import Arrays, Candidate, Optimizer, OptimizerSetup
from simtune_optimizer.formulas import textbook_population
from simtune_optimizer.modelling.search import ModelSearch
from simtune_optimizer.modelling.sources import Source

RADIUS_PER_SIGMA = 2.0
SMALLEST_POPULATION = 6
MOST_FOR_CMAES = 0.8  # of the seats, which it gets once the models have stalled
STALLED = 0.03  # values of `ModelSearch.progress` below this count as a stall, by degrees
# CMA-ES averages out ripples better than the models do, but it is slow to begin. It needs some
# evaluations, and more for each parameter. Its least share grows until there are twice as many.
NEEDED, NEEDED_PER_PARAMETER, LARGEST_FLOOR = 300, 25, 0.6
LAST_FOR_MODELS = 0.05  # the end of the budget, in which only the best point can still improve


@dataclass
class _Ledger:
    """What has been handed out, and what has come back."""

    asked: int = 0  # candidates so far, which is also the next id
    credit: float = 0.0  # seats that the CMA-ES has earned and not used
    sampled: int = 0  # by the CMA-ES
    generations: int = 1  # that the CMA-ES plans for
    # By id: the point in the unit cube, its source, and its id in the CMA-ES if it is from there.
    running: dict[str, tuple[list[float], int, int | None]] = field(default_factory=dict)
    # By id: the point, its outputs and its source.
    received: dict[str, tuple[list[float], list[float], int]] = field(default_factory=dict)


class AutoOptimizer(Optimizer):
    """Shares each batch between the two searches. The models learn from the results of both."""

    def __init__(self, setup: OptimizerSetup) -> None:
        self._setup, self._space, self._ledger = setup, Space(setup.study), _Ledger()
        self._budget = setup.batches * setup.batch_size
        self._n = len(self._space.free)
        self._lower = np.array(self._space.lower)
        self._width = np.array(self._space.upper) - self._lower
        self._population = max(2 * int(MOST_FOR_CMAES * setup.batch_size / 2), SMALLEST_POPULATION)
        is_random = bool(setup.study.simulator and setup.study.simulator.is_random)
        self._has_noisy_limits = is_random and bool(setup.study.output_constraints)
        self._cmaes = self._new_cmaes()
        self._models = ModelSearch(
            self._in_unit_cube(setup.start),
            limits=len(self._cmaes.excesses(setup.start, {})),
            radius=RADIUS_PER_SIGMA * setup.config.sigma0,
            seed=setup.seed,
            is_random=is_random,
            snap=lambda point: self._in_unit_cube(self._values(point)),
        )

    def ask(self, count: int) -> list[Candidate]:
        self._pass_on_results()
        ledger = self._ledger
        count = min(count, self._budget - ledger.asked)
        sampled = self._sample(count)
        candidates = [self._hand_out(values, Source.ELSEWHERE, id) for id, values in sampled]
        if len(candidates) < count:
            running = np.reshape([each[0] for each in ledger.running.values()], (-1, self._n))
            points, sources = self._models.ask(count - len(candidates), running, self._budget)
            candidates += map(self._hand_out, map(self._values, points), sources.tolist())
        return candidates

    def tell(self, results: Mapping[int, Evaluation]) -> None:
        for id, result in results.items():
            point, source, cmaes_id = self._ledger.running.pop(str(id))
            self._ledger.received[str(id)] = point, self._outputs(result), source
            if cmaes_id is not None:
                self._cmaes.tell({cmaes_id: result})

    def observe(self, results: Sequence[Evaluation]) -> None:
        self._cmaes.observe(results)
        if results:
            self._models.tell(*self._as_arrays(results), np.full(len(results), Source.ELSEWHERE))

    def revise(self, results: Sequence[Evaluation]) -> None:
        self._pass_on_results()
        self._models.history.replace(*self._as_arrays(results))

    def set_budget(self, batches: int) -> None:
        self._budget = batches * self._setup.batch_size

    def state(self) -> Arrays:
        ledger = np.array(json.dumps(vars(self._ledger)).encode())
        return self._cmaes.state() | self._models.state() | {"ledger": ledger}

    def restore(self, state: Arrays) -> None:
        self._ledger = _Ledger(**json.loads(state["ledger"].item()))
        self._cmaes = self._new_cmaes()
        self._cmaes.restore(state)
        self._models.restore(state)

    def warm_up(self) -> None:
        self._cmaes.warm_up()

    @property
    def has_ended(self) -> bool:
        return self._ledger.asked >= self._budget

    @property
    def centre(self) -> dict[str, float]:
        self._pass_on_results()
        return self._values(self._models.estimate())

    @property
    def escapes_plateaus(self) -> bool:
        return True

    @property
    def tolerated_failures(self) -> int:
        return NARROWING_GENERATIONS * max(self._setup.batch_size, SMALLEST_POPULATION)

    @property
    def diagnostics(self) -> dict[str, float]:
        sigma = float(self._models.region.radius) / RADIUS_PER_SIGMA
        return self._cmaes.diagnostics | {"sigma": sigma}

    def _sample(self, count: int) -> list[Candidate]:
        """Take the CMA-ES's candidates: what is left of a generation, or one that it has earned."""
        ledger, share = self._ledger, self._share_of_cmaes()
        ledger.credit += share * count
        is_between_generations = ledger.sampled % self._population == 0
        if is_between_generations:
            is_waiting = any(cmaes_id is not None for *_, cmaes_id in ledger.running.values())
            if is_waiting or not share or ledger.credit < self._population:
                return []
            ledger.credit = min(ledger.credit - self._population, self._population)
            seats_left = share * ((1 - LAST_FOR_MODELS) * self._budget - ledger.asked)
            planned = max(int(seats_left / self._population), 1)
            ledger.generations = ledger.sampled // self._population + planned
            self._cmaes.set_budget(ledger.generations)
        sampled = self._cmaes.ask(count)
        ledger.sampled += len(sampled)
        return sampled

    def _share_of_cmaes(self) -> float:
        """Decide which share of the seats the CMA-ES is to have, by how the models are doing."""
        if self._ledger.asked >= (1 - LAST_FOR_MODELS) * self._budget:
            return 0.0
        needed = NEEDED + NEEDED_PER_PARAMETER * self._n
        has_full_population = self._population >= textbook_population(self._n)
        if self._has_noisy_limits and has_full_population and self._budget >= needed / 2:
            return MOST_FOR_CMAES  # along such a limit the models are apt to stop short
        floor = LARGEST_FLOOR * min(max(self._budget / needed - 1, 0), 1)
        stall = min(max(1 - self._models.progress / STALLED, 0), 1)
        return float(floor + stall * (MOST_FOR_CMAES - floor))

    def _hand_out(
        self, parameters: dict[str, float], source: int, cmaes_id: int | None = None
    ) -> Candidate:
        ledger = self._ledger
        point = self._in_unit_cube(parameters).tolist()
        ledger.running[str(ledger.asked)] = point, source, cmaes_id
        ledger.asked += 1
        return Candidate(ledger.asked - 1, parameters)

    def _pass_on_results(self) -> None:
        """Give the models what has come back, by id, so that its order of arrival cannot matter."""
        received, self._ledger.received = self._ledger.received, {}
        if received:
            rows = (received[id] for id in sorted(received, key=int))
            points, outputs, sources = map(np.array, zip(*rows, strict=True))
            self._models.tell(points, outputs, sources)

    def _new_cmaes(self) -> CmaesOptimizer:
        batches = self._ledger.generations
        return CmaesOptimizer(replace(self._setup, batch_size=self._population, batches=batches))

    def _outputs(self, result: Evaluation) -> list[float]:
        excesses = self._cmaes.excesses(result.parameters, result.outputs)
        return [loss(self._setup.study, result), *excesses]

    def _as_arrays(self, results: Sequence[Evaluation]) -> tuple[Floats, Floats]:
        points = [self._in_unit_cube(each.parameters) for each in results]
        return np.array(points), np.array([self._outputs(each) for each in results])

    def _in_unit_cube(self, parameters: Mapping[str, float]) -> Floats:
        point: Floats = (np.array(self._space.position(parameters)) - self._lower) / self._width
        return point

    def _values(self, point: Floats) -> dict[str, float]:
        return self._space.values((self._lower + point * self._width).tolist())
