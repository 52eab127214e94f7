"""The fault campaign: breaks real jobs on real Ray and Octave, and compares with unbroken ones.

    unshare -rm uv run python -m benchmarks.faults --faults 500 --lanes 4 --tmpfs

It needs Linux, Octave and strace. `unshare` lets `--tmpfs` mount a small private disk for each job.
Faults strike only processes that the campaign started. The folders of broken jobs are kept.
"""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

from benchmarks.faults.campaign import JOBS, Lane, Tally, make_deck, run_unbroken
from benchmarks.faults.kinds import FAULTS


def show(tallies: list[Tally]) -> None:
    faults = sum((tally.faults for tally in tallies), Counter())
    print(f"| Fault | {' | '.join(JOBS)} | All |\n|{'---|' * (len(JOBS) + 2)}")
    for fault in FAULTS:
        counts = [faults[fault.name, job] for job in JOBS]
        print(f"| {fault.name} | {' | '.join(map(str, counts))} | {sum(counts)} |")
    print(
        f"{faults.total()} faults. {sum(t.jobs for t in tallies)} jobs with "
        f"{sum(t.results for t in tallies)} stored rows ended as their unbroken runs, and "
        f"{sum(len(t.broken) for t in tallies)} broke a promise.\n"
        f"Results struck on their way, and repeated: {sum(t.repeated for t in tallies)}.\n"
        f"The last process went {max(t.longest_afterlife for t in tallies):.1f} s after its run."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=500)
    parser.add_argument("--lanes", type=int, default=2, help="jobs side by side")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tmpfs", action="store_true", help="fill a real disk")
    options = parser.parse_args()
    folder, jobs = Path(tempfile.mkdtemp(prefix="faults-")), list(JOBS)
    deck = make_deck(options.faults, Random(options.seed))
    with ProcessPoolExecutor(options.lanes) as lanes:
        places = [folder / f"unbroken-{number}" for number in range(len(jobs))]
        unbroken = list(zip(jobs, lanes.map(run_unbroken, places, JOBS.values()), strict=True))
        playing = []
        for number in range(options.lanes):
            lane = Lane(deck[number :: options.lanes], options.seed + number, tmpfs=options.tmpfs)
            order = unbroken[number:] + unbroken[:number]
            playing.append(lanes.submit(lane.play, folder / f"lane-{number}", order))
        tallies = [lane.result() for lane in playing]
    show(tallies)
    if broken := [message for tally in tallies for message in tally.broken]:
        sys.exit("\n".join(broken))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
