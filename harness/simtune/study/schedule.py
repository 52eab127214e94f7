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
SMALLEST_NOISE_CHECK = 16  # simulations of each scenario
NOISE_CHECKS_AFTER = {1: [0.3], 2: [0.15, 0.5], 3: [0.1, 0.35, 0.65]}  # shares of the search
MOST_FOR_NOISE_CHECKS = 1 / 6  # of the iterations


@dataclass(frozen=True)
class Schedule:
    """What a run's iterations go to: batches of candidates, noise checks and validation."""

    batch_size: int  # the candidates of a batch
    batch_length: int  # the iterations that a batch takes
    batches: int
    validation: int  # iterations
    noise_check_length: int = 0  # the iterations that one noise check takes
    noise_checks_after: tuple[int, ...] = ()  # one is due after each of these iterations


def share_out(
    iterations: int, seats: int, cases: int, scenarios: int, validation: int | None
) -> Schedule:
    """Divide the iterations between batches of the search and the validation.

    `cases` are the simulations of one candidate. A `validation` of None is chosen here.
    """
    candidates, batch_length = _batch(seats, cases)
    least = least_validation(seats, scenarios)
    if validation is None:
        most = 2 * math.ceil(LARGEST_DEFAULT_STAGE * scenarios / seats)
        validation = min(max(least, math.ceil(iterations / 10)), most)
        if 3 * validation > iterations or iterations - validation < batch_length:
            validation = 0
        else:
            validation += (iterations - validation) % batch_length  # no batch would fit into these
    elif 0 < validation < least:
        raise StudyError(f"validation.iterations must be 0, or at least {least} on {seats} seats")
    if iterations - validation < batch_length:
        raise StudyError(
            f"iterations must be at least {batch_length + validation}: {candidates} candidates of "
            f"{cases} simulations each take {batch_length} on {seats} seats, "
            f"and validation {validation}"
        )
    return Schedule(candidates, batch_length, (iterations - validation) // batch_length, validation)


def share_out_under_limits(
    iterations: int, seats: int, cases: int, scenarios: int, validation: int | None
) -> Schedule:
    """Share out a budget where noisy outputs have limits, which only fresh seeds can show to hold.

    It validates even on a small budget, as long as one batch of candidates still fits.
    """
    usual = share_out(iterations, seats, cases, scenarios, validation)
    batch_length, length = usual.batch_length, usual.validation
    if validation is None:
        wanted = min(2 * math.ceil(STAGE_UNDER_LIMITS * scenarios / seats), iterations // 4)
        length = max(length, wanted, least_validation(seats, scenarios))
        if iterations - length < batch_length:
            return usual
    searching = iterations - length
    noise_check_length = math.ceil(SMALLEST_NOISE_CHECK * scenarios / seats)
    count = min(
        max(NOISE_CHECKS_AFTER),
        int(MOST_FOR_NOISE_CHECKS * iterations / noise_check_length),
        searching // (noise_check_length + 2 * batch_length),
    )
    batches, spare = divmod(searching - count * noise_check_length, batch_length)
    due = tuple(math.ceil(share * searching) for share in NOISE_CHECKS_AFTER.get(count, []))
    if validation is None:
        length += spare  # no batch would fit into these
    return Schedule(usual.batch_size, batch_length, batches, length, noise_check_length, due)


def least_validation(seats: int, scenarios: int) -> int:
    """Return the fewest iterations that hold both stages of a validation."""
    return 2 * math.ceil(SMALLEST_STAGE * scenarios / seats)


def _batch(seats: int, cases: int) -> tuple[int, int]:
    """Return the candidates and the length of the shortest batch that fills the seats.

    It is kept short because CMA-ES learns only once a batch.
    """
    for batch_length in itertools.count(1):
        candidates = batch_length * seats // cases
        is_full = candidates * cases >= FULL * batch_length * seats
        if is_full and candidates >= min(seats, FEWEST_CANDIDATES):
            break
    return candidates, batch_length
