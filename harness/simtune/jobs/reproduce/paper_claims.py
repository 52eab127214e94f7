"""The paper's claims, each judged by a fixed rule from our measurements."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from simtune.core.wording import counted
from simtune.jobs.landscape.result import LandscapeResult
from simtune.jobs.reproduce.paper_fronts import LONGEST, REFERENCES, SHORTEST, Score
from simtune.jobs.transfer.plan import DEFAULT, SPHERE, tuned_name
from simtune.jobs.transfer.result import TransferResult, with_interval
from simtune_optimizer.comparison import estimate
from simtune_optimizer.config import CMAConfig

PRINTED_SOBOL_RATIO = 1.8
NEAR = 3  # places in the ranking


@dataclass(frozen=True)
class Claim:
    """One of the paper's claims, whether it held here, and the figures that decided it."""

    text: str
    held: bool
    measured: str


def on_the_landscape(found: LandscapeResult) -> list[Claim]:
    """Judge the claims about which functions resemble the braking problem."""
    places = {match.function: place for place, match in enumerate(found.ranking, start=1)}
    nearest = ", ".join(match.name for match in found.ranking[:NEAR])
    return [
        Claim(
            "f17 and f21 resemble the braking problem (both among the nearest three).",
            max(places[function] for function in REFERENCES) <= NEAR,
            f"nearest: {nearest}; f17 in place {places[17]}, f21 in place {places[21]}",
        ),
        Claim(
            "The sphere does not (in the farther half).",
            places[SPHERE] > len(places) / 2,
            f"place {places[SPHERE]} of {len(places)}",
        ),
    ]


def on_the_settings(configs: list[CMAConfig]) -> list[Claim]:
    """Judge the claims about what all tuned sets have in common."""

    def claim(text: str, holds: list[bool]) -> Claim:
        return Claim(text, all(holds), f"{sum(holds)} of {len(holds)}")

    return [
        claim(
            "All tuned sets sample mirrored and orthogonal.",
            [config.mirrored and config.orthogonal for config in configs],
        ),
        claim(
            "All use CSA, and none elitism.",
            [config.step_size == "csa" and not config.elitist for config in configs],
        ),
        claim(
            "All start with a larger step than the default.",
            [config.sigma0 > CMAConfig().sigma0 for config in configs],
        ),
    ]


def on_the_fronts(scores: list[Score]) -> list[Claim]:
    """Judge the claims about how tuned sets do on f17 and f21."""
    utilities = {
        (score["function"], score["line"], score["iterations"]): np.array(score["utilities"])
        for score in scores
    }
    budgets = sorted({score["iterations"] for score in scores})

    def verdicts(lines: Iterable[tuple[int, str]], at: list[int]) -> list[str]:
        """Judge each line against the default at these budgets, paired by instance."""
        gains = [
            utilities[function, DEFAULT, budget] - utilities[function, line, budget]
            for function, line in lines
            for budget in at
        ]
        return [estimate(gain).verdict for gain in gains]

    def claim(text: str, found: list[str], wanted: str) -> Claim:
        distinct = dict.fromkeys([wanted, *found])
        counts = ", ".join(f"{verdict}: {found.count(verdict)}" for verdict in distinct)
        return Claim(text, set(found) == {wanted}, f"{counts}, of {counted(len(found), 'case')}")

    own = [(function, tuned_name(f"f{function}")) for function in REFERENCES]
    sphere = [(function, tuned_name(f"f{SPHERE}")) for function in REFERENCES]
    swapped = [(17, tuned_name("f21")), (21, tuned_name("f17"))]
    late = [budget for budget in budgets if budget > 30] or budgets[-1:]
    early = [budget for budget in budgets[:-1] if budget < 80] or budgets[:1]
    return [
        claim(
            "Tuned sets beat the default on their own function.", verdicts(own, budgets), "better"
        ),
        claim(
            "Sets tuned on the sphere beat it on f17 and f21.", verdicts(sphere, budgets), "better"
        ),
        claim(
            "So do f17's sets on f21 and the reverse, the longest budget aside.",
            verdicts(swapped, budgets[:-1] or budgets),
            "better",
        ),
        claim(
            "f17's shortest set loses to the default beyond 30 iterations.",
            verdicts([(17, SHORTEST)], late),
            "worse",
        ),
        claim(
            "f21's longest set loses to the default below 80 iterations.",
            verdicts([(21, LONGEST)], early),
            "worse",
        ),
    ]


def on_the_simulator(transfer: TransferResult) -> list[Claim]:
    """Judge the claims about how tuned sets do on the braking model."""
    short, long = transfer.budgets[0], transfer.budgets[-1]
    tuned = [each.over_default for each in transfer.at(short) if each.over_default]
    better = [gain for gain in tuned if gain.verdict == "better"]
    over_sphere = {
        each.compared_set.name: each.over_sphere for each in transfer.at(long) if each.over_sphere
    }
    ratios = [
        transfer.sobol_ratio(final) or 0.0
        for runs in transfer.curves.values()
        for final in runs[:, -1]
    ]
    spread = {budget: _pooled_spread(transfer, budget) for budget in (short, long)}
    return [
        Claim(
            f"On the vehicle, tuned sets beat the default at {short} iterations (most of them).",
            len(better) > len(tuned) / 2,
            f"{len(better)} of {len(tuned)} measurably",
        ),
        Claim(
            f"At {long}, no set tuned on another function beats the sphere's.",
            all(gain.verdict != "better" for gain in over_sphere.values()),
            "; ".join(
                f"{name} gains {with_interval(gain, 2)}" for name, gain in over_sphere.items()
            ),
        ),
        Claim(
            f"Runs scatter more at {short} iterations than at {long}.",
            spread[short] > spread[long],
            f"standard deviations {spread[short]:.2g} and {spread[long]:.2g}",
        ),
        Claim(
            f"The best run gains {PRINTED_SOBOL_RATIO} times what the best Sobol' point does.",
            max(ratios) >= PRINTED_SOBOL_RATIO,
            f"{max(ratios):.2f} times",
        ),
    ]


def _pooled_spread(transfer: TransferResult, budget: int) -> float:
    """Return the standard deviation of the results of one set's runs, pooled over the sets."""
    finals = [runs[:, -1] for each, runs in transfer.curves.items() if each.iterations == budget]
    return float(np.sqrt(np.mean([final.var(ddof=1) for final in finals])))
