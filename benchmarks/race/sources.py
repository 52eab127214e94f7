"""Models from other people's packages. Each imports its package only when it is loaded."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.race.problem import Array, Model


def fit(name: str) -> Model:
    """Load a Moré-Wild fit to measurements, and bound it by 0 and three times the known values."""
    from optimagic.benchmarking.more_wild import MORE_WILD_PROBLEMS

    entry = MORE_WILD_PROBLEMS[name]
    size = np.maximum(np.abs(entry["start_x"]), np.abs(entry["solution_x"]))
    far = 3 * size * np.sign(entry["solution_x"])
    return Model(np.minimum(far, 0), np.maximum(far, 0), _sum_of_squares(entry["fun"]))


def process(name: str) -> Model:
    """Load a process's equations, and bound each unknown by 0.8 and 1.4 times its solution."""
    from optimagic.benchmarking.cartis_roberts import CARTIS_ROBERTS_PROBLEMS

    entry = CARTIS_ROBERTS_PROBLEMS[name]
    lower, upper = np.sort(np.outer([0.8, 1.4], entry["solution_x"]), axis=0)
    return Model(lower, upper, _sum_of_squares(entry["fun"]))


def _sum_of_squares(residuals: Callable[[Array], Array]) -> Callable[[Array], float]:
    return lambda x: np.sum(np.square(residuals(x)))


def hymod() -> Model:
    """Load a rainfall-runoff model's squared error against 1,461 measured flows."""
    from spotpy.examples.spot_setup_hymod_python import spot_setup

    setup = spot_setup()
    parameters = [setup.cmax, setup.bexp, setup.alpha, setup.Ks, setup.Kq]
    lower, upper = np.transpose([parameter.rndargs for parameter in parameters])
    flows = np.array(setup.evaluation())
    return Model(lower, upper, _sum_of_squares(lambda x: setup.simulation(x.tolist()) - flows))


def cec2011(number: int) -> Model:
    """Load one of the real-world problems of CEC 2011."""
    from minionpy import CEC2011Functions

    function = CEC2011Functions(number)
    return Model(np.array(function.lb), np.array(function.ub), lambda x: function([x.tolist()])[0])


def trajectory(name: str) -> Model:
    """Load one of ESA's interplanetary trajectories."""
    from fcmaes import astro

    mission = getattr(astro, name)()
    return Model(mission.bounds.lb, mission.bounds.ub, mission.fun)


def design(name: str) -> Model:
    """Load one of the engineering designs of CEC 2020."""
    from enoppy.paper_based import rwco_2020

    problem = getattr(rwco_2020, name)()
    return Model(problem.lb, problem.ub, lambda x: np.r_[problem.get_objs(x), problem.get_cons(x)])


def from_pymoo(name: str) -> Model:
    """Load the first objective of a pymoo problem, with its limits."""
    from pymoo.problems import get_problem

    problem = get_problem(name)

    def simulate(x: Array) -> Array:
        objectives, limits = problem.evaluate(x, return_values_of=["F", "G"])
        return np.r_[objectives[0], limits]

    return Model(problem.xl, problem.xu, simulate)


def actuator() -> Model:
    """Load the cost of a geared electric actuator, MODAct's CS1."""
    from modact.problems import get_problem

    problem = get_problem("cs1")

    def simulate(x: Array) -> Array:
        objectives, limits = problem(x)
        return np.r_[objectives[0], np.multiply(limits, problem.c_weights)]

    return Model(*problem.bounds(), simulate)


def diabetes() -> Model:
    """Load a support-vector regression's test error, by log10 of C and gamma.

    Each simulation splits the 442 patients anew. The truth is the mean over 40 fixed splits.
    """
    from sklearn.datasets import load_diabetes
    from sklearn.svm import SVR

    features, progress = load_diabetes(return_X_y=True)

    def measure(x: Array, noise: np.random.Generator) -> float:
        train, test = np.array_split(noise.permutation(len(progress)), 2)
        machine = SVR(C=10 ** x[0], gamma=10 ** x[1]).fit(features[train], progress[train])
        return np.mean((machine.predict(features[test]) - progress[test]) ** 2)

    def truth(x: Array) -> float:
        splits = np.random.default_rng(0)
        return np.mean([measure(x, splits) for _ in range(40)])

    return Model(np.array([-1.0, -2.0]), np.array([4.0, 3.0]), truth, measure)


def lander() -> Model:
    """Load the lunar lander's mean loss on three terrains, by the 12 gains of its steering rule."""
    fly = _flight()
    return Model(np.zeros(12), np.full(12, 2.0), lambda x: np.mean([fly(x, t) for t in range(3)]))


def noisy_lander() -> Model:
    """Load the lander on a new terrain each time. The truth is the mean over 50 others."""
    fly = _flight()
    return replace(
        lander(),
        simulate=lambda x: np.mean([fly(x, terrain) for terrain in range(50)]),
        measure=lambda x, noise: fly(x, int(noise.integers(50, 2**31))),
    )


def _flight() -> Callable[[Array, int], float]:
    import gymnasium

    def fly(gains: Array, terrain: int) -> float:
        state, _ = world.reset(seed=terrain)
        weights, loss = gains.tolist(), 0.0
        for _ in range(1000):
            state, reward, has_ended, *_ = world.step(_steer(weights, state.tolist()))
            loss -= reward
            if has_ended:
                break
        return loss

    world = gymnasium.make("LunarLander-v3").unwrapped
    return fly


def _steer(w: list[float], state: list[float]) -> int:
    """Choose an engine by two PD loops: gymnasium's example rule, with its constants as gains."""
    idle, left, main, right = range(4)
    x, y, speed_x, speed_y, angle, spin, *legs = state
    if any(legs):
        turn, lift = w[8], -w[9] * speed_y
    else:
        wanted_angle = max(-w[2], min(w[2], w[0] * x + w[1] * speed_x))
        turn = w[4] * (wanted_angle - angle) - w[5] * spin
        lift = w[6] * (w[3] * abs(x) - y) - w[7] * speed_y
    if lift > max(abs(turn), w[10]):
        return main
    if abs(turn) > w[11]:
        return left if turn > 0 else right
    return idle
