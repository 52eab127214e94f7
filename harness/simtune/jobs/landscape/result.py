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
from simtune.store.entries import Entry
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
        """The mean distance to the function's instances."""
        return statistics.fmean(self.distances)

    def share_within(self, place: int) -> float:
        """Return the share of half-samples that rank it here or higher; NaN if there are none."""
        if not self.places:
            return math.nan
        return statistics.fmean(each <= place for each in self.places)


@dataclass(frozen=True)
class LandscapeResult(SimulatedResult):
    """A problem's sample, and the reference functions ranked by their likeness to it."""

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
        """All 68 features, unscaled: a row for the function "problem", then the references."""
        return _frame(self._feature_table()).astype({"instance": "Int64"})

    @property
    def kept_features(self) -> list[str]:
        """The names of the features that count in the distance."""
        names = self._required_analysis["features"]
        return [name for name in names if name not in self.dropped_features]

    @property
    def dropped_features(self) -> dict[str, str]:
        """The features that do not count in the distance, each with the reason."""
        return self._required_analysis["dropped"]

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
        """Whether any sample succeeded and kept to the constraints."""
        return any(sample.feasible for sample in self.samples)

    @property
    def baseline(self) -> Evaluation | None:
        """The baseline's evaluation, or None if the sample came from a table without one."""
        for record in self.records:
            if record.role == "baseline" and record.status == "ok":
                return record
        return None

    def summary(self) -> str:
        """Return the text that `simtune landscape` prints at its end."""
        sampled = f"{counted(len(self.samples), 'sample')}, of which {len(self.failures)} failed"
        if self.analysis is None:
            return f"{sampled}. The ranking comes once the job has finished."
        nearest = self.ranking[0]
        lines = [
            f"The nearest function is {nearest.name}, at {nearest.distance:.3g}; "
            f"its own instances lie {nearest.spread:.3g} apart.",
            *self._ranking_lines(),
            f"From {sampled}, and {len(self.kept_features)} of "
            f"{len(self.analysis['features'])} features.",
            self._best_line(),
            stand_in_warning(self.study.stand_in),
            results_in(self.folder, *CSV_FILES, "evaluations.csv"),
        ]
        return "\n".join(filter(None, lines))

    def csv_files(self) -> dict[str, CsvTable]:
        """Return the table of each exported file, by the file's name."""
        tables = self._ranking_table(), self._distance_table(), self._feature_table()
        return dict(zip(CSV_FILES, tables, strict=True))

    @property
    def _required_analysis(self) -> Analysis:
        if self.analysis is None:
            raise JobError(f"{self.folder} has no ranking yet. `simtune status` shows why.")
        return self.analysis

    @cached_property
    def _matches(self) -> list[Match]:
        analysis = self._required_analysis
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

    def _ranking_lines(self) -> list[str]:
        resamples = len(self._required_analysis["resampled_places"])
        header = "  function  distance"
        if resamples:
            header += f"  in the top three on {counted(resamples, 'half-sample')}"
        lines = [header]
        for match in self.ranking[:SHOWN]:
            stability = f"  {match.share_within(3):4.0%}" if resamples else ""
            lines.append(f"  {match.name:<8}  {match.distance:8.3g}{stability}")
        return lines

    def _best_line(self) -> str:
        if not self.is_feasible:
            return "No sample keeps to the constraints."
        name = self.study.output or "objective"
        against = f" (baseline {self.baseline.objective:.6g})" if self.baseline else ""
        return f"Best sampled {name}: {self.best.objective:.6g}{against}."

    def _ranking_table(self) -> CsvTable:
        header = ["place", "function", "distance", "spread", "share_nearest", "share_top_three"]
        rows: list[list[object]] = []
        for place, match in enumerate(self.ranking, start=1):
            nearest, top_three = match.share_within(1), match.share_within(3)
            rows.append([place, match.name, match.distance, match.spread, nearest, top_three])
        return header, rows

    def _distance_table(self) -> CsvTable:
        return ["function", "instance", "distance"], [
            [match.name, instance, distance]
            for match in self._matches
            for instance, distance in enumerate(match.distances)
        ]

    def _feature_table(self) -> CsvTable:
        features = self._required_analysis["features"]
        _, references = self._distance_table()
        labels: list[list[object]] = [["problem", None]]
        labels += [[function, instance] for function, instance, _ in references]
        by_problem = zip(*features.values(), strict=True)
        rows = [[*label, *values] for label, values in zip(labels, by_problem, strict=True)]
        return ["function", "instance", *features], rows


def read_landscape(store: Store) -> LandscapeResult:
    """Read a landscape's result from its store."""
    records = store.evaluations().all()
    return LandscapeResult(store.folder, store.study(), records, store.get(ANALYSIS))


def export_analysis(job: Job) -> None:
    """Refresh the three files, or remove them while they would describe another sample."""
    with tolerating_export_errors():
        result = read_landscape(job.store)
        if result.analysis:
            for name, (header, rows) in result.csv_files().items():
                replace_file(job.folder / name, csv_text(header, rows, job.study.stand_in))
        else:
            for name in CSV_FILES:
                (job.folder / name).unlink(missing_ok=True)


def _frame(table: CsvTable) -> "DataFrame":
    from pandas import DataFrame

    header, rows = table
    return DataFrame(rows, columns=header)
