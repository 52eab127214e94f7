"""CMA-ES over a study's parameters: it proposes calibrations and learns from their evaluations."""

from collections.abc import Sequence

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
        moved_to = [self.space.position(each.parameters) for each in results]
        excesses = [self._excesses(each) for each in results]
        self.es.tell(values, violations, excesses=excesses, moved_to=moved_to if self.space.sums else None)

    def _excesses(self, result):
        row = []
        for c in self.study.constraints.values():
            lo, hi = c.limits()
            v = c.total(result.parameters) if c.parameters else result.outputs.get(c.output, float("nan"))
            row += [e for e in (lo - v, v - hi) if e != -float("inf")]
        return row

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
