"""How busy the seats stay, what an evaluation costs, and whether a very long run slows down.

    uv run python benchmarks/pool_load.py run|transfer|scale

Each runs the command line on the mock with 30 parameters and 30 seats, on real Ray, with its store
on the temporary folder's disk. The wall-clock figures need a machine that does nothing else.
"""

import argparse
import contextlib
import itertools
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

SEATS = 30
SIMTUNE = [sys.executable, "-m", "simtune"]
STUDY = """\
report = false
[simulator]
kind = "mock"
noise = 0.01  # so that the search never converges
[optimizer]
preset = "default"
[parameters]
""" + "".join(f"p{i} = {{ lower = 0, upper = 1 }}\n" for i in range(30))


def start(job: str, *settings: str) -> subprocess.Popen[bytes]:
    words = [job, "study.toml", "--out=out", *(f"--set={setting}" for setting in settings)]
    return subprocess.Popen([*SIMTUNE, *words], stdout=subprocess.DEVNULL)


def query(folder: str, statement: str) -> list[tuple[float, ...]]:
    with contextlib.closing(sqlite3.connect(f"{folder}/study.sqlite", timeout=60)) as store:
        return store.execute(statement).fetchall()


def show_busy_share(label: str, folder: str) -> None:
    """From the moment that every seat has delivered a result, to the last result."""
    seat, seconds, end = np.array(query(folder, "SELECT seat, seconds, finished FROM attempts")).T
    started = max(end[seat == number].min() for number in range(SEATS))
    busy, span = np.clip(end - started, 0, seconds).sum(), end.max() - started
    print(f"{label}: {SEATS} seats were {busy / span / SEATS:.1%} busy for {span:.0f} s")


def run() -> None:
    settings = ["pool.workers=30", "simulator.delay=1", "optimizer.iterations=60"]
    assert start("run", *settings).wait() == 0
    show_busy_share("run", "out")


def transfer() -> None:
    settings = ["pool.workers=30", "simulator.delay=1.5", "simulator.jitter=0.5"]
    settings += ["landscape.samples=1024", "transfer.references=0", "optimizer.iterations=5"]
    assert start("transfer", *settings).wait() == 0
    show_busy_share("transfer, landscape", "out/landscape")
    show_busy_share("transfer, comparison", "out")


def scale(iterations: int = 1400) -> None:
    driver = start("run", "pool.workers=2", f"optimizer.iterations={iterations}")
    process, samples = psutil.Process(driver.pid), []
    while driver.poll() is None:
        time.sleep(0.5)
        with contextlib.suppress(psutil.Error, sqlite3.Error):
            if Path("out/logs/activity.json").exists():
                ((done,),) = query("out", "SELECT coalesce(max(id), 0) FROM attempts")
                cpu = sum(process.cpu_times()[:2])
                samples.append((done, time.monotonic(), cpu, process.memory_info().rss))
    assert driver.returncode == 0
    done, clock, cpu, memory = np.array(samples).T
    edges = np.linspace(0.05, 0.99, 5) * iterations * SEATS
    print("| Evaluations | ms an iteration | the driver's CPU ms | its memory, MB |")
    for first, last in itertools.pairwise(edges):
        wall, own = (np.ptp(np.interp([first, last], done, values)) for values in (clock, cpu))
        each, peak = 1000 * SEATS / (last - first), memory[done <= last].max() / 1e6
        print(f"| {first:.0f}-{last:.0f} | {wall * each:.1f} | {own * each:.1f} | {peak:.0f} |")
    each = 1000 * np.ptp(np.interp(edges, done, clock)) / np.ptp(edges)
    print(f"An evaluation, the mock and the optimiser included: {each:.2f} ms")
    timed("status", "out")
    timed("report", "out")
    timed("resume", "out", f"--set=optimizer.iterations={iterations + 1}")


def timed(*words: str) -> None:
    began, cpu = time.monotonic(), sum(psutil.Process().cpu_times()[2:4])
    subprocess.run([*SIMTUNE, *words], check=True, capture_output=True)
    cpu = sum(psutil.Process().cpu_times()[2:4]) - cpu
    print(f"simtune {' '.join(words)}: {time.monotonic() - began:.1f} s ({cpu:.1f} s of CPU)")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (run, transfer, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    measure = measures[parser.parse_args().measure]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("study.toml").write_text(STUDY)
        measure()
