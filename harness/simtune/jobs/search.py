"""The optimiser of a run, kept in step with the store."""

import dataclasses
import math
from collections.abc import Sequence

from simtune_optimizer.cmaes import CMAES

from simtune.store.database import Database
from simtune.store.evaluations import Evaluation, EvaluationLog
from simtune.study.study import Study
from simtune_optimizer.config import CMAConfig


class Search:
    """State is stored together with the points it asked for, so a resume never asks anew."""

    def __init__(self, study: Study, database: Database) -> None:
        self.study, self.database = study, database
        self.config = self._choose_config()
        self.es = self._new_optimizer()
        if state := database.get_arrays():
            self.es.restore(state)

    def compile(self) -> None:
        """Take a throw-away step, so that the engine compiles while the workers start."""
        rehearsal = self._new_optimizer()
        rehearsal.tell([0.0] * len(rehearsal.ask()))

    def advance(self, iteration: int, results: Sequence[Evaluation], *, ask: bool) -> bool:
        """Tell an iteration's results and ask for the next. Say whether there is one."""
        es = self.es
        with self.database.transaction():
            if es.iteration < iteration:
                sign = self.study.objective.sign
                es.tell([math.nan if e.objective is None else sign * e.objective for e in results])
            self.database.execute(
                "REPLACE INTO iterations VALUES (?, ?, ?, ?)",
                [iteration, es.sigma, es.repairs, es.restarts],
            )
            goes_on = ask and not es.done
            if goes_on:
                points = map(self._to_parameters, es.ask().tolist())
                EvaluationLog(self.database).add_points(iteration + 1, "search", points)
            self.database.put_arrays(es.state())
        return goes_on

    def _choose_config(self) -> CMAConfig:
        """Keep the settings the run began with, unless a larger budget calls for others."""
        iterations = self.study.optimizer.iterations
        stored = self.database.get("optimizer")
        if stored and stored["iterations"] == iterations:
            return CMAConfig(**stored["config"])
        config = self.study.config()
        self.database.put(
            "optimizer", {"iterations": iterations, "config": dataclasses.asdict(config)}
        )
        return config

    def _new_optimizer(self) -> CMAES:
        parameters = self.study.parameters.values()
        return CMAES(
            [p.to_axis(p.lower) for p in parameters],
            [p.to_axis(p.upper) for p in parameters],
            self.config,
            iterations=self.study.optimizer.iterations,
            seats=self.study.pool.seats,
            x0=[p.to_axis(p.baseline) for p in parameters],
            seed=self.study.seed,
        )

    def _to_parameters(self, position: list[float]) -> dict[str, float]:
        pairs = zip(self.study.parameters.items(), position, strict=True)
        return {name: parameter.from_axis(x) for (name, parameter), x in pairs}
