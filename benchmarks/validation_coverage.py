"""How often a validation's interval holds the true gain, on a model where that is known."""

import argparse
import random
import statistics
import tempfile

import simtune

NOISE = 0.3


def truth(p: dict[str, float]) -> float:
    return sum((p[name] - 0.5) ** 2 for name in "abcd")


def noisy(p: dict[str, float]) -> float:
    return truth(p) + random.Random(repr(p)).gauss(0, NOISE)


def errors(seed: int) -> tuple[float, float, bool]:
    """Of the gain that the search saw and of the validated one, and whether the interval held."""
    study = simtune.Study(
        seed=seed,
        report=False,
        simulator={"kind": "python", "function": noisy, "seed_input": "seed"},
        parameters={name: {"lower": -1, "upper": 1} for name in "abcd"},
        optimizer={"iterations": 10},
        pool={"backend": "inline"},
    )
    with tempfile.TemporaryDirectory() as folder:
        result = simtune.run(study, folder, progress=False)
    validation, baseline = result.recommendation.validation, truth(study.baseline)
    luckiest = min((e for e in result.records if e.role == "search"), key=lambda e: e.objective)
    gain, true_gain = validation.gain, baseline - truth(validation.choice.parameters)
    return (
        truth(luckiest.parameters) - luckiest.objective,
        gain.mean - true_gain,
        gain.low <= true_gain <= gain.high,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    seen, validated, held = zip(*map(errors, range(parser.parse_args().runs)), strict=True)
    for name, values in {"best value seen": seen, "validated gain": validated}.items():
        error = statistics.stdev(values) / len(values) ** 0.5
        print(f"The {name} flatters by {statistics.fmean(values):.3f} ± {error:.3f}.")
    print(f"The interval held the true gain in {sum(held)} of {len(held)} runs.")
