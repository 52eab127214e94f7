"""Replace this with your own simulation."""

import math


def simulate(parameters: dict[str, float]) -> dict[str, float]:
    """Return one number or named outputs. An exception marks the candidate as failed."""
    distance = 36 + math.log(parameters["gain"] / 3) ** 2 + 400 * (parameters["hold"] - 0.05) ** 2
    return {"distance": distance}
