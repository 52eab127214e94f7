import pytest

import simtune
from tests.harness.studies import BOWL, calls, command, write_study


def check(body):
    said = []
    return simtune.check(write_study(body), say=said.append), "\n".join(said)


def test_it_says_its_cost_first_and_keeps_to_it():
    findings, said = check(BOWL)
    assert said.startswith("The model has 2 files") and "\nThis check takes 5 simulations" in said
    assert len(calls()) == 5
    assert (findings.baseline, findings.is_deterministic, findings.dead_parameters) == (
        1.25,
        True,
        [],
    )


def test_it_tells_a_dead_parameter_from_one_on_a_plateau():
    findings, said = check("return p['a'] + (p['b'] < -1.9)")
    assert findings.dead_parameters == ["c"]
    assert "These change nothing: c" in said and "Possible cause" in said


def test_it_notices_noise_and_does_not_take_it_for_an_effect():
    findings, said = check("return p['a'] + len(open(CALLS).readlines()) * 0.00025")
    assert not findings.is_deterministic and "differs by 0.001" in said
    assert findings.dead_parameters == ["b", "c"]


def test_it_estimates_the_run_from_the_simulations_it_timed():
    findings, _ = check(f"time.sleep(0.05)\n{BOWL}")
    assert findings.run_seconds >= 31 * 0.05


def test_a_failing_baseline_fails_the_check():
    with pytest.raises(simtune.JobError, match="ZeroDivisionError"):
        check("return 1 / 0")


def test_on_ray_it_uses_several_workers_and_measures_one():
    study = write_study(f"print('worker'); time.sleep(0.2)\n{BOWL}")
    ended = command("check", study, "--set", "pool.backend=ray", "--set", "pool.workers=2")
    assert ended.returncode == 0, ended.stderr
    assert "3 rounds on 2 workers" in ended.stdout and "MB a worker" in ended.stdout


@pytest.mark.parametrize(
    ("declared", "luck", "cause"),
    [
        ({"seed_input": "seed"}, "p['seed']", None),
        ({"seed_input": "seed"}, "p['seed'] * p['a']", None),  # the baseline has no noise
        ({"seed_input": "seed"}, "p.get('rng_seed', 0)", "under another name than 'seed'"),
        ({"noisy": True}, "len(open(CALLS).read())", None),
        ({"noisy": True}, "0", "leave out noisy"),
    ],
)
def test_it_notices_a_seed_that_changes_nothing(declared, luck, cause):
    said, overrides = [], {f"simulator.{key}": value for key, value in declared.items()}
    study = write_study(f"return p['a'] + p['b'] + p['c'] + {luck}")
    findings = simtune.check(study, overrides=overrides, say=said.append)
    assert findings.seeds_matter == (cause is None)
    assert ("The seed changes nothing" in "".join(said)) == (cause is not None)
    assert cause is None or cause in "".join(said)
