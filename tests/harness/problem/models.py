"""Studies of small Python functions that note every call."""

import simtune
from tests.harness.studies import run

BOX = {name: {"lower": -2, "upper": 2, "default": 0} for name in "ab"}


def bowl(p):
    return (p["a"] - 1) ** 2 + (p["b"] + 0.5) ** 2


class Model:
    """Set `stop_at` to the numbers of the calls at which the run is to be cut off."""

    def __init__(self, function=bowl, simulator=(), iterations=20, seats=12, **tables):
        self.function, self.calls, self.stop_at = function, [], set()
        self.study = simtune.Study(
            **{"parameters": BOX, "report": False, **tables},
            simulator={"kind": "python", "function": self, **dict(simulator)},
            optimizer={"preset": "default", "iterations": iterations},
            pool={"seats": seats, "backend": "inline"},
        )

    def __call__(self, p):
        if len(self.calls) in self.stop_at:
            self.stop_at.remove(len(self.calls))
            raise KeyboardInterrupt
        self.calls.append(p)
        return self.function(p)

    def run(self, out="out", **overrides):
        return run(self.study, out, **overrides)
