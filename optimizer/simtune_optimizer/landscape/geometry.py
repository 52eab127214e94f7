"""Distances between sample points, a block at a time, so that memory stays linear in the sample."""

from collections.abc import Iterator

import numpy as np

from simtune_optimizer.arrays import Floats, Indices

BLOCK = 2**20  # distances held at once
NEIGHBOURS = 24  # listed for each point; a search that exhausts its list looks at all points
PILOT_POINTS = 512  # their distances say roughly where the median of all distances lies


class Geometry:
    """What depends on the points alone: their nearest neighbours, and a tour through them all."""

    def __init__(self, x: Floats) -> None:
        self.x = x = x - x.mean(axis=0)
        self._left, self._right = _factors(x)
        self.all_points = np.arange(len(x))
        self.neighbours = self._list_neighbours()
        self.nearest_distance = self.distance(self.all_points, self.neighbours[:, 0])
        self.mean_distance, self.median_distance = mean_and_median_distance(x)
        self.tour = self._greedy_tour()
        self.tour_steps = self.distance(self.tour[:-1], self.tour[1:])

    def distance(self, these: Indices, those: Indices) -> Floats:
        """Return the distance within each pair of points, given by their indices."""
        return np.asarray(np.linalg.norm(self.x[these] - self.x[those], axis=1))

    def nearest_better(self, y: Floats) -> Indices:
        """Return for each point the nearest one with a lower value, or -1 if there is none."""
        is_better = y[self.neighbours] < y[:, None]
        found: Indices = self.neighbours[self.all_points, is_better.argmax(axis=1)]
        is_best = y == y.min()
        found[is_best] = -1
        for rows in _blocks(np.flatnonzero(~is_better.any(axis=1) & ~is_best), len(y)):
            squares = self._left[rows] @ self._right.T
            found[rows] = np.where(y < y[rows, None], squares, np.inf).argmin(axis=1)
        return found

    def _list_neighbours(self) -> Indices:
        """List each point's nearest neighbours, the nearest first."""
        count = min(NEIGHBOURS, len(self.x) - 1)
        lists = []
        for rows in _blocks(self.all_points, len(self.x)):
            squares = self._left[rows] @ self._right.T
            squares[np.arange(len(rows)), rows] = np.inf
            near = np.argpartition(squares, count - 1, axis=1)[:, :count]
            order = np.take_along_axis(squares, near, axis=1).argsort(axis=1)
            lists.append(np.take_along_axis(near, order, axis=1))
        return np.concatenate(lists)

    def _greedy_tour(self) -> Indices:
        """Return the tour from the first point that always goes to the nearest unvisited one."""
        is_unvisited = np.ones(len(self.x), dtype=bool)
        tour = [0]
        while len(tour) < len(self.x):
            here = tour[-1]
            is_unvisited[here] = False
            near = self.neighbours[here][is_unvisited[self.neighbours[here]]]
            if len(near):
                tour.append(near[0])
            else:
                rest = np.flatnonzero(is_unvisited)
                tour.append(rest[(self._right[rest] @ self._left[here]).argmin()])
        return np.array(tour)


def mean_and_median_distance(x: Floats) -> tuple[float, float]:
    """Return the mean and the median distance over all pairs of points.

    Both are exact, yet only distances near the median are ever kept.
    """
    pairs = len(x) * (len(x) - 1) // 2
    if pairs == 0:
        return np.nan, np.nan
    middle = np.array([(pairs - 1) // 2, pairs // 2])
    for low, high in _brackets(x):
        total, below, kept = 0.0, 0, []
        for squares in _squared_pair_distances(x):
            is_above = squares >= low
            below += len(squares) - int(np.count_nonzero(is_above))
            kept.append(squares[is_above & (squares <= high)])
            total += np.sqrt(squares, out=squares).sum()
        inside, ranks = np.concatenate(kept), middle - below
        if ranks[0] >= 0 and ranks[1] < len(inside):
            break
    inside.partition(ranks[0])
    central = [inside[ranks[0]], inside[ranks[1] :].min()]
    return total / pairs, float(np.sqrt(central).mean())


def _brackets(x: Floats) -> Iterator[tuple[float, float]]:
    """Yield ever wider ranges that may hold the squared median. The last one cannot miss."""
    if len(x) > 2 * PILOT_POINTS:
        pilot = np.random.default_rng(0).choice(x, PILOT_POINTS, replace=False)
        squares = np.concatenate(list(_squared_pair_distances(pilot)))
        for margin in (0.04, 0.2):
            low, high = np.quantile(squares, [0.5 - margin, 0.5 + margin])
            yield low, high
    yield 0.0, np.inf


def _squared_pair_distances(x: Floats) -> Iterator[Floats]:
    """Yield the squared distance of each pair once, a block at a time."""
    left, right = _factors(x)
    for rows in _blocks(np.arange(len(x)), len(x)):
        within = (left[rows] @ right[rows].T)[rows[:, None] < rows]
        beyond = (left[rows] @ right[rows[-1] + 1 :].T).ravel()
        for squares in (within, beyond):
            yield np.abs(squares, out=squares)  # rounding can take a tiny one below zero


def _factors(x: Floats) -> tuple[Floats, Floats]:
    """Return two matrices whose product holds |a|² − 2a·b + |b|² for every two points a and b."""
    squares, ones = (x**2).sum(axis=1), np.ones(len(x))
    return np.column_stack([squares, -2 * x, ones]), np.column_stack([ones, x, squares])


def _blocks(rows: Indices, width: int) -> Iterator[Indices]:
    """Split row indices into blocks that hold at most BLOCK distances at `width` for each row."""
    height = max(1, BLOCK // width)
    return (rows[start : start + height] for start in range(0, len(rows), height))
