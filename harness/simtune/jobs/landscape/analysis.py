"""From the stored sample to features, distances, and the ranking on halves of the sample."""

import contextlib
from collections.abc import Sequence

import numpy as np

from simtune.core.errors import JobError, StudyError
from simtune.core.records import Evaluation
from simtune.jobs.landscape.references import HALF_WIDTH, INSTANCES, reference_functions, values_at
from simtune.jobs.landscape.result import Analysis
from simtune.runtime.driver import Driver
from simtune.runtime.job import Job
from simtune.runtime.pace import Pace
from simtune.study.study import Study
from simtune_optimizer.arrays import Floats
from simtune_optimizer.landscape.features import Design, standardised, usable_sample
from simtune_optimizer.landscape.matching import compare, halves


def analyse(job: Job, driver: Driver) -> Analysis:
    settings = job.study.landscape
    x, y = _sample(job.study, job.store.evaluations().all())
    functions = reference_functions(settings.blends)
    values = np.vstack([y, *(values_at(x, function) for function in functions.values())])
    # A half on which some problem is constant has no features, and so is passed over.
    parts = [
        half
        for half in halves(len(y), settings.resamples, job.study.seed)
        if np.ptp(values[:, half], axis=1).all()
    ]
    extractor = _Extractor(job, driver, total=1 + len(parts))
    features = extractor.features(x, values)
    whole = compare(features, len(INSTANCES), settings.scaling)
    resampled = [
        compare(extractor.features(x[half], values[:, half]), len(INSTANCES), settings.scaling)
        for half in parts
    ]
    return Analysis(
        points=len(y),
        functions={name: f if isinstance(f, int) else f.weights for name, f in functions.items()},
        features={name: [row[name] for row in features] for name in features[0]},
        dropped=whole.dropped,
        distances=whole.distances.tolist(),
        spreads=whole.spreads.tolist(),
        resampled_places=[comparison.places.tolist() for comparison in resampled],
    )


def _sample(study: Study, evaluations: Sequence[Evaluation]) -> tuple[Floats, Floats]:
    """The successful samples, in BBOB's box and with less being better."""
    parameters = study.free.items()
    samples = [each for each in evaluations if each.role == "sample"]
    lower, upper = np.array([[p.to_axis(p.lower), p.to_axis(p.upper)] for _, p in parameters]).T
    positions = [[p.to_axis(each.parameters[name]) for name, p in parameters] for each in samples]
    shares = (np.reshape(positions, (-1, len(parameters))) - lower) / (upper - lower)
    y = study.objective.sign * np.array([each.objective for each in samples], dtype=float)
    try:
        return usable_sample(HALF_WIDTH * (2 * shares - 1), y)
    except ValueError as error:
        fault = StudyError if study.landscape.table else JobError
        raise fault(f"The sample describes no landscape: {error}.") from error


class _Extractor:
    """Computes the features of every problem on one design after another, and shows progress."""

    def __init__(self, job: Job, driver: Driver, total: int) -> None:
        self.job, self.driver, self.total = job, driver, total
        self.done = 0
        self.pace = Pace()
        self._show()

    def features(self, x: Floats, values: Floats) -> list[dict[str, float]]:
        design, rows = Design(x), []
        problems = map(standardised, values) if self.job.study.landscape.standardise else values
        with contextlib.closing(design.features_of_each(problems)) as found:
            for row in found:
                if self.driver.interrupts.requested:
                    raise KeyboardInterrupt
                self.driver.publish()
                rows.append(row)
        self.done += 1
        self._show()
        return rows

    def _show(self) -> None:
        self.job.record_progress("ranking", self.done, self.total)
        # The first ranking, on the whole sample, is slower and says little about the others.
        left = self.pace.seconds_left(self.done, self.total) if self.done else None
        self.driver.progress.show("ranking", self.done, self.total, "computing features", left)
