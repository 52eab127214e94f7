"""How a budget of iterations is shared out, when a candidate may take several simulations."""

import itertools
import math
from dataclasses import dataclass

from simtune.core.errors import StudyError

FULL = 0.9  # of the seats
FEWEST_CANDIDATES = 4  # in a batch, where there are as many seats
# For each of validation's two stages, in simulations of each scenario.
SMALLEST_STAGE = 6
LARGEST_DEFAULT_STAGE = 60
STAGE_UNDER_LIMITS = 30  # the fewer its seeds, the further from a limit the result must stay
# Under limits the search pauses to measure their noise: early, since a converged search is
# slow to move, and again, since the noise differs from place to place.
SMALLEST_MEASUREMENT = 16  # simulations of each scenario
MEASURED_AFTER = {1: [0.3], 2: [0.15, 0.5], 3: [0.1, 0.35, 0.65]}  # shares of the search
MOST_FOR_MEASURING = 1 / 6  # of the iterations


@dataclass(frozen=True)
class Schedule:
    """What a run's iterations go to: batches of candidates, noise measurements and validation."""

    candidates: int  # the batch size
    rounds: int  # the iterations that a batch takes
    batches: int
    validation: int  # iterations
    measurement: int = 0  # the iterations that one measurement of noise takes
    measure_after: tuple[int, ...] = ()  # one is due after each of these iterations


def share_out(
    iterations: int, seats: int, cases: int, scenarios: int, validation: int | None
) -> Schedule:
    """Divide the iterations between batches of the search and the validation.

    `cases` are the simulations of one candidate. A `validation` of None is chosen here.
    """
    candidates, rounds = _batch(seats, cases)
    least = least_validation(seats, scenarios)
    if validation is None:
        most = 2 * math.ceil(LARGEST_DEFAULT_STAGE * scenarios / seats)
        validation = min(max(least, math.ceil(iterations / 10)), most)
        if 3 * validation > iterations or iterations - validation < rounds:
            validation = 0
        else:
            validation += (iterations - validation) % rounds  # no batch would fit into these
    elif 0 < validation < least:
        raise StudyError(f"validation.iterations must be 0, or at least {least} on {seats} seats")
    if iterations - validation < rounds:
        raise StudyError(
            f"iterations must be at least {rounds + validation}: {candidates} candidates of "
            f"{cases} simulations each take {rounds} on {seats} seats, and validation {validation}"
        )
    return Schedule(candidates, rounds, (iterations - validation) // rounds, validation)


def share_out_under_limits(
    iterations: int, seats: int, cases: int, scenarios: int, validation: int | None
) -> Schedule:
    """Share out a budget where noisy outputs have limits, which only fresh seeds can show to hold.

    So there is a validation whenever one batch is left beside it.
    """
    usual = share_out(iterations, seats, cases, scenarios, validation)
    rounds, length = usual.rounds, usual.validation
    if validation is None:
        wanted = min(2 * math.ceil(STAGE_UNDER_LIMITS * scenarios / seats), iterations // 4)
        length = max(length, wanted, least_validation(seats, scenarios))
        if iterations - length < rounds:
            return usual
    searching = iterations - length
    measurement = math.ceil(SMALLEST_MEASUREMENT * scenarios / seats)
    count = min(
        max(MEASURED_AFTER),
        int(MOST_FOR_MEASURING * iterations / measurement),
        searching // (measurement + 2 * rounds),
    )
    batches, spare = divmod(searching - count * measurement, rounds)
    due = tuple(math.ceil(share * searching) for share in MEASURED_AFTER.get(count, []))
    if validation is None:
        length += spare  # no batch would fit into these
    return Schedule(usual.candidates, rounds, batches, length, measurement, due)


def least_validation(seats: int, scenarios: int) -> int:
    """Return the fewest iterations that hold both stages of a validation."""
    return 2 * math.ceil(SMALLEST_STAGE * scenarios / seats)


def _batch(seats: int, cases: int) -> tuple[int, int]:
    """Return the candidates and the rounds of the shortest batch that fills the seats.

    It is kept short because CMA-ES learns only once a batch.
    """
    for rounds in itertools.count(1):
        candidates = rounds * seats // cases
        is_full = candidates * cases >= FULL * rounds * seats
        if is_full and candidates >= min(seats, FEWEST_CANDIDATES):
            break
    return candidates, rounds
