from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import simtune
from simtune.jobs.reproduce.thesis_result import PRINTED
from simtune.jobs.tune.tasks import BatchWorker

SMALL = {"tuning.functions": [1, 24], "tuning.trials": 24}


def reproduce(out, **options):
    options = {"dimensions": [2], "overrides": SMALL | {"report": False}} | options
    return simtune.reproduce_thesis(out, quick=True, progress=False, **options)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return reproduce(tmp_path_factory.mktemp("thesis"), overrides=SMALL)


def test_winners_are_scored_on_unseen_instances_beside_the_printed_values(unbroken):
    table = pd.read_csv(unbroken.folder / "thesis.csv", dtype={"structure": str})
    sphere = table[table.function == 1].set_index("method")
    assert list(sphere.printed_ert[:3]) == [294.75, 165.25, 157.72]
    assert sphere.search_runs[1:].nunique() == 1
    assert list(sphere.beats_ga) == list(sphere.ert < sphere.ert.ga)
    again = simtune.benchmark(
        sphere.structure.ga,
        1,
        dimension=2,
        instances=range(24, 40),
        runs=1,
        seats=1,
        evaluations=2000,
        target=1e-8,
        seed=1,
    )
    assert simtune.ert(again) == pytest.approx(sphere.ert.ga)
    assert f"two-stage beats the GA on {table.beats_ga[3::4].sum()} of 2" in unbroken.summary()


def test_the_report_has_the_tally_the_table_and_the_progress_curves(unbroken):
    table, html = unbroken.table, (unbroken.folder / "report.html").read_text()
    wins = table[table.method == "two-stage"].beats_ga.sum()
    assert f"then the parameters does on {wins}." in html
    sphere = [1, 2, *(f"{ert:.0f}" for ert in table.ert[:4]), 295, 165, 158]
    assert "".join(f"<td>{cell}</td>" for cell in sphere) in html
    figure = ElementTree.parse(unbroken.folder / "figures" / "progress-2d.svg")
    assert {"f1: ERT", "two-stage"} <= set(figure.getroot().itertext())


def test_an_interrupted_experiment_resumes_to_the_same_table(unbroken, monkeypatch):
    run = BatchWorker.run

    def stop_in_the_second_problem(self, task):
        if task["function"] == 24 and len(task["instances"]) == 16:
            raise KeyboardInterrupt
        return run(self, task)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(BatchWorker, "run", stop_in_the_second_problem)
        reproduce("out")
    assert (simtune.status("out").done, len(simtune.load("out").table)) == (1, 4)
    assert "of 1 problem," in simtune.report("out").read_text()
    resumed = simtune.resume("out", progress=False)
    assert resumed.table.equals(unbroken.table)


def test_the_printed_tables_give_the_thesiss_own_tally():
    printed = pd.read_csv(PRINTED)
    ratios = printed.ga_ert / printed.mies_ert
    assert len(printed) == 72
    assert np.sum(np.isfinite(ratios) & (ratios > 1.05)) == 9


@pytest.mark.parametrize(
    "wrong",
    [
        {"dimensions": [1]},
        {"overrides": {"tuning.budgets": [10]}},
        {"overrides": {"tuning.target": 0.1}},
    ],
    ids=str,
)
def test_what_the_experiment_cannot_do_is_refused(wrong):
    with pytest.raises(simtune.StudyError, match="tuning"):
        reproduce("out", **wrong)
    assert not Path("out").exists()
