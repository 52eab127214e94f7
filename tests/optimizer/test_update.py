"""Each generation against the equations, written out again in plain numpy."""

import itertools

import numpy as np
import pytest

from simtune_optimizer.cmaes import CMAES
from simtune_optimizer.presets import preset
from tests.optimizer.runs import box, ellipsoid, search


def constants(config, n, count):
    mu, rank = int(config.parent_ratio * count), np.arange(1, count + 1)
    rest = count - mu
    raw = {
        "default": np.log((count + 1) / 2) - np.log(rank),
        "equal": np.where(rank <= mu, 1.0, -1.0),
        "halving": np.where(
            rank <= mu,
            mu * 0.5**rank + 0.5**mu / mu,
            -(0.5 ** (count + 1 - rank) + 0.5**rest / rest),
        ),
    }[config.weights]
    head, tail = raw[:mu], raw[mu:]
    mueff, tail_mass = (part.sum() ** 2 / (part**2).sum() for part in (head, tail))
    c1 = config.c1 or 2 / ((n + 1.3) ** 2 + mueff)
    cmu = config.cmu or min(1 - c1, 2 * (mueff - 2 + 1 / mueff) / ((n + 2) ** 2 + mueff))
    cc = config.cc or (4 + mueff / n) / (n + 4 + 2 * mueff / n)
    cs = config.csigma or ((mueff + 2) / (n + mueff + 5) if config.step_size == "csa" else 0.3)
    damping = 1 + cs + 2 * max(0, np.sqrt((mueff - 1) / (n + 1)) - 1)
    alpha = min(1 + c1 / mu, 1 + 2 * tail_mass / (mueff + 2), (1 - c1 - cmu) / (n * cmu))
    weights = np.concatenate([head / head.sum(), alpha * tail / abs(tail).sum()])
    return mu, weights, mueff, c1, cmu, cc, cs, damping


def next_state(config, old, values):
    n, sigma, first = old["mean"].size, old["sigma"], old["updates"] == 0
    entrants = np.arange(len(values))
    if config.pairwise:
        entrants = entrants[::2] + values.reshape(-1, 2).argmin(axis=1)
    mu, w, mueff, c1, cmu, cc, cs, damping = constants(config, n, len(entrants))
    f = np.concatenate([values[entrants], old["elite_values"]])
    kept = np.argsort(f, kind="stable")[: len(entrants)]
    x, y = (
        np.concatenate([old[f"offspring_{name}"][entrants], old[f"elite_{name}"]])[kept]
        for name in ("points", "steps")
    )
    f, root = f[kept], np.linalg.cholesky(old["covariance"])
    lengths = (np.linalg.solve(root, y.T) ** 2).sum(axis=0)
    drawn = (np.linalg.solve(root, old["offspring_steps"].T) ** 2).sum(axis=0)
    np.testing.assert_allclose(old["offspring_squared_lengths"], drawn, rtol=1e-9)

    mean = np.clip(w[:mu] @ x[:mu], 0, 1)
    move = (mean - old["mean"]) / sigma
    ps = (1 - cs) * old["sigma_path"] + np.sqrt(cs * (2 - cs) * mueff) * np.linalg.solve(root, move)
    chi = np.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))
    settled = np.sqrt(1 - (1 - cs) ** (2 * (old["updates"] + 1)))
    h = float(np.linalg.norm(ps) / settled < (1.4 + 2 / (n + 1)) * chi)
    pc = (1 - cc) * old["covariance_path"] + h * np.sqrt(cc * (2 - cc) * mueff) * move
    v = np.where(w < 0, w * n / lengths, w) if config.active else w * (np.arange(len(w)) < mu)
    decay = 1 - c1 - cmu - c1 * (1 - h) * cc * (2 - cc)
    covariance = decay * old["covariance"] + c1 * np.outer(pc, pc) + cmu * (y.T * v) @ y

    if config.step_size == "csa":
        change = cs / damping * (np.linalg.norm(ps) / chi - 1)
    elif config.step_size == "tpa":
        sampled_parent = any(entrants[k] >= 2 for k in kept[:mu] if k < len(entrants))
        onward = values[0] < values[1] and (sampled_parent or not config.elitist)
        change = 0 if first else (1 - cs) * old["success"] + cs * (0.5 if onward else -0.5)
    else:
        signal = 2 / len(f) * ((f < old["last_median"]).sum() - (len(f) + 1) / 2)
        change = 0 if first else ((1 - cs) * old["success"] + cs * signal) / (2 - 2 / n)
    return {
        "mean": mean,
        "sigma_path": ps,
        "covariance_path": pc,
        "covariance": covariance,
        "sigma": sigma * np.exp(min(change, 1)),
        "last_median": np.median(f),
        "elite_values": f[: mu if config.elitist else 0],
    }


def follow(es, generations):
    for _ in range(generations):
        values = ellipsoid(es.ask())
        expected = next_state(es.config, es.state(), values)
        es.tell(values)
        actual = es.state()
        actual["elite_values"].sort()
        for name, value in expected.items():
            np.testing.assert_allclose(actual[name], value, rtol=1e-8, atol=1e-11, err_msg=name)


@pytest.mark.parametrize("step_size", ["csa", "tpa", "msr"])
@pytest.mark.parametrize("weights", ["default", "equal", "halving"])
def test_modules_follow_the_equations(step_size, weights):
    names = ("active", "elitist", "mirrored", "pairwise", "threshold")
    for seed, switches in enumerate(itertools.product([False, True], repeat=len(names))):
        modules = dict(zip(names, switches, strict=True), orthogonal=seed % 3 == 0)
        es = search(
            3 + seed % 7, seats=16, seed=seed, step_size=step_size, weights=weights, **modules
        )
        follow(es, generations=5)


@pytest.mark.parametrize(
    ("name", "mu", "first", "last", "mueff", "alpha", "damping"),
    [  # as modcma 0.0.2.8.4 computes them
        ("paper/default", 15, 0.20743, 0.00248, 8.6431, 1.0001, 1.1600),
        ("paper/f17-10", 21, 0.22507, -0.02494, 7.2582, 0.9306, 1.9327),
        ("paper/f21-140", 43, 0.13440, -0.01351, 13.6232, 0.2222, 1.1266),
    ],
)
def test_paper_rows_use_the_published_weights(name, mu, first, last, mueff, alpha, damping):
    config = preset(name)
    parents, w, mass, *_, d = constants(config, 30, config.population)
    found = (parents, w[0], w[mu - 1], mass, abs(w[mu:]).sum(), d)
    assert found == pytest.approx((mu, first, last, mueff, alpha, damping), abs=6e-5)
    follow(CMAES(*box(30), config, iterations=10, seats=config.population), generations=8)
