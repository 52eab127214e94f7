"""best.m: a script that puts the best values where the study's parameters go."""

import json

from simtune.core.records import Evaluation
from simtune.core.wording import stand_in_warning
from simtune.simulators.matlab.simulink import Target
from simtune.study.study import Study
from simtune_bridge.matlab import names

KEYWORDS = {
    "break", "case", "catch", "classdef", "continue", "else", "elseif", "end", "for", "function",
    "global", "if", "otherwise", "parfor", "persistent", "return", "spmd", "switch", "try", "while",
}  # fmt: skip


def matlab_script(study: Study, best: Evaluation, baseline: Evaluation) -> str:
    """Return the text of best.m."""
    targets: dict[str, Target | str] = getattr(study.simulator, "targets", {})
    lines = [
        f"% The best calibration that simtune has found: evaluation {best.id}.",
        f"% Objective {best.objective!r}, against {baseline.objective!r} for the baseline.",
    ]
    for name, value in best.parameters.items():
        lines.append(_statement(name, targets.get(name, name), value))
    if warning := stand_in_warning(study.stand_in):
        lines = [f"% {warning}", f"warning('simtune:standIn', '{warning}');", *lines]
    return "\n".join(lines) + "\n"


def _statement(name: str, target: Target | str, value: float) -> str:
    if isinstance(target, Target) and target.block:
        return f"set_param({_literal(target.block)}, '{target.parameter}', '{value!r}');"
    place = (target.variable or name) if isinstance(target, Target) else target
    if not _is_assignable(place):
        return f"% Not a MATLAB name, so set it by hand: {json.dumps(name)} = {value!r}"
    return f"{place} = {value!r};"


def _is_assignable(place: str) -> bool:
    try:
        return KEYWORDS.isdisjoint(names.parse(place))
    except ValueError:
        return False


def _literal(text: str) -> str:
    """Write text as a MATLAB literal. Block names may hold quotes and line breaks."""
    if text.isascii() and text.isprintable():
        return "'{}'".format(text.replace("'", "''"))
    units = memoryview(text.encode("utf-16", "replace")).cast("H")[1:]  # after the byte-order mark
    return f"char({units.tolist()})"
