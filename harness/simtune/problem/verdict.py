"""What a validation has shown, in the words that a user reads."""

import math

from simtune.core.records import Evaluation
from simtune.problem.outcome import Gain, Validation
from simtune.study.constraints import DEFAULT_TOLERANCE
from simtune.study.study import Study

NONE_FEASIBLE = "No feasible calibration was found, so none is recommended."


def verdict(study: Study, validation: Validation) -> str:
    """Say what is recommended and why, and how sure that is."""
    best, baseline = validation.best, validation.baseline
    if best is None:
        sentences = [NONE_FEASIBLE, _why_not(validation), _on_baseline(baseline)]
    elif best is baseline:
        sentences = [_why_not(validation), "Keep the baseline.", _on_limits(study, validation)]
    else:
        sentences = [
            _on_gain(validation.gain) if validation.seeds_matter else "",
            _on_baseline(baseline),
            _on_limits(study, validation),
            *(f"A bolder finalist was dropped: {each.message}." for each in validation.rejected),
        ]
    if not validation.seeds_matter:
        sentences += [
            "Nothing is validated, because every fresh seed gave the same result.",
            why_seeds_change_nothing(study),
        ]
    return " ".join(filter(None, sentences))


def why_seeds_change_nothing(study: Study) -> str:
    """Name the likely cause, and what to do about it."""
    simulator = study.simulator
    if simulator is None or (name := simulator.seed_input) is None:
        return (
            "The model may fix its own seed: have it take one, and name that input in "
            "simulator.seed_input. If it has no noise, leave out noisy, replicates, seeds and "
            "[validation]."
        )
    cause = f"the model reads its seed under another name than {name!r}, or fixes its own"
    if simulator.kind == "simulink":
        cause = f"the Seed of a noise block does not name the variable {name!r}"
    return f"The likely cause is that {cause}. If it has no noise, leave out simulator.seed_input."


def on_tolerances(study: Study) -> str:
    """Say which tolerance applies to each equality that the study gives none."""
    return " ".join(
        f"{each.output} counts as equal within {DEFAULT_TOLERANCE:.1%}; "
        f"constraints.{name}.tolerance changes that."
        for name, each in study.constraints.items()
        if each.has_default_tolerance
    )


def _on_gain(gain: Gain | None) -> str:
    if gain is None:
        return "The baseline failed on every fresh seed."
    if gain.mean < 0:
        return f"It is worse than the baseline by {_as_loss(gain)}."
    doubt = ""
    if gain.low is None or gain.low <= 0:
        doubt = " That is no measurable difference."
    elif math.isclose(gain.low, gain.mean):
        doubt = (
            " No seed changed that lead: check that all noise in the objective follows the seed."
        )
    return f"It is better than the baseline by {gain}.{doubt}"


def _as_loss(gain: Gain) -> Gain:
    """Turn a gain's sign, for a sentence that says "worse by"."""
    low = None if gain.high is None else -gain.high
    high = None if gain.low is None else -gain.low
    return Gain(-gain.mean, low, high, gain.seeds, gain.failed_seeds)


def _on_baseline(baseline: Evaluation) -> str:
    if baseline.feasible is not False:
        return ""
    return f"The baseline is not feasible: {baseline.message or 'it breaks a limit'}."


def _on_limits(study: Study, validation: Validation) -> str:
    """Say how sure it is that the recommendation keeps its limits."""
    if not study.output_constraints or not validation.seeds_matter:
        return ""
    if validation.confidence is None:
        return "An earlier simtune judged its limits by their means, with no allowance for noise."
    sure = (
        f"The recommended calibration keeps its limits with {validation.confidence:.0%} confidence."
    )
    if not validation.unvaried:
        return sure
    seeds = min(validation.unvaried.values())
    # All seeds miss an event of this rate with probability (1 - rate)^seeds = 1 - confidence.
    rate = 1 - (1 - validation.confidence) ** (1 / seeds)
    return (
        f"{sure} None of {seeds} seeds changed {', '.join(validation.unvaried)}, but they can miss "
        f"an event that strikes fewer than {rate:.0%} of seeds."
    )


def _why_not(validation: Validation) -> str:
    """Say why the validation's candidate is not recommended."""
    candidate, gain = validation.choice, validation.gain
    if candidate.status != "ok":
        return f"The best finalist failed on every fresh seed: {candidate.message}."
    if not candidate.feasible:
        return f"On fresh seeds the best finalist is not feasible: {candidate.message}."
    if gain and gain.mean < 0 and validation.seeds_matter:
        return f"The best finalist is worse than the baseline by {_as_loss(gain)}."
    return "The best finalist is no better than the baseline."
