"""A landscape job as it stands in its folder, and the CSV files derived from it."""

import math
import statistics
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from typing_extensions import TypedDict  # the only one that pydantic reads on Python 3.11

from simtune.core.errors import JobError
from simtune.core.records import Evaluation
from simtune.core.wording import counted, results_in, stand_in_warning
from simtune.files.writing import csv_text, replace_file
from simtune.problem.scoring import loss
from simtune.runtime.job import Job
from simtune.search.exports import tolerating_export_errors
from simtune.search.results import SimulatedResult
from simtune.store.entries import (
    Entry,
)
from simtune.store.store import Store
from simtune_models.bbob import Blend

if TYPE_CHECKING:
    from pandas import DataFrame

CSV_FILES = ("ranking.csv", "distances.csv", "features.csv")
SHOWN = 5  # functions, in a summary

CsvTable = tuple[list[str], list[list[object]]]  # the header and the rows


class Analysis(TypedDict):
    """What the store holds once the sample is analysed. Lists follow the order of `functions`."""

    points: int  # distinct and successful
    functions: dict[str, int | tuple[float, ...] | None]  # a BBOB number, or a blend's weights
    features: dict[str, list[float]]  # of the problem, then of each instance of each function
    dropped: dict[str, str]
    distances: list[list[float]]
    spreads: list[float]
    resampled_places: list[list[int]]


ANALYSIS = Entry[Analysis | None]("landscape", None)


@dataclass(frozen=True)
class Match:
    """How much the problem resembles one reference function."""

    name: str  # "f17" or "blend3"
    function: int | Blend
    distances: tuple[float, ...]  # to instances 0 to 4
    spread: float  # the mean distance between two of those instances: what "alike" looks like
    places: tuple[int, ...]  # in the ranking on each half of the sample; 1 is the nearest

    @property
    def distance(self) -> float:
        return statistics.fmean(self.distances)

    def share_within(self, place: int) -> float:
        """How often resampling left it in this place or a better one. NaN without resampling."""
        return statistics.fmean([each <= place for each in self.places] or [math.nan])


@dataclass(frozen=True)
class LandscapeResult(SimulatedResult):
    analysis: Analysis | None = field(repr=False)  # None until the job has finished

    @cached_property
    def ranking(self) -> list[Match]:
        """The reference functions, nearest first."""
        return sorted(self._matches, key=lambda match: match.distance)

    @property
    def distances(self) -> "DataFrame":
        """A row for each reference: function, instance, distance."""
        return _frame(self._distance_table())

    @property
    def features(self) -> "DataFrame":
        """All 68, unscaled. The first row's function is "problem"; the references follow."""
        return _frame(self._feature_table()).astype({"instance": "Int64"})

    @property
    def kept_features(self) -> list[str]:
        return [name for name in self._finished["features"] if name not in self.dropped_features]

    @property
    def dropped_features(self) -> dict[str, str]:
        """Why each of the others has no part in the distance."""
        return self._finished["dropped"]

    @property
    def samples(self) -> list[Evaluation]:
        """The evaluations of the design, failed or not, without the baseline."""
        return [record for record in self.records if record.role == "sample"]

    @cached_property
    def best(self) -> Evaluation:
        """The best feasible point of the design, even if the baseline is better."""
        if not self.is_feasible:
            raise JobError(f"No sample in {self.folder} has both succeeded and been feasible.")
        feasible = (sample for sample in self.samples if sample.feasible)
        return min(feasible, key=lambda sample: loss(self.study, sample))

    @property
    def is_feasible(self) -> bool:
        return any(sample.feasible for sample in self.samples)

    @property
    def baseline(self) -> Evaluation | None:
        """None if a table without one stood in for the simulator."""
        return next((r for r in self.records if r.role == "baseline" and r.status == "ok"), None)

    def summary(self) -> str:
        sampled = f"{counted(len(self.samples), 'sample')}, of which {len(self.failures)} failed"
        if self.analysis is None:
            return f"{sampled}. The ranking comes once the job has finished."
        nearest, resamples = self.ranking[0], len(self.analysis["resampled_places"])
        against = f" (baseline {self.baseline.objective:.6g})" if self.baseline else ""
        stability = f"  in the top three on {counted(resamples, 'half-sample')}"
        lines = [
            f"The nearest function is {nearest.name}, at {nearest.distance:.3g}; "
            f"its own instances lie {nearest.spread:.3g} apart.",
            "  function  distance" + (stability if resamples else ""),
            *(
                f"  {match.name:<8}  {match.distance:8.3g}"
                + (f"  {match.share_within(3):4.0%}" if resamples else "")
                for match in self.ranking[:SHOWN]
            ),
            f"From {sampled}, and {len(self.kept_features)} of "
            f"{len(self.analysis['features'])} features.",
            f"Best sampled {self.study.output or 'objective'}: {self.best.objective:.6g}{against}."
            if self.is_feasible
            else "No sample keeps to the constraints.",
            stand_in_warning(self.study.stand_in),
            results_in(self.folder, *CSV_FILES, "evaluations.csv"),
        ]
        return "\n".join(filter(None, lines))

    def csv_files(self) -> dict[str, CsvTable]:
        tables = self._ranking_table(), self._distance_table(), self._feature_table()
        return dict(zip(CSV_FILES, tables, strict=True))

    @property
    def _finished(self) -> Analysis:
        if self.analysis is None:
            raise JobError(f"{self.folder} has no ranking yet. `simtune status` shows why.")
        return self.analysis

    @cached_property
    def _matches(self) -> list[Match]:
        analysis = self._finished
        return [
            Match(
                name,
                function if isinstance(function, int) else Blend(tuple(function or ())),
                tuple(analysis["distances"][index]),
                analysis["spreads"][index],
                tuple(places[index] for places in analysis["resampled_places"]),
            )
            for index, (name, function) in enumerate(analysis["functions"].items())
        ]

    def _ranking_table(self) -> CsvTable:
        header = ["place", "function", "distance", "spread", "share_nearest", "share_top_three"]
        return header, [
            [place, m.name, m.distance, m.spread, m.share_within(1), m.share_within(3)]
            for place, m in enumerate(self.ranking, start=1)
        ]

    def _distance_table(self) -> CsvTable:
        return ["function", "instance", "distance"], [
            [match.name, instance, distance]
            for match in self._matches
            for instance, distance in enumerate(match.distances)
        ]

    def _feature_table(self) -> CsvTable:
        features = self._finished["features"]
        problems = [["problem", None], *(row[:2] for row in self._distance_table()[1])]
        return ["function", "instance", *features], [
            [*problem, *values]
            for problem, *values in zip(problems, *features.values(), strict=True)
        ]


def read_landscape(store: Store) -> LandscapeResult:
    records = store.evaluations().all()
    folder, study = store.folder, store.study()
    return LandscapeResult(folder, study, records, store.get(ANALYSIS))


def export_analysis(job: Job) -> None:
    """Refresh the three files, or remove them while they would describe another sample."""
    with tolerating_export_errors():
        result = read_landscape(job.store)
        if result.analysis:
            for name, table in result.csv_files().items():
                replace_file(job.folder / name, csv_text(*table, job.study.stand_in))
        else:
            for name in CSV_FILES:
                (job.folder / name).unlink(missing_ok=True)


def _frame(table: CsvTable) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(table[1], columns=table[0])
