"""Two signal blocks that several parts of the model share."""

from simtune_models.jit import inline


@inline
def clip(value: float, low: float, high: float) -> float:
    """Return the value held within its limits. NaN gives `low`."""
    value = value if value > low else low
    return value if value < high else high


@inline
def lag(value: float, target: float, step: float, time_constant: float) -> float:
    """Return the value of a first-order lag after one implicit Euler step."""
    return value + step / (step + time_constant) * (target - value)
