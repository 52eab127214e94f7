"""One run's share of an engine's memory, for the NumPy code that works between generations."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simtune_optimizer.engine.state import Engine


class Lane:
    """Views of one run, and the storing of what a subclass learns about it."""

    PREFIX: ClassVar[str]
    LEARNT: ClassVar[tuple[str, ...]]  # attributes; their names are a file format

    def __init__(self, engine: Engine, pack: int, lane: int) -> None:
        packs, n = engine.packs, engine.lower.size
        self._settings, self._run = engine.settings[0], packs.runs[pack, lane]
        self._mean = packs.mean[pack, :n, lane]
        self._sigma_path = packs.sigma_path[pack, :n, lane]
        self._covariance_path = packs.covariance_path[pack, :n, lane]
        self._covariance = packs.covariance[pack, :n, :n, lane]
        self._factor = packs.factor[pack, :n, :n, lane]
        self._offspring = packs.points[pack, :, :n, lane]
        self._offspring_values = packs.values[pack, :, lane]

    def state(self) -> dict[str, NDArray[Any]]:
        """A copy of what has been learnt."""
        return {self.PREFIX + name: np.array(getattr(self, name)) for name in self.LEARNT}

    def restore(self, state: Mapping[str, ArrayLike]) -> None:
        """Go on from `state()`. Whatever it lacks starts afresh."""
        for name in self.LEARNT:
            if self.PREFIX + name in state:
                setattr(self, name, np.array(state[self.PREFIX + name], dtype=float))
