"""The CMA-ES's speed and memory, beside modcma's C++ and pycma.

    uv run python benchmarks/engine_speed.py [PART ...] [--functions 1 17 21]

Times are CPU seconds on one core unless a part says otherwise. We and the peer take turns, and
the fastest turn of each counts, so that a busy machine hits both alike.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before numpy loads: one core for the peers too

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import cma
import ioh
import numpy as np
from modcma import c_maes

from simtune_models import bbob
from simtune_optimizer.batch import BatchResult, Compiled, run_batch
from simtune_optimizer.cmaes import CMAES
from simtune_optimizer.config import CMAConfig
from simtune_optimizer.presets import preset

PAPER = CMAConfig(population=30, mirrored=True, orthogonal=True)
TURNS = 3


def show(label: str, figure: str, target: str, met: bool) -> None:
    print(f"  {label:<22} {figure:<56} target {target:<10} {'ok' if met else 'MISS'}", flush=True)


def ours(function: int, n: int, config: CMAConfig, instances: np.ndarray, **more) -> BatchResult:
    objective = Compiled(lambda runs: bbob.batch(function, n, instances[runs]))
    options = {"seeds": range(len(instances)), "threads": 1} | more
    return run_batch(objective, [-5] * n, [5] * n, config, **options)


def paper_runs(function: int, runs: int = 500, **more) -> BatchResult:
    return ours(function, 30, PAPER, np.arange(runs) * 5 // runs, iterations=140, **more)


def theirs(problems: list, config: CMAConfig, evaluations: int) -> int:
    """Run modcma's C++ once on each ioh problem, and return the evaluations it really made."""
    options, modules = c_maes.options, c_maes.parameters.Modules()
    modules.mirrored = options.Mirror.MIRRORED if config.mirrored else options.Mirror.NONE
    modules.orthogonal = config.orthogonal
    modules.sequential_selection = config.sequential
    modules.restart_strategy = getattr(options.RestartStrategy, config.restart.upper())
    repairs = options.CorrectionMethod
    modules.bound_correction = (
        repairs.MIRROR if config.bound_repair == "reflect" else repairs.SATURATE
    )
    rng, made = np.random.default_rng(0), 0
    c_maes.utils.set_seed(0)
    for problem in problems:
        n = problem.meta_data.n_variables
        settings = c_maes.parameters.Settings(
            n,
            modules,
            lambda0=config.population,
            budget=evaluations + config.population,  # it stops one generation short of its budget
            sigma0=10 * config.sigma0,  # absolute
            x0=rng.uniform(-5, 5, n),
            lb=np.full(n, -5.0),
            ub=np.full(n, 5.0),
        )
        problem.reset()
        c_maes.ModularCMAES(settings).run(problem)
        made += problem.state.evaluations
    return made


def time_in_turns(*functions: Callable[[], float], clock=time.process_time) -> list[float]:
    """Return each function's best seconds per unit of work. A function returns its units."""
    best = [np.inf] * len(functions)
    for _ in range(TURNS):
        for index, function in enumerate(functions):
            start = clock()
            units = function()
            best[index] = min(best[index], (clock() - start) / units)
    return best


def evaluations_of(run: Callable[..., BatchResult], *arguments, **options) -> Callable[[], float]:
    return lambda: run(*arguments, **options).evaluations.sum()


def large(functions: list[int]) -> None:
    """30-D, population 30, 4,200 evaluations, mirrored orthogonal: 500 runs (modcma: 15)."""
    for function in functions:
        problems = [ioh.get_problem(function, instance, 30) for instance in range(5)] * 3
        us, peer = time_in_turns(
            evaluations_of(paper_runs, function), partial(theirs, problems, PAPER, 4200)
        )
        target = 20 if function in (1, 17, 21) else 10
        figure = f"{us * 4.2e6:.2f} ms a run, modcma {peer * 4.2e6:.1f} ms: {peer / us:.1f}x"
        show(f"f{function}", figure, f"{target}x", peer / us >= target)


def small() -> None:
    """Restarts and sequential selection on f15: 32 instances, 1000 n evaluations each."""
    for n in (2, 5, 10, 20):
        problems = [ioh.get_problem(15, instance, n) for instance in range(32)]
        for structure in ("00001000001", "00001000002"):
            config = preset(structure, dimension=n)
            us, peer = time_in_turns(
                evaluations_of(ours, 15, n, config, np.arange(32), evaluations=1000 * n),
                partial(theirs, problems, config, 1000 * n),
            )
            figure = (
                f"{us * 1e9:.0f} ns an evaluation, modcma {peer * 1e9:.0f} ns: {peer / us:.1f}x"
            )
            show(f"{n}-D {config.restart}", figure, "3x", peer / us >= 3)


