import dataclasses
import json
import subprocess
import sys

import pytest

from simtune_optimizer.auto import LAWS
from simtune_optimizer.config import CMAConfig
from simtune_optimizer.presets import PRESET_NAMES, preset


def test_settings_load_without_numpy():
    code = (
        "import sys; from simtune_optimizer.presets import preset;"
        "preset('auto').check(30, 30, 40); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"c1": 0.8, "cmu": 0.8}, "c1 \\+ cmu"),
        ({"sigma": 0.3}, "sigma"),
        ({"sigma0": 0}, "sigma0"),
        ({"damping": float("inf")}, "damping"),
        ({"population": 1}, "population"),
        ({"population": 3, "step_size": "tpa"}, "at least 4"),
        ({"weights": "linear"}, "halving"),
    ],
)
def test_invalid_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        CMAConfig(**settings)


def test_check_counts_the_formula_for_c1():
    config = CMAConfig(cmu=0.95)
    config.check(dimension=30, seats=30, iterations=1)
    with pytest.raises(ValueError, match=r"formula for c1 gives 0\.1024"):  # 2 / (3.3² + 8.6431)
        config.check(dimension=2, seats=30, iterations=1)


def test_check_wants_room_for_one_generation():
    CMAConfig(population=61).check(30, 30, 3)
    with pytest.raises(ValueError, match="takes 3 iterations"):
        CMAConfig(population=61).check(30, 30, 2)


def test_presets_are_valid_and_survive_json():
    assert sum(name.startswith("paper/") for name in PRESET_NAMES) == 24
    for name in PRESET_NAMES:
        config = preset(name)
        config.check(30, 30, 10)
        assert CMAConfig(**json.loads(json.dumps(dataclasses.asdict(config)))) == config


@pytest.mark.parametrize("dimension", [1, 30, 1000])
@pytest.mark.parametrize("seats", [1, 4, 30, 1000])
def test_auto_is_valid_and_smooth_at_any_size(dimension, seats):
    for iterations in (6, 40, 10**6):
        config = preset("auto", dimension=dimension, seats=seats, iterations=iterations)
        config.check(dimension, seats, iterations)
        longer = preset("auto", dimension=dimension, seats=seats, iterations=iterations + 1)
        for name in LAWS:
            assert getattr(longer, name) == pytest.approx(getattr(config, name), rel=0.1)


def test_structure_digits_have_the_order_of_the_thesis():
    switches = {"active": 0, "elitist": 1, "mirrored": 2, "orthogonal": 3, "sequential": 4}
    for name, place in (switches | {"threshold": 5, "pairwise": 7}).items():
        assert CMAConfig(**{name: True}).structure == "0" * place + "1" + "0" * (10 - place)
    config = preset("00000010121", dimension=5)
    assert (config.step_size, config.weights, config.sampler) == ("tpa", "equal", "halton")
    assert (config.restart, config.population) == ("ipop", 8)
    with pytest.raises(ValueError, match="no digit for step_size"):
        _ = CMAConfig(step_size="msr").structure


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("paper/f17_140", "did you mean 'paper/f17-140'"),
        ("xyz", "choose from auto, default"),
        ("0010000100", "not a structure"),
        ("20000000000", "not a structure"),
    ],
)
def test_unknown_presets_get_a_hint(name, message):
    with pytest.raises(ValueError, match=message):
        preset(name)
