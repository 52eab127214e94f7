"""The problems of the race. A name with "+" has noise or failures that we added.

Adding or renaming a problem can change which ones are set aside, and a test notices that.
"""

from functools import partial

from benchmarks.race import cutest, sources
from benchmarks.race.problem import Problem, set_aside
from benchmarks.race.sources import cec2011, design, fit, process, trajectory
from benchmarks.race.troubles import with_failing_bands, with_hidden_limits, with_noise

# fmt: off
PROBLEMS = [
    # name, kind, parameters, limits, seats, iterations, package, model
    Problem("meyer", "smooth", 3, 0, 1, 120, "optimagic", partial(fit, "meyer")),
    Problem("kowalik", "smooth", 4, 0, 2, 48, "optimagic", partial(fit, "kowalik_osborne")),
    Problem("hymod", "smooth", 5, 0, 4, 20, "spotpy", sources.hymod),
    Problem("osborne2", "smooth", 11, 0, 8, 40, "optimagic",
            partial(fit, "osborne_two_good_start")),
    Problem("hydcar6", "smooth", 29, 0, 16, 40, "optimagic", partial(process, "hydcar6")),
    Problem("reactor", "smooth", 100, 0, 30, 40, "optimagic", partial(process, "chemrctb")),

    Problem("fm-sound", "rugged", 6, 0, 8, 30, "minionpy", partial(cec2011, 1)),
    Problem("antenna", "rugged", 12, 0, 4, 60, "minionpy", partial(cec2011, 10)),
    Problem("cassini2", "rugged", 22, 0, 30, 40, "fcmaes", partial(trajectory, "Cassini2")),
    Problem("lennard-jones", "rugged", 30, 0, 30, 140, "minionpy", partial(cec2011, 2)),
    Problem("dispatch40", "rugged", 40, 0, 16, 50, "minionpy", partial(cec2011, 16)),
    Problem("dispatch120", "rugged", 120, 0, 30, 40, "minionpy", partial(cec2011, 11)),

    Problem("diabetes", "noisy", 2, 0, 1, 60, "scikit-learn", sources.diabetes),
    Problem("osborne1+noise", "noisy", 5, 0, 4, 40, "optimagic",
            lambda: with_noise(fit("osborne_one"))),
    Problem("cassini1+noise", "noisy", 6, 0, 8, 40, "fcmaes",
            lambda: with_noise(trajectory("Cassini1"))),
    Problem("lander-any-terrain", "noisy", 12, 0, 8, 30, "gymnasium", sources.noisy_lander),
    Problem("radar+noise", "noisy", 20, 0, 16, 30, "minionpy", lambda: with_noise(cec2011(7))),
    Problem("bratu+noise", "noisy", 27, 0, 30, 30, "optimagic",
            lambda: with_noise(process("bratu_3d"))),

    Problem("power-lines", "flat", 7, 0, 4, 30, "minionpy", partial(cec2011, 8)),
    Problem("gtoc1", "flat", 8, 0, 8, 40, "fcmaes", partial(trajectory, "Gtoc1")),
    Problem("lander", "flat", 12, 0, 8, 25, "gymnasium", sources.lander),

    Problem("truss+failures", "failing", 2, 0, 2, 30, "enoppy",
            lambda: with_hidden_limits(design("ThreeBarTrussDesignProblem"))),
    Problem("g4+failures", "failing", 5, 0, 4, 30, "pymoo",
            lambda: with_hidden_limits(sources.from_pymoo("g4"))),
    Problem("rosetta+failures", "failing", 22, 0, 16, 30, "fcmaes",
            lambda: with_failing_bands(trajectory("Rosetta"))),

    Problem("spring", "limited", 3, 4, 2, 60, "enoppy",
            partial(design, "TensionCompressionSpringDesignProblem")),
    Problem("welded-beam", "limited", 4, 4, 4, 30, "pymoo",
            partial(sources.from_pymoo, "welded_beam")),
    Problem("carside", "limited", 7, 10, 4, 20, "pymoo", partial(sources.from_pymoo, "carside")),
    Problem("speed-reducer", "limited", 7, 11, 8, 24, "enoppy",
            partial(design, "WeightMinimizationSpeedReducerProblem")),
    Problem("refrigeration", "limited", 14, 15, 8, 45, "enoppy",
            partial(design, "OptimalDesignIndustrialRefrigerationSystemProblem")),
    Problem("actuator", "limited", 20, 7, 8, 36, "modact", sources.actuator),
    Problem("positioning", "limited", 30, 30, 16, 45, "optiprofiler", cutest.positioning),
    Problem("hanging-net", "limited", 96, 60, 30, 42, "optiprofiler", cutest.hanging_net),
    Problem("svanberg", "limited", 100, 100, 30, 42, "optiprofiler", cutest.svanberg),
]
# fmt: on

HELD_OUT = set_aside(PROBLEMS)
