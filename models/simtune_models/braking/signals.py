"""Two signal blocks that several parts of the model share."""

from simtune_models.jit import inline


@inline
def clip(value: float, low: float, high: float) -> float:
    """The value held within its limits. NaN gives `low`."""
    value = value if value > low else low
    return value if value < high else high


@inline
def lag(value: float, target: float, step: float, time_constant: float) -> float:
    """One implicit Euler step of a first-order lag."""
    return value + step / (step + time_constant) * (target - value)
