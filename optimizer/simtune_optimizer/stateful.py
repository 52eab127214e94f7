"""Saving and restoring the attributes in which an object keeps what it has learnt."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Stateful:
    """Stores the attributes that a subclass lists in STORED, each under PREFIX + its name.

    These names are a file format: renaming such an attribute would lose it in a resumed run.
    """

    PREFIX: ClassVar[str]
    STORED: ClassVar[tuple[str, ...]]

    def state(self) -> dict[str, NDArray[Any]]:
        """Return a copy of the stored attributes."""
        return {self.PREFIX + name: np.array(getattr(self, name)) for name in self.STORED}

    def restore(self, state: Mapping[str, ArrayLike]) -> None:
        """Set the attributes from a `state()`. Those that it lacks keep their values."""
        for name in self.STORED:
            if self.PREFIX + name in state:
                setattr(self, name, np.array(state[self.PREFIX + name], dtype=float))
