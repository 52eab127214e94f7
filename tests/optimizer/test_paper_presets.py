import pytest

from benchmarks.paper_presets import REFERENCE, agrees, measured_utility


@pytest.mark.parametrize(
    ("function", "iterations"), [(1, 10), (1, 140), (17, 10), (17, 40), (21, 10)]
)
def test_presets_reach_the_utility_of_the_papers_engine(function, iterations):
    for name, reference in REFERENCE[function, iterations].items():
        assert agrees(measured_utility(name, function, iterations), *reference), name
