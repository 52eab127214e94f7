"""The paper's Figure 2: every tuned set on f17 and f21, at its own budget and at the others."""

import math

from typing_extensions import TypedDict  # the only one that pydantic reads on Python 3.11

from simtune.benchmarking.table import benchmark, utility
from simtune.jobs import load
from simtune.jobs.transfer.plan import DEFAULT, SPHERE, TUNING_FOLDER, tuned_name
from simtune.jobs.transfer.result import TransferResult
from simtune.jobs.tune.result import TuneResult
from simtune_optimizer.config import CMAConfig

REFERENCES = (17, 21)
FRESH_INSTANCES = range(500, 510)  # far above those that a tuning searches or validates on
SHORTEST = "its shortest set"
LONGEST = "its longest set"


class Score(TypedDict):
    """One point of one line in the figure."""

    function: int
    line: str
    iterations: int
    utilities: list[float]  # one for each instance


def load_tunings(transfer: TransferResult) -> dict[int, TuneResult]:
    """Return the tunings on the sphere and on the paper's references, by function."""
    folder = transfer.folder / TUNING_FOLDER
    return {function: load(folder / f"f{function}") for function in (SPHERE, *REFERENCES)}


def score_fronts(transfer: TransferResult) -> list[Score]:
    """Benchmark the default and every tuned set on fresh instances of f17 and f21."""
    tunings = load_tunings(transfer)
    study = tunings[SPHERE].study  # with the defaults of its tuning filled in
    budgets = list(study.tuning.budgets)
    runs = study.tuning.runs
    dimension = study.tuning.dimension
    assert runs and dimension

    def scores(function: int, line: str, config: CMAConfig, stops: list[int]) -> list[Score]:
        table = benchmark(
            config,
            function,
            dimension=dimension,
            instances=FRESH_INSTANCES,
            runs=math.ceil(runs / 2),
            iterations=stops[-1],
            seats=study.pool.seats,
            budgets=stops,
            seed=study.seed + 1,
        )
        instances = [rows for _, rows in table.groupby("instance")]
        return [
            Score(
                function=function,
                line=line,
                iterations=stop,
                utilities=[utility(rows, stop) for rows in instances],
            )
            for stop in stops
        ]

    found = []
    for function in REFERENCES:
        own = tunings[function].configs
        whole_range = {DEFAULT: CMAConfig(), SHORTEST: own[budgets[0]], LONGEST: own[budgets[-1]]}
        for line, config in whole_range.items():
            found += scores(function, line, config, budgets)
        for reference, tuning in tunings.items():
            for budget, config in tuning.configs.items():
                found += scores(function, tuned_name(f"f{reference}"), config, [budget])
    return found
