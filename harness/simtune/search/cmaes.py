"""CMA-ES as an `Optimizer`. It learns once a batch, so it keeps results until a batch is whole."""

import dataclasses
import json
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from simtune.core.records import Evaluation
from simtune.problem.scoring import loss
from simtune.problem.space import Space
from simtune.search.optimizer import Arrays, Candidate, Optimizer, OptimizerSetup
from simtune_optimizer.cmaes import CMAES

# Generations without a result in which a guarded search narrows, to 1/243 of its first width.
NARROWING_GENERATIONS = 6


class CmaesOptimizer(Optimizer):
    """Adapts `CMAES` to a search. A candidate's id is its place among all that were sampled."""

    def __init__(self, setup: OptimizerSetup) -> None:
        self._setup, self._study, self._space = setup, setup.study, Space(setup.study)
        self._population = setup.config.population_for(setup.batch_size)
        self._batches = self._at_least_a_generation(setup.batches)
        self._resolution = self._space.resolution(self._space.position(setup.start))
        self._cmaes = self._new_cmaes()
        self._handed_out = 0  # of the present batch
        self._received: dict[int, Evaluation] = {}
        self._limited = [
            (constraint, output)
            for constraint in setup.study.constraints.values()
            for output in constraint.watched(setup.study.scenarios)
        ]

    def ask(self, count: int) -> list[Candidate]:
        if self._cmaes.done:
            return []
        batch = enumerate(self._cmaes.ask().tolist(), start=self._cmaes.evaluations)
        new = list(batch)[self._handed_out : self._handed_out + count]
        self._handed_out += len(new)
        return [Candidate(id, self._space.values(position)) for id, position in new]

    def tell(self, results: Mapping[int, Evaluation]) -> None:
        self._received |= results
        if self._received and len(self._received) == len(self._cmaes.ask()):
            self._learn([self._received[id] for id in sorted(self._received)])
            self._handed_out, self._received = 0, {}

    def observe(self, results: Sequence[Evaluation]) -> None:
        """Take the start and the baseline. CMA-ES learns only from its own samples."""
        for each in results:
            if each.iteration != 0:
                continue
            position = self._space.position(each.parameters)
            self._cmaes.know(position, loss(self._study, each), each.violation or 0.0)
            if each.role == "baseline" and self._limited:  # relative limits need its outputs
                outputs = [each.outputs.get(output, math.nan) for _, output in self._limited]
                self._cmaes.notes.setdefault("baseline", np.array(outputs))

    def set_budget(self, batches: int) -> None:
        """Take the budget, and with it the length of the parameters' steps around the mean."""
        batches = self._at_least_a_generation(batches)
        resolution = self._space.resolution(self._cmaes.mean.tolist())
        if (batches, resolution) != (self._batches, self._resolution):
            self._batches = batches
            self.restore(self.state() | {"resolution": np.array(resolution)})

    def state(self) -> Arrays:
        received = {id: dataclasses.asdict(each) for id, each in self._received.items()}
        return self._cmaes.state() | {
            "resolution": np.array(self._resolution),
            "handed_out": np.array(self._handed_out),
            "received": np.array(json.dumps(received)),
        }

    def restore(self, state: Arrays) -> None:
        self._resolution, self._handed_out = state["resolution"].tolist(), int(state["handed_out"])
        received = json.loads(str(state.get("received", "{}")))
        self._received = {int(id): Evaluation(**each) for id, each in received.items()}
        self._cmaes = self._new_cmaes()
        self._cmaes.restore(state)

    def warm_up(self) -> None:
        rehearsal = self._new_cmaes()
        rehearsal.tell([0.0] * len(rehearsal.ask()))

    @property
    def has_converged(self) -> bool:
        return self._cmaes.stop_reason == "converged"

    @property
    def has_ended(self) -> bool:
        return self._cmaes.done

    @property
    def centre(self) -> dict[str, float]:
        return self._space.values(self._cmaes.mean.tolist())

    @property
    def escapes_plateaus(self) -> bool:
        return self._setup.config.restart != "none"

    @property
    def tolerated_failures(self) -> int:
        return NARROWING_GENERATIONS * self._population if self._setup.config.guarded else 0

    @property
    def diagnostics(self) -> dict[str, float]:
        cmaes = self._cmaes
        return {"sigma": cmaes.sigma, "repairs": cmaes.repairs, "restarts": cmaes.restarts}

    def excesses(
        self, parameters: Mapping[str, float], outputs: Mapping[str, float]
    ) -> list[float]:
        """List how far a result is beyond each limit on an output or a sum; at most 0 if within."""
        # Every candidate keeps the sums, so only rounding could put one beyond.
        return [
            *self._output_excesses(outputs),
            *(min(x, 0.0) for x in self._sum_excesses(parameters)),
        ]

    def _at_least_a_generation(self, batches: int) -> int:
        return max(batches, math.ceil(self._population / self._setup.batch_size))

    def _new_cmaes(self) -> CMAES:
        return CMAES(
            self._space.lower,
            self._space.upper,
            self._setup.config,
            iterations=self._batches,  # to the CMA-ES, one batch is one iteration
            seats=self._setup.batch_size,
            x0=self._space.position(self._setup.start),
            seed=self._setup.seed,
            resolution=self._resolution,
        )

    def _learn(self, batch: Sequence[Evaluation]) -> None:
        """Tell the CMA-ES a whole batch, in the order of asking."""
        values = [loss(self._study, each) for each in batch]
        violations = [each.violation or 0.0 for each in batch]
        if not (self._setup.config.guarded and self._study.constraints):
            self._cmaes.tell(values, violations)
            return
        excesses = [self.excesses(each.parameters, each.outputs) for each in batch]
        moved_to = self._simulated_positions(batch) if self._space.sums else None
        self._cmaes.tell(values, violations, excesses=excesses, moved_to=moved_to)

    def _output_excesses(self, outputs: Mapping[str, float]) -> Iterator[float]:
        """Yield how far a result is beyond each limit, in shares of the output's size, or NaN."""
        baseline = self._cmaes.notes.get("baseline", np.full(len(self._limited), math.nan))
        for (constraint, output), at_baseline in zip(self._limited, baseline.tolist(), strict=True):
            lowest, highest = constraint.limits(at_baseline)
            size = max(
                (abs(x) for x in (lowest, highest, at_baseline) if math.isfinite(x)), default=0
            )
            yield from _excesses(outputs.get(output, math.nan), lowest, highest, size)

    def _sum_excesses(self, parameters: Mapping[str, float]) -> Iterator[float]:
        """Yield how far each sum of parameters is beyond its limits, in shares of its size."""
        free = self._space.free
        for each in self._space.sums:
            size = sum(
                abs(factor) * max(-free[name].lower, free[name].upper)
                for name, factor in each.parameters.items()
                if name in free
            )
            yield from _excesses(each.total(parameters), *each.limits(), size)

    def _simulated_positions(self, batch: Sequence[Evaluation]) -> list[list[float]]:
        """List the asked positions, but where a sum moved one, the place that it was moved to.

        Seen from the asked positions, the mirrors fold the objective into one that no model fits.
        """
        space = self._space
        return [
            asked if space.allows(space.unmoved(asked)) else space.position(result.parameters)
            for asked, result in zip(self._cmaes.ask().tolist(), batch, strict=True)
        ]


def _excesses(value: float, lowest: float, highest: float, size: float) -> Iterator[float]:
    """Yield one excess for each side that has a limit."""
    if lowest != -math.inf:
        yield (lowest - value) / (size or 1)
    if highest != math.inf:
        yield (value - highest) / (size or 1)
