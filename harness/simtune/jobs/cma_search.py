"""CMA-ES over a study's parameters: it proposes calibrations and learns from their evaluations."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from simtune.problems.scoring import loss
from simtune.problems.space import Space
from simtune.store.evaluations import Evaluation
from simtune.study.study import Study
from simtune_optimizer.cmaes import CMAES
from simtune_optimizer.config import CMAConfig


class CmaSearch:
    def __init__(
        self,
        study: Study,
        config: CMAConfig,
        *,
        start: list[float],
        seed: int,
        candidates: int,
        batches: int,
        resolution: list[float],
    ) -> None:
        self.study, self.config, self.space = study, config, Space(study)
        self._start, self._seed, self._candidates = start, seed, candidates
        self._shape = batches, resolution
        self._watched = [
            (constraint, output)
            for constraint in study.constraints.values()
            for output in constraint.watched(study.scenarios)
        ]
        self.es = self._new_engine()

    def compile(self) -> None:
        """Take a throw-away step, so that the engine compiles while the workers start."""
        rehearsal = self._new_engine()
        rehearsal.tell([0.0] * len(rehearsal.ask()))

    def begin(self, known: Sequence[Evaluation]) -> None:
        """Take the evaluations of iteration 0, before the first `ask`."""
        for each in known:
            position = self.space.position(each.parameters)
            self.es.know(position, loss(self.study, each), each.violation or 0.0)
            if each.role == "baseline" and "baseline" not in self.es.notes and self._watched:
                # A resume does not come by here, and relative limits need these.
                outputs = [each.outputs.get(output, math.nan) for _, output in self._watched]
                self.es.notes["baseline"] = np.array(outputs)

    def ask(self) -> list[dict[str, float]]:
        """Propose the next batch of calibrations."""
        return [self.space.values(position) for position in self.es.ask().tolist()]

    def tell(self, results: Sequence[Evaluation]) -> None:
        """Take the evaluations of the last batch, in the order of asking."""
        values = [loss(self.study, each) for each in results]
        violations = [each.violation or 0.0 for each in results]
        if not (self.config.guarded and self.study.constraints):
            self.es.tell(values, violations)
            return
        excesses = [[*self._output_excesses(each), *self._sum_excesses(each)] for each in results]
        moved_to = self._simulated_positions(results) if self.space.sums else None
        self.es.tell(values, violations, excesses=excesses, moved_to=moved_to)

    def _output_excesses(self, result: Evaluation) -> Iterator[float]:
        """How far the result is beyond each limit, in shares of the output's size. NaN: unknown."""
        baseline = self.es.notes.get("baseline", np.full(len(self._watched), math.nan))
        for (constraint, output), usual in zip(self._watched, baseline.tolist(), strict=True):
            lowest, highest = constraint.limits(usual)
            size = max((abs(x) for x in (lowest, highest, usual) if math.isfinite(x)), default=0)
            yield from _excesses(result.outputs.get(output, math.nan), lowest, highest, size)

    def _sum_excesses(self, result: Evaluation) -> Iterator[float]:
        free = self.space.free
        for each in self.space.sums:
            terms = ((free[name], x) for name, x in each.parameters.items() if name in free)
            size = sum(abs(factor) * max(-p.lower, p.upper) for p, factor in terms)
            yield from _excesses(each.total(result.parameters), *each.limits(), size)

    def _simulated_positions(self, results: Sequence[Evaluation]) -> list[list[float]]:
        """The asked positions, but where a sum moved one, the place that it was moved to.

        Seen from the asked positions, the mirrors fold the objective into one that no model fits.
        """
        space = self.space
        return [
            asked if space.allows(space.unmoved(asked)) else space.position(result.parameters)
            for asked, result in zip(self.es.ask().tolist(), results, strict=True)
        ]

    def refit(self, batches: int) -> list[float]:
        """Give the engine its budget and the length of the steps where it is, and return those."""
        resolution = self.space.resolution(self.es.mean.tolist())
        if (shape := (batches, resolution)) != self._shape:
            self._shape, arrays = shape, self.es.state()
            self.es = self._new_engine()
            self.es.restore(arrays)
        return resolution

    def _new_engine(self) -> CMAES:
        batches, resolution = self._shape
        return CMAES(
            self.space.lower,
            self.space.upper,
            self.config,
            iterations=batches,
            seats=self._candidates,
            x0=self._start,
            seed=self._seed,
            resolution=resolution,
        )


def _excesses(value: float, lowest: float, highest: float, size: float) -> Iterator[float]:
    """One for each side that has a limit."""
    if lowest != -math.inf:
        yield (lowest - value) / (size or 1)
    if highest != math.inf:
        yield (value - highest) / (size or 1)
