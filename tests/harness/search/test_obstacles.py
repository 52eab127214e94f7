"""Whole runs on models that fail, or return a penalty, outside a small region."""

import contextlib
from pathlib import Path

import pytest

import simtune
from tests.harness.studies import BOWL, STUDY, calls, repeatable, run, write_study

AUTO = {"optimizer__preset": "auto", "optimizer__iterations": 40, "pool__seats": 12}
PENALTY, FAILURE = "return 1e6", "raise ValueError(f'unstable at {p}')"


def only_within(reach, otherwise):
    return f"if max(map(abs, p.values())) > {reach}: {otherwise}\n{BOWL}"


@pytest.mark.parametrize("otherwise", [PENALTY, FAILURE])
def test_auto_narrows_to_the_region_that_works(otherwise):
    result = run(write_study(only_within(0.05, otherwise)), **AUTO)
    assert result.best.objective == pytest.approx(0.95**2 + 0.45**2, abs=1e-4)


@pytest.mark.parametrize(
    ("otherwise", "said"), [(PENALTY, "looks like a penalty"), (FAILURE, "unstable")]
)
@pytest.mark.parametrize(
    ("preset", "iterations", "most"), [("default", 40, 2), ("auto", 40, 6), ("auto", 3, 3)]
)
def test_a_search_that_finds_nothing_but_its_start_stops_with_an_error(
    otherwise, said, preset, iterations, most
):
    settings = AUTO | {"optimizer__preset": preset, "optimizer__iterations": iterations}
    with pytest.raises(simtune.JobError, match=said):
        run(write_study(only_within(0, otherwise)), **settings)
    assert len(calls()) <= 1 + 12 * most


def test_a_new_kind_of_failure_still_stops_auto_at_once():
    outage = "if len(open(CALLS).readlines()) > 1 + 12 * 8: raise OSError('offline')\n"
    with pytest.raises(simtune.JobError, match=r"(?s)iteration 9 failed.*offline"):
        run(write_study(outage + only_within(0.3, FAILURE)), **AUTO)


def test_a_relative_limit_and_a_sum_are_met_exactly_across_resumes():
    limits = """
[objective]
output = "f"
[constraints]
load = { output = "load", at_most = "baseline + 10%" }
total = { parameters = { b = 1, c = 1 }, at_least = 0 }
"""
    body = BOWL.replace("return", "f =") + "\nreturn {'f': f, 'load': 5 + p['a']}"
    stop = "if len(open(CALLS).readlines()) % 50 == 0: raise KeyboardInterrupt\n"
    settings = AUTO | {"optimizer__iterations": 15}
    study, result = write_study(stop + body, study=STUDY + limits), None
    while result is None:
        with contextlib.suppress(KeyboardInterrupt):
            result = run(study, **settings)
    whole = run(write_study(body, Path("whole"), STUDY + limits), "whole/out", **settings)
    assert repeatable(result).equals(repeatable(whole))
    assert result.best.objective == pytest.approx(0.5**2 + 2 * 0.25**2, abs=1e-6)  # at a = 0.5
