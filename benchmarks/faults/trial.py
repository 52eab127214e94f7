"""One job that is run on a terminal of its own, broken and run again, and what must hold of it."""

import contextlib
import csv
import ctypes
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil

STUDY = Path(__file__).with_name("study.toml")
PATIENCE = 300  # seconds; a busy machine may take a minute to start Ray
ENGINE_SECONDS = 10  # by when a run's processes must be gone
PR_SET_PTRACER = 0x59616D61
ON_ITS_WAY = 1.0  # seconds that a result may need from the model's last line to its receipt


class Broken(AssertionError):
    """One of the promises did not hold."""


class Trial:
    """Every process of it has `FAULT_TRIAL` in its environment, or descends from one that has."""

    def __init__(self, folder: Path, words: Sequence[str]) -> None:
        self.folder, self.words = folder, words
        self.disk = folder / "disk"
        self.out = self.disk / "out"
        self.disk.mkdir(parents=True)
        self.terminal: int | None = None
        self.screen = ""
        self.stored: set[tuple[object, ...]] = set()
        self.unsafe: list[tuple[float, float]] = []  # when a result could be lost on its way
        self.orphans: list[psutil.Process] = []  # that only the next start can end
        self.longest_afterlife = 0.0

    def launch(self, *more_settings: str, variables: dict[str, str] | None = None) -> None:
        (self.disk / "tmp").mkdir(exist_ok=True)
        self.terminal, its_end = os.openpty()
        os.set_blocking(self.terminal, False)
        campaign = os.getpid()

        def settle_in() -> None:
            os.login_tty(its_end)
            ctypes.CDLL(None).prctl(PR_SET_PTRACER, campaign, 0, 0, 0)

        own = {
            "FAULT_TRIAL": str(self.folder),
            "SIMTUNE_STATE": str(self.folder / "state"),
            "TMPDIR": str(self.disk / "tmp"),
        }
        job, *settings = *self.words, *more_settings
        argv = [sys.executable, "-m", "simtune", job, STUDY, "--out", self.out]
        self.driver = subprocess.Popen(
            [*argv, *(f"--set={setting}" for setting in settings)],
            env=os.environ | own | (variables or {}),
            preexec_fn=settle_in,
        )
        os.close(its_end)
        self.screen = ""

    def hurry(self) -> None:
        """Simulations take no time from now on."""
        (self.folder / "hurry").touch()

    @property
    def is_running(self) -> bool:
        return self.driver.poll() is None

    def wait(self, condition: Callable[[], object], what: str, seconds: float = PATIENCE) -> bool:
        """Until the condition holds, or the driver has ended. Says whether it holds."""
        deadline = time.monotonic() + seconds
        while not condition():
            was_running = self.is_running
            self._read_terminal()
            if not was_running:
                return False
            if time.monotonic() > deadline:
                raise Broken(f"waited {seconds} s for {what}")
            time.sleep(0.1)
        return True

    def sleep(self, seconds: float) -> bool:
        end = time.monotonic() + seconds
        return self.wait(lambda: time.monotonic() > end, "nothing", seconds + PATIENCE)

    def wait_for_results(self, more: int) -> bool:
        """Also for each retry to end: a candidate that is struck again and again rightly fails."""
        goal = self._count()[0] + more

        def has_recovered() -> bool:
            results, retries = self._count()
            return results >= goal and not retries

        is_working = self.wait(has_recovered, "results")
        if is_working:
            self.check_store(self.out)
            if survivors := _living(self.orphans):
                raise Broken(f"the start's sweep left {survivors}")
        return is_working

    def close_terminal(self) -> None:
        if self.terminal is not None:
            os.close(self.terminal)
        self.terminal = None

    def processes(self, word: str = "") -> list[psutil.Process]:
        """Those with `word` in their command."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("FAULT_TRIAL") == str(self.folder):
                    is_host = "simtune.pool.ray.host" in process.cmdline()
                    # An actor overwrites its environment with its title.
                    found += [process, *(process.children(recursive=True) if is_host else [])]
        return [process for process in _living(set(found)) if _is_called(process, word)]

    def logged(self, text: str) -> int:
        return sum(log.read_text().count(text) for log in self.out.rglob("simtune.log"))

    def mark_unsafe(self, before: float = ON_ITS_WAY, after: float = ON_ITS_WAY) -> None:
        self.unsafe.append((time.time() - before, time.time() + after))

    def check_ending(self, codes: Sequence[int]) -> None:
        """The driver ends as expected, takes its processes along, and leaves a sound store."""
        self.wait(lambda: False, "the driver to end")
        self.close_terminal()
        ended = time.monotonic()
        if self.driver.returncode not in codes or "Traceback" in self.screen:
            raise Broken(f"exit code {self.driver.returncode}:\n{self.screen[-1500:]!r}")
        while left := set(self.processes()) - set(self.orphans):
            if time.monotonic() > ended + ENGINE_SECONDS:
                raise Broken(f"alive {ENGINE_SECONDS} s after the run: {left}")
            time.sleep(0.05)
        self.longest_afterlife = max(self.longest_afterlife, time.monotonic() - ended)
        with tempfile.TemporaryDirectory() as copy:  # a half-done commit is simtune's to undo
            if self.out.exists():
                shutil.copytree(self.out, Path(copy, "out"), ignore=shutil.ignore_patterns("logs"))
            self.check_store(Path(copy, "out"))

    def check_store(self, out: Path) -> None:
        stored = {
            (store.relative_to(out), *row)
            for store in out.rglob("study.sqlite")
            for table in ("attempts WHERE final", "results", "batches")
            for row in _query(store, f"SELECT * FROM {table}")
        }
        if lost := self.stored - stored:
            raise Broken(f"{len(lost)} stored results are lost or changed, such as {lost.pop()}")
        self.stored = stored

    def check_result(self, unbroken: "Trial") -> int:
        """Return how many finished simulations were struck on their way, and so repeated."""
        mine, theirs = self._exports(), unbroken._exports()
        if not mine or mine != theirs:
            differing = [name for name in mine | theirs if mine.get(name) != theirs.get(name)]
            raise Broken(f"not the unbroken run's result: {differing}")
        if litter := [*self.disk.glob("tmp/simtune*"), *self.folder.glob("state/*/*.json")]:
            raise Broken(f"left behind: {litter}")
        needed, repeated = unbroken._finished(), 0
        for simulation, times in self._finished().items():
            safe = [t for t in times if not any(a <= t <= b for a, b in self.unsafe)]
            if len(safe) > len(needed[simulation]):
                raise Broken(f"paid for twice: {simulation} at {times}")
            repeated += len(times) - len(needed[simulation])
        return repeated

    def abort(self) -> None:
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.driver.wait()
        self.close_terminal()

    def __getstate__(self) -> dict[str, object]:
        """An unbroken trial is sent to every lane."""
        return {name: value for name, value in vars(self).items() if name != "driver"}

    def _read_terminal(self) -> None:
        with contextlib.suppress(OSError):  # nothing to read, or nobody left to write
            while self.terminal is not None and (text := os.read(self.terminal, 2**16)):
                self.screen = (self.screen + text.decode(errors="replace"))[-20_000:]

    def _count(self) -> tuple[int, int]:
        """Results that are stored, and simulations that wait for a retry."""
        statement = """SELECT
            (SELECT count(*) FROM attempts WHERE final) + (SELECT count(*) FROM batches),
            (SELECT count(*) FROM
                (SELECT 1 FROM attempts GROUP BY simulation HAVING NOT max(final)))"""
        stores = list(self.out.rglob("study.sqlite"))
        rows = [row for store in stores for row in _query(store, statement, mode="ro")]
        if len(rows) < len(stores):  # simtune has yet to make or repair one
            return len(self.stored), 1
        return sum(row[0] for row in rows), sum(row[1] for row in rows)

    def _finished(self) -> dict[str, list[float]]:
        finished = defaultdict(list)
        with contextlib.suppress(FileNotFoundError):
            for line in (self.folder / "finished.txt").read_text().splitlines():
                when, simulation = line.split()
                finished[simulation].append(float(when))
        return finished

    def _exports(self) -> dict[Path, object]:
        """Every table and JSON file that the job wrote, without the timings.

        A transfer's runs go side by side, and number their evaluations as they happen to ask.
        """
        exports: dict[Path, object] = {}
        for file in [*self.out.rglob("*.csv"), *self.out.rglob("*.json")]:
            lacks = {"seconds": None}
            if self.words[0] == "transfer" and file.parent == self.out:
                lacks["id"] = None
            if file.suffix == ".json":
                content = json.loads(file.read_bytes()) | lacks
            else:
                rows = [row | lacks for row in csv.DictReader(file.read_text().splitlines())]
                content = sorted(rows, key=lambda row: row.get("run", ""))
            exports[file.relative_to(self.out)] = content
        return exports


def _query(store: Path, statement: str, mode: str = "rw") -> list[tuple[int, ...]]:
    connection = sqlite3.connect(f"{store.as_uri()}?mode={mode}", uri=True, timeout=PATIENCE)
    with contextlib.closing(connection):
        try:
            return connection.execute(statement).fetchall()
        except sqlite3.OperationalError as error:
            if "no such table" in str(error) or "readonly" in str(error):
                return []
            raise


def _is_called(process: psutil.Process, word: str) -> bool:
    with contextlib.suppress(psutil.Error):
        program, *arguments = process.cmdline() or [""]
        return word in Path(program).name or any(a.endswith("/" + word) for a in arguments)
    return False


def _living(processes: Sequence[psutil.Process] | set[psutil.Process]) -> list[psutil.Process]:
    living = []
    for process in sorted(processes, key=lambda process: process.pid):
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living
