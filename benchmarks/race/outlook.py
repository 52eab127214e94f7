"""How often a run is right about whether more iterations would help.

    uv run --group race python -m benchmarks.race.outlook

Each small problem without noise runs for its budget, and is then extended to twice that.
"""

import tempfile
import warnings
from collections import Counter

import simtune
from benchmarks.race.auto import study_of
from benchmarks.race.catalogue import PROBLEMS
from simtune.problem.outlook import NOTABLE

MOST_PARAMETERS, SEEDS = 11, range(11, 15)


def main() -> None:
    warnings.simplefilter("ignore")
    said, helped = Counter[bool](), Counter[bool]()
    for problem in (p for p in PROBLEMS if p.parameters <= MOST_PARAMETERS and not p.is_noisy):
        for seed in SEEDS:
            study, _ = study_of(problem, seed, problem.iterations)
            with tempfile.TemporaryDirectory() as folder:
                first = simtune.run(study, folder, progress=False)
                more = {"optimizer.iterations": 2 * problem.iterations}
                longer = simtune.run(study, folder, overrides=more, progress=False)
            if first.outlook:
                best, expects_help = first.best.objective, "probably" in first.outlook
                start = next(each.objective for each in first.records if each.feasible)
                said[expects_help] += 1
                gain = best - longer.best.objective
                helped[expects_help] += gain > NOTABLE * min(abs(best), start - best)
    for expects_help, count in said.items():
        words = "will probably help" if expects_help else "will help only at another optimum"
        print(f"Said that more {words}: {count} runs. They did help in {helped[expects_help]}.")


if __name__ == "__main__":
    main()
