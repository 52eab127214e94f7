"""Named settings. Importing this module loads neither numpy nor numba."""

import difflib
from typing import Any

from simtune_optimizer.auto import auto
from simtune_optimizer.config import CMAConfig
from simtune_optimizer.formulas import textbook_population

PAPER_BUDGETS = (10, 20, 30, 40, 60, 80, 100, 140)

# Thomaser et al. (2023), Table 2, by reference function and iteration budget.
_COLUMNS = (
    *("population", "parent_ratio", "sigma0", "c1", "cc", "cmu", "csigma"),
    *("active", "threshold", "weights"),
)
_UNTUNED_ROW = (30, 0.5, 0.2, 0.0020, 0.1208, 0.0049, 0.1600, False, False, "default")
_TUNED_ROWS = {
    "f17-140": (30, 0.4506, 0.3151, 0.0038, 0.0060, 0.0241, 0.3038, False, True, "default"),
    "f17-100": (30, 0.5282, 0.3277, 0.0038, 0.0060, 0.0241, 0.4072, False, True, "default"),
    "f17-80": (30, 0.4506, 0.3249, 0.0038, 0.0060, 0.0241, 0.4502, False, True, "default"),
    "f17-60": (30, 0.4506, 0.2819, 0.0038, 0.0060, 0.0241, 0.6545, False, True, "default"),
    "f17-40": (30, 0.4506, 0.4409, 0.0038, 0.2904, 0.0246, 0.9613, True, False, "default"),
    "f17-30": (30, 0.4506, 0.4409, 0.0038, 0.2904, 0.0246, 0.9613, True, False, "default"),
    "f17-20": (30, 0.7140, 0.5780, 0.0852, 0.0060, 0.0246, 0.9712, True, False, "default"),
    "f17-10": (30, 0.7140, 0.7145, 0.2886, 0.0060, 0.0246, 0.9327, True, False, "default"),
    "f21-140": (60, 0.7208, 0.8618, 0.0026, 0.7898, 0.1301, 0.1266, True, True, "default"),
    "f21-80": (60, 0.7208, 0.8618, 0.0026, 0.7133, 0.1254, 0.5105, False, True, "default"),
    "f21-60": (60, 0.7208, 0.8618, 0.0026, 0.7898, 0.1301, 0.8456, True, True, "default"),
    "f21-40": (30, 0.7208, 0.7145, 0.0852, 0.0135, 0.0173, 0.9817, False, True, "default"),
    "f21-30": (30, 0.7751, 0.7145, 0.0852, 0.0135, 0.0173, 0.9817, False, True, "default"),
    "f21-20": (30, 0.7208, 0.7145, 0.0852, 0.0135, 0.0173, 0.9448, False, True, "default"),
    "f21-10": (30, 0.7208, 0.2824, 0.2761, 0.0060, 0.0173, 0.9145, False, True, "halving"),
    "f1-140": (30, 0.4651, 0.6867, 0.0096, 0.5414, 0.0056, 0.7292, False, False, "default"),
    "f1-100": (30, 0.4651, 0.4948, 0.0096, 0.0021, 0.0056, 0.9712, False, False, "default"),
    "f1-80": (30, 0.4651, 0.4948, 0.0096, 0.0021, 0.0056, 0.9712, False, False, "default"),
    "f1-60": (30, 0.4651, 0.4948, 0.0330, 0.0021, 0.0056, 0.9712, False, False, "default"),
    "f1-40": (30, 0.4651, 0.4948, 0.0429, 0.0021, 0.0056, 0.9712, True, False, "default"),
    "f1-30": (30, 0.4651, 0.5557, 0.1044, 0.0021, 0.0056, 0.9712, True, False, "default"),
    "f1-20": (30, 0.4651, 0.5557, 0.1044, 0.0021, 0.0056, 0.9712, True, False, "default"),
    "f1-10": (30, 0.4651, 0.5852, 0.3947, 0.0021, 0.0056, 0.9712, False, True, "default"),
}

PRESET_NAMES = ("auto", "default", "paper/default", *(f"paper/{row}" for row in _TUNED_ROWS))


def preset(
    name: str,
    *,
    dimension: int = 30,
    seats: int = 30,
    iterations: int = 140,
    has_start: bool = False,
) -> CMAConfig:
    """Return the settings called `name`: one of PRESET_NAMES, or an 11-digit structure string."""
    if name == "auto":
        return auto(dimension, seats, iterations, has_start=has_start)
    if name == "default":
        return CMAConfig()
    if name == "paper/default":
        return _from_row(_UNTUNED_ROW)
    if name in PRESET_NAMES:
        return _from_row(_TUNED_ROWS[name.removeprefix("paper/")], mirrored=True, orthogonal=True)
    if name.isdigit():
        return _thesis_defaults(dimension).with_structure(name)
    close = difflib.get_close_matches(name, PRESET_NAMES, n=1, cutoff=0.5)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(PRESET_NAMES)}"
    raise ValueError(f"unknown preset {name!r}; {hint}")


def _from_row(row: tuple[Any, ...], **modules: Any) -> CMAConfig:
    return CMAConfig(**dict(zip(_COLUMNS, row, strict=True)), **modules)


def _thesis_defaults(dimension: int) -> CMAConfig:
    """Return the defaults of Lubben (2017), section 3.3, Table I.

    Its step size of 1 on [-5, 5] is a tenth of the box.
    """
    return CMAConfig(
        population=textbook_population(dimension),
        sigma0=0.1,
        bound_repair="reflect",
        threshold_start=0.2,
        tpa_factor=0.5,
        tpa_rate=0.3,
    )
