"""The base class for the results of jobs that simulate."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from simtune.core.records import Evaluation
from simtune.search.exports import evaluation_table, simulation_table
from simtune.store.store import read_store
from simtune.study.study import Study

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class SimulatedResult:
    """A job's evaluations and simulations, as records and as tables."""

    folder: Path
    study: Study = field(repr=False)
    records: list[Evaluation] = field(repr=False)

    @property
    def failures(self) -> list[Evaluation]:
        """The failed evaluations, each with its `.status` and `.message`."""
        return [record for record in self.records if record.status != "ok"]

    @cached_property
    def evaluations(self) -> "DataFrame":
        """A row for each evaluation, with the columns of evaluations.csv."""
        from pandas import DataFrame

        header, rows = evaluation_table(self.study, self.records)
        return DataFrame(rows, columns=header).astype({"objective": float})

    @cached_property
    def simulations(self) -> "DataFrame":
        """A row for each scenario and seed of each evaluation, as the folder holds them now."""
        from pandas import DataFrame

        with read_store(self.folder) as store:
            header, rows = simulation_table(list(store.simulations))
        return DataFrame(rows, columns=header).astype({"objective": float})
