"""From the stored sample to features, distances, and the ranking on halves of the sample."""

import contextlib
from collections.abc import Sequence

import numpy as np

from simtune.core.errors import JobError, StudyError
from simtune.core.records import Evaluation
from simtune.jobs.landscape.references import HALF_WIDTH, INSTANCES, reference_functions, values_at
from simtune.jobs.landscape.result import Analysis
from simtune.runtime.event_loop import EventLoop
from simtune.runtime.job import Job
from simtune.runtime.pace import Pace
from simtune.study.study import Study
from simtune_optimizer.arrays import Floats
from simtune_optimizer.landscape.features import Design, standardised, usable_sample
from simtune_optimizer.landscape.matching import compare, halves


def analyse(job: Job, loop: EventLoop) -> Analysis:
    """Compare the problem with each reference function, on the whole sample and on halves."""
    settings = job.study.landscape
    x, y = _scaled_sample(job.study, job.store.evaluations().all())
    functions = reference_functions(settings.blends)
    values = np.vstack([y, *(values_at(x, function) for function in functions.values())])
    # A half on which some problem is constant has no features, and so is passed over.
    usable_halves = [
        half
        for half in halves(len(y), settings.resamples, job.study.seed)
        if np.ptp(values[:, half], axis=1).all()
    ]
    extractor = _FeatureExtractor(job, loop, total=1 + len(usable_halves))
    features = extractor.features(x, values)
    whole = compare(features, len(INSTANCES), settings.scaling)
    resampled = [
        compare(extractor.features(x[half], values[:, half]), len(INSTANCES), settings.scaling)
        for half in usable_halves
    ]
    return Analysis(
        points=len(y),
        functions={
            name: function if isinstance(function, int) else function.weights
            for name, function in functions.items()
        },
        features={name: [row[name] for row in features] for name in features[0]},
        dropped=whole.dropped,
        distances=whole.distances.tolist(),
        spreads=whole.spreads.tolist(),
        resampled_places=[comparison.places.tolist() for comparison in resampled],
    )


def _scaled_sample(study: Study, evaluations: Sequence[Evaluation]) -> tuple[Floats, Floats]:
    """Return the successful samples, scaled to BBOB's box and with less being better."""
    parameters = study.free.items()
    samples = [each for each in evaluations if each.role == "sample"]
    lower = np.array([parameter.to_axis(parameter.lower) for _, parameter in parameters])
    upper = np.array([parameter.to_axis(parameter.upper) for _, parameter in parameters])
    positions = [
        [parameter.to_axis(sample.parameters[name]) for name, parameter in parameters]
        for sample in samples
    ]
    shares = (np.reshape(positions, (-1, len(parameters))) - lower) / (upper - lower)
    y = study.objective.sign * np.array([each.objective for each in samples], dtype=float)
    try:
        return usable_sample(HALF_WIDTH * (2 * shares - 1), y)
    except ValueError as error:
        fault = StudyError if study.landscape.table else JobError
        raise fault(f"The sample describes no landscape: {error}.") from error


class _FeatureExtractor:
    """Computes the features of every problem on one design after another, and shows progress."""

    def __init__(self, job: Job, loop: EventLoop, total: int) -> None:
        self.job = job
        self.loop = loop
        self.total = total
        self.done = 0
        self.pace = Pace()
        self._show_progress()

    def features(self, x: Floats, values: Floats) -> list[dict[str, float]]:
        """Return the features of each row of `values`, all sampled at the points `x`."""
        design = Design(x)
        rows = []
        problems = map(standardised, values) if self.job.study.landscape.standardise else values
        with contextlib.closing(design.features_of_each(problems)) as found:
            for row in found:
                if self.loop.interrupts.requested:
                    raise KeyboardInterrupt
                self.loop.publish()
                rows.append(row)
        self.done += 1
        self._show_progress()
        return rows

    def _show_progress(self) -> None:
        self.job.record_progress("ranking", self.done, self.total)
        # The first ranking, on the whole sample, is slower and says little about the others.
        left = self.pace.seconds_left(self.done, self.total) if self.done else None
        self.loop.progress.show("ranking", self.done, self.total, "computing features", left)
