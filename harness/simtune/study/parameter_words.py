"""The headings and the words that mean something in a parameter table."""

from simtune.files.tables.header import loosely
from simtune.study.parameters import Parameter

ParameterKeys = dict[str, float | str | bool]  # one row, with the keys of `[parameters]`

PETAB_ID = "parameterId"


def _listed(words: str) -> list[str]:
    return words.split(", ") if words else []


_SYNONYMS = {
    "name": f"parameter name, parameter, param, variable, bezeichner, bezeichnung, {PETAB_ID}, "
    "variable name, identifier, id, key, symbol",
    "lower": "min, minimum, lower bound, lower limit, min value, low, lb, untergrenze, "
    "untere grenze, minimalwert",
    "upper": "max, maximum, upper bound, upper limit, max value, high, ub, obergrenze, "
    "obere grenze, maximalwert",
    "default": "default value, baseline, nominal, initial, initial value, start, start value, x0, "
    "standard, standardwert, defaultwert, startwert, vorgabe, value, wert, nominal value",
    "scale": "scaling, skala, skalierung, parameter scale",
    "step": "step size, increment, schritt, schrittweite, raster",
    "unit": "units, einheit",
    "integer": "ganzzahlig, int, is integer",
    "frozen": "fixed, constant, locked, fest, fixiert, konstant, eingefroren, fix, freeze, "
    "is fixed, inactive, disabled",
}
HEADINGS = {
    key: [key, *_listed(_SYNONYMS.get(key, ""))] for key in ("name", *Parameter.model_fields)
}

# Columns that give a key in other words: as the opposite of `frozen`, as a switch, or as a kind.
TUNED_HEADINGS = _listed(
    "estimate, estimated, active, enabled, enable, tune, tuned, tunable, optimise, optimize, "
    "optimised, optimized, free, vary, fit, calibrate, aktiv, frei, optimieren, kalibrieren"
)
LOG_HEADINGS = _listed("log, log10, log scale, is log, logarithmic, logarithmisch")
KIND_HEADINGS = _listed(
    "type, data type, dtype, value type, parameter type, kind, typ, datentyp, transform, "
    "transformation, distribution, verteilung"
)

# Columns that would change the problem in a way that no key does.
UNSUPPORTED_HEADINGS = _listed(
    "objectivePriorType, objectivePriorParameters, priorDistribution, priorParameters, prior, "
    "expr, expression, formula, formel, tied, tied to, constraint, condition, depends on, "
    "choices, values, options, levels, factor, faktor, scale factor, multiplier, offset, "
    "resolution, auflösung, quantization, size, shape"
)
START_PRIOR_HEADINGS = _listed("initializationPriorType, initializationPriorParameters")
COMMENT_HEADINGS = _listed(
    "comment, comments, remark, remarks, note, notes, description, label, bemerkung, kommentar, "
    "beschreibung, nr, no, index"
)

SWITCHES = {
    **dict.fromkeys(_listed("true, wahr, yes, y, ja, j, on, x, ✓, ✔, 1, 1.0"), True),
    **dict.fromkeys(_listed("false, falsch, no, n, nein, off, 0, 0.0"), False),
}
SCALES = {
    **dict.fromkeys(_listed("linear, lin"), "linear"),
    **dict.fromkeys(_listed("log, log10, log2, ln, logarithmic, logarithmisch"), "log"),
}

_SIZED_INTEGERS = ", ".join(
    f"{sign}int{bits}" for sign in ("", "u", "s") for bits in (8, 16, 32, 64)
)
_KINDS: list[tuple[str, ParameterKeys]] = [
    (f"int, integer, ganzzahl, ganzzahlig, bool, boolean, {_SIZED_INTEGERS}", {"integer": True}),
    ("float, real, double, single, float32, float64, continuous, reell", {"integer": False}),
    ("log, log10, ln, logarithmic, logarithmisch, log uniform", {"scale": "log"}),
    ("lin, linear", {"scale": "linear"}),
    ("fixed, frozen, constant, const, inactive, fest, konstant", {"frozen": True}),
    ("free, tuned, tunable, active, frei", {"frozen": False}),
    ("uniform, range, number", {}),
]
KINDS = {loosely(word): entry for words, entry in _KINDS for word in _listed(words)}
UNSUPPORTED_KINDS = set(
    _listed("categorical, choice, enum, ordinal, discrete, string, tied, normal, lognormal")
)
