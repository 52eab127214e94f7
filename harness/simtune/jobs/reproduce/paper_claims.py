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
    text: str
    held: bool
    measured: str


def on_the_landscape(found: LandscapeResult) -> list[Claim]:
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
    rules = {
        "All tuned sets sample mirrored and orthogonal.": lambda c: c.mirrored and c.orthogonal,
        "All use CSA, and none elitism.": lambda c: c.step_size == "csa" and not c.elitist,
        "All start with a larger step than the default.": lambda c: c.sigma0 > CMAConfig().sigma0,
    }
    counts = {text: sum(map(rule, configs)) for text, rule in rules.items()}
    return [Claim(text, n == len(configs), f"{n} of {len(configs)}") for text, n in counts.items()]


def on_the_fronts(scores: list[Score]) -> list[Claim]:
    by_key = {(s["function"], s["line"], s["iterations"]): np.array(s["utilities"]) for s in scores}
    budgets = sorted({score["iterations"] for score in scores})

    def verdicts(lines: Iterable[tuple[int, str]], at: list[int]) -> list[str]:
        """Against the default, by a paired test over the instances."""
        pairs = [(by_key[f, DEFAULT, n], by_key[f, line, n]) for f, line in lines for n in at]
        return [estimate(default - own).verdict for default, own in pairs]

    def claim(text: str, found: list[str], wanted: str) -> Claim:
        counts = ", ".join(f"{v}: {found.count(v)}" for v in dict.fromkeys([wanted, *found]))
        return Claim(text, set(found) == {wanted}, f"{counts}, of {counted(len(found), 'case')}")

    own = [(f, tuned_name(f"f{f}")) for f in REFERENCES]
    sphere = [(f, tuned_name(f"f{SPHERE}")) for f in REFERENCES]
    swapped = [(17, tuned_name("f21")), (21, tuned_name("f17"))]
    late = [n for n in budgets if n > 30] or budgets[-1:]
    early = [n for n in budgets[:-1] if n < 80] or budgets[:1]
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


def on_the_simulator(done: TransferResult) -> list[Claim]:
    short, long = done.budgets[0], done.budgets[-1]
    tuned = [each.over_default for each in done.at(short) if each.over_default]
    better = [gain for gain in tuned if gain.verdict == "better"]
    rivals = {e.compared.name: e.over_sphere for e in done.at(long) if e.over_sphere}
    ratios = [
        done.sobol_ratio(final) or 0.0 for runs in done.curves.values() for final in runs[:, -1]
    ]
    spread = {budget: _pooled_spread(done, budget) for budget in (short, long)}
    return [
        Claim(
            f"On the vehicle, tuned sets beat the default at {short} iterations (most of them).",
            len(better) > len(tuned) / 2,
            f"{len(better)} of {len(tuned)} measurably",
        ),
        Claim(
            f"At {long}, no set tuned on another function beats the sphere's.",
            all(gain.verdict != "better" for gain in rivals.values()),
            "; ".join(f"{name} gains {with_interval(gain, 2)}" for name, gain in rivals.items()),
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


def _pooled_spread(done: TransferResult, budget: int) -> float:
    """The standard deviation of the results of one set's runs, pooled over the sets."""
    finals = [runs[:, -1] for each, runs in done.curves.items() if each.iterations == budget]
    return float(np.sqrt(np.mean([final.var(ddof=1) for final in finals])))
