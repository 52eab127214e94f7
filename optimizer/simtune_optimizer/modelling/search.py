"""The model search through ask and tell, with a state that can be stored."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simtune_optimizer.arrays import Floats, Indices
from simtune_optimizer.assistance.assistant import one_blas_thread
from simtune_optimizer.modelling.history import History
from simtune_optimizer.modelling.kernel import Hyperparameters
from simtune_optimizer.modelling.local_models import Fits, LocalModels
from simtune_optimizer.modelling.proposals import Batch, Proposer, Snap
from simtune_optimizer.modelling.region import Region
from simtune_optimizer.modelling.sources import NOISY_SHARES, Earnings, Source
from simtune_optimizer.stateful import Stateful

DESIGN_SHARE, LARGEST_DESIGN_SHARE, SMALLEST_DESIGN = 0.1, 0.2, 5  # shares of the budget
DESIGN_REACH = 10.0  # in radii: the design's extent, as the root of its summed squares
WIDEST_DESIGN = 4.0  # in radii, along one parameter
FEWEST_VALID = 3  # results that a model needs
NARROWING, RESULTS_PER_NARROWING = 1 / 3, 6  # of a design whose results all fail
ROUGH = 0.1  # fitted noise, as a share of the nearby results' spread
AVERAGING_ENDS = 0.75  # share of the budget, after which a rough model's best result counts again
NOTABLE_GAIN = 1e-4  # of the best value, or of its lead over the median if that is less
PROGRESS_RATE = 0.45  # for as many candidates as there are parameters


class ModelSearch(Stateful):
    """Minimises in the unit cube. It learns from any results, whoever has proposed them.

    It begins with a spread-out design around the start, and then follows its models.
    """

    PREFIX = "search_"
    STORED = ("unread", "asked", "is_noisy", "progress", "design_scale")

    def __init__(
        self, start: Floats, limits: int, *, radius: float, seed: int, is_random: bool, snap: Snap
    ) -> None:
        self.seed, self.is_random, self.snap, self.n = seed, is_random, snap, len(start)
        self.is_noisy = is_random  # or it is so rough that it had better be treated as if it were
        self.history, self.region = History(self.n, limits), Region(start, radius)
        self.fits: Fits = {}
        self.earnings = Earnings()
        # The sources of the latest results, from which the region has yet to learn.
        self.unread: NDArray[Any] = np.zeros(0)
        self.asked = 0
        self.progress = 1.0  # how often its candidates have brought a notable gain, smoothed
        self.design_scale = radius * min(DESIGN_REACH / math.sqrt(self.n), WIDEST_DESIGN)

    def tell(self, points: Floats, outputs: Floats, sources: Indices) -> None:
        """Take results: for each point its objective, then its excess over each limit."""
        self.history.add(points, outputs)
        self.unread = np.append(self.unread, sources)[-len(self.history) :]

    def ask(self, count: int, running: Floats, budget: int) -> tuple[Floats, Indices]:
        """Propose `count` points away from those `running`, and name the source of each.

        `budget` counts all evaluations, past ones included.
        """
        rng = np.random.default_rng([self.seed, int(self.asked)])
        self.asked += 1
        points, sources = None, np.full(count, Source.ELSEWHERE)
        if self._can_model(budget):
            with _safe_numerics():
                models = self._learn(spent=len(self.history) / budget)
                shares = np.array(NOISY_SHARES) if self.is_noisy else self.earnings.shares()
                batch = Batch(self.region, self.history, running, self.snap)
                Proposer(self.region, models, rng, self.is_noisy).fill(batch, count, shares)
                points, sources = np.array(batch.points), np.array(batch.sources)
        if points is None:
            self.fits = {}  # they may be why the models have failed
            points = self._design(count, rng)
        self.unread = self.unread[:0]
        return points, sources

    def estimate(self) -> Floats:
        """Return the point that the models expect to be best. This changes nothing."""
        history, region = self.history, self.region
        if self.fits:
            with _safe_numerics():
                models = self._models_around(region.centre)
                region = Region(history.points[models.smoothed_best()], region.radius)
                region.whitening = self.region.whitening
                proposer = Proposer(region, models, np.random.default_rng(0), self.is_noisy)
                return proposer.optimum(region.radius / 2)
        return history.points[history.ranking()[0]] if len(history) else region.centre

    def state(self) -> dict[str, NDArray[Any]]:
        state = super().state() | self.history.state() | self.region.state()
        state |= self.earnings.state()
        for name, fit in self.fits.items():
            state[f"metric_{name}"], state[f"variances_{name}"] = map(np.array, fit)
        return state

    def restore(self, state: Mapping[str, ArrayLike]) -> None:
        super().restore(state)
        self.is_noisy = bool(self.is_noisy)
        self.history.restore(state)
        self.region.restore(state)
        self.earnings.restore(state)
        names = (key.removeprefix("metric_") for key in state if key.startswith("metric_"))
        self.fits = {
            name: Hyperparameters(
                np.array(state[f"metric_{name}"]), np.array(state[f"variances_{name}"])
            )
            for name in names
        }

    def _can_model(self, budget: int) -> bool:
        """Say whether the design is complete, and has results that differ."""
        wanted = max(self.n + 1, SMALLEST_DESIGN, DESIGN_SHARE * budget)
        is_complete = self.fits or len(self.history) > min(wanted, LARGEST_DESIGN_SHARE * budget)
        outputs = self.history.outputs[self.history.valid()]
        return bool(is_complete and len(outputs) >= FEWEST_VALID and np.ptp(outputs, axis=0).any())

    def _design(self, count: int, rng: np.random.Generator) -> Floats:
        """Return a Latin hypercube, drawn toward the start if that is far from filling the box.

        While its results fail, or are equal and worse than the start's, it is drawn closer.
        """
        history, scale = self.history, min(self.design_scale, 1.0)
        if len(self.unread) and not history.valid()[-len(self.unread) :].any():
            scale *= NARROWING ** min(len(self.unread) / RESULTS_PER_NARROWING, 1)
        self.design_scale = scale
        slices = rng.permuted(np.tile(np.arange(count), (self.n, 1)), axis=1).T
        spread = (slices + rng.random((count, self.n))) / count
        start = self.region.centre
        return np.array([self.snap(start + scale * (point - start)) for point in spread])

    def _learn(self, spent: float) -> LocalModels:
        """Fit the models anew, and adapt the region to the unread results."""
        history, region = self.history, self.region
        best = int(history.ranking()[0])
        is_first = not self.fits
        around = region.centre if self.is_noisy and not is_first else history.points[best]
        models = self._models_around(around)
        self.fits = models.fits
        if self.is_noisy:
            best = models.smoothed_best()
        rows = np.arange(len(history) - len(self.unread), len(history))
        is_own = self.unread != Source.ELSEWHERE
        if is_first:
            region.centre = history.points[best]
            region.radius = min(region.radius, self.design_scale * math.sqrt(self.n))
        elif len(rows):
            self._note_gains(rows[is_own], self.unread[is_own].astype(int))
            tried = history.points[rows[is_own]]
            region.move_to(history.points[best], tried, models, self.is_noisy, spent)
        region.reshape(models, max(is_own.sum(), 1))
        is_rough = models.objective.noise[0] > ROUGH * models.objective.spread[0]
        self.is_noisy = self.is_random or (is_rough and spent < AVERAGING_ENDS)
        return models

    def _models_around(self, centre: Floats) -> LocalModels:
        return LocalModels(self.history, centre, self.region.whitening, self.fits, self.is_noisy)

    def _note_gains(self, rows: Indices, sources: Indices) -> None:
        """Update the earnings and `progress`, by what these results gain over the last centre."""
        history, weight = self.history, self.region.weight(len(rows))
        distances = self.region.lengths(history.points - self.region.centre)
        before = history.outputs[np.where(history.valid(), distances, np.inf).argmin()]
        values, is_feasible = history.outputs[rows, 0], history.feasible()[rows]
        is_finding_its_way = (before[1:] > 0).any()
        gains = np.where(is_feasible & ~is_finding_its_way, np.maximum(before[0] - values, 0), 0)
        self.earnings.add(sources, gains, weight)
        lead = np.median(history.outputs[history.valid(), 0]) - before[0]
        is_notable = gains.max(initial=0) > NOTABLE_GAIN * min(abs(before[0]), abs(lead))
        has_gained = is_notable or is_finding_its_way or self.is_noisy
        self.progress += PROGRESS_RATE * weight * (has_gained - self.progress)


@contextlib.contextmanager
def _safe_numerics() -> Iterator[None]:
    """Compute alike on any number of cores, and give up on results that no model can take.

    An error here would come again at every resume, and so end the run for good.
    """
    with one_blas_thread(), np.errstate(all="ignore"), contextlib.suppress(np.linalg.LinAlgError):
        yield