def cores() -> None:
    """Two threads against one, by the wall clock."""
    bipop = preset("00001000002", dimension=10)
    for label, run in {
        "30-D f17, 500 runs": partial(paper_runs, 17),
        "10-D f15, 32 runs": partial(ours, 15, 10, bipop, np.arange(32), evaluations=10_000),
    }.items():
        one, two = time_in_turns(
            *(evaluations_of(run, threads=t) for t in (1, 2)), clock=time.perf_counter
        )
        show(label, f"{one / two:.2f}x", "1.8x", one / two >= 1.8)


def single() -> None:
    """One ask/tell run on the sphere: population 30, 100 iterations, bounds on."""

    def with_ours(n: int) -> int:
        es = CMAES([-5] * n, [5] * n, "default", iterations=100, x0=[3] * n)
        while not es.done:
            es.tell(np.square(es.ask()).sum(axis=1))
        return es.iteration

    def with_pycma(n: int) -> int:
        options = {"popsize": 30, "bounds": [-5, 5], "seed": 1, "verbose": -9}
        es = cma.CMAEvolutionStrategy([3] * n, 2, options)
        for _ in range(100):
            x = es.ask()
            es.tell(x, np.square(x).sum(axis=1).tolist())
        return 100

    for n in (10, 30, 200):
        us, peer = time_in_turns(partial(with_ours, n), partial(with_pycma, n))
        figure = f"{us * 1e3:.3f} ms an iteration, pycma {peer * 1e3:.2f} ms: {peer / us:.1f}x"
        show(f"{n} parameters", figure, "1x", us <= peer)


def same() -> None:
    """A seed's result, bit for bit."""
    config, instances = preset("11111011012", dimension=5), np.ones(100, int)
    run = partial(ours, 15, 5, config, iterations=2000, seats=4)
    whole = run(instances).best_x
    es, block = (
        CMAES([-5] * 5, [5] * 5, config, iterations=2000, seats=4, seed=7),
        bbob.batch(15, 5, [1]),
    )
    while not es.done:
        x = es.ask()
        values = np.empty((len(x), 1))
        block.kernel(block.data, x.reshape(-1, 5, 1), values)
        es.tell(values[:, 0])
    for label, equal in {
        "2 threads": np.array_equal(run(instances, threads=2).best_x, whole),
        "a batch of one": np.array_equal(run(instances[:1], seeds=[7]).best_x[0], whole[7]),
        "ask/tell": np.array_equal(es.best.x, whole[7]),
    }.items():
        show(label, f"{'equals' if equal else 'differs from'} a batch of 100", "equal", equal)


_BATCH = """
import numpy as np
from simtune_models import bbob
from simtune_optimizer.batch import Compiled, run_batch
objective = Compiled(lambda runs: bbob.batch(17, 30, runs // 1000))
run_batch(objective, [-5] * 30, [5] * 30, "auto", seeds=range({}), iterations={})
"""
_ASK_TELL = """
from simtune_optimizer.cmaes import CMAES
es = CMAES([0] * 30, [1] * 30, iterations=1)
es.tell(es.ask().sum(axis=1))
"""
# Linux's own figure: ru_maxrss would inherit this process's peak.
_PRINT_PEAK = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def child(code: str, **environment: str) -> tuple[float, str]:
    """Run code in a new Python process, and return its wall-clock seconds and its output."""
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment)
    return time.perf_counter() - start, output.decode()


def memory() -> None:
    """Peak resident memory of a whole process."""
    megabytes = int(child(_BATCH.format(5000, 140) + _PRINT_PEAK)[1]) / 1024
    show("5,000 runs, 30-D", f"{megabytes:.0f} MB", "500 MB", megabytes < 500)


def start() -> None:
    """A new process, from launch to exit after one iteration, by the wall clock."""
    for label, code in {"batch": _BATCH.format(4, 1), "ask/tell": _ASK_TELL}.items():
        seconds = min(child(code)[0] for _ in range(TURNS))
        show(f"{label}, cached", f"{seconds:.2f} s", "2 s", seconds < 2)
    with tempfile.TemporaryDirectory() as empty:
        seconds = child(_ASK_TELL, NUMBA_CACHE_DIR=empty)[0]
    show("ask/tell, first compile", f"{seconds:.1f} s", "15 s", seconds < 15)


def main() -> None:
    parts = {part.__name__: part for part in (large, small, cores, single, same, memory, start)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"from: {', '.join(parts)}")
    parser.add_argument("--functions", nargs="+", type=int, default=range(1, 25))
    arguments = parser.parse_args()
    for name in set(arguments.parts) - parts.keys():
        parser.error(f"unknown part {name!r}; choose from {', '.join(parts)}")
    paper_runs(1, runs=4)  # compile or load before anything is timed
    for name in arguments.parts or parts:
        print(f"{name}: {parts[name].__doc__}")
        parts[name](*([arguments.functions] if name == "large" else []))


if __name__ == "__main__":
    main()
