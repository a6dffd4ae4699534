"""What the driver costs, measured with trials that only sleep.

python benchmarks/scheduling.py busy    the share of time that 32 slots are busy
python benchmarks/scheduling.py lost    slot time lost for each trial, on this machine's CPUs
python benchmarks/scheduling.py long    the driver's memory and time for each of 10,000 trials
"""

import argparse
import json
import os
import sqlite3
import tempfile
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from signal import SIGINT

import numpy as np
import psutil
from machine import describe_machine

import gantune
from gantune.models.historical import Historical
from gantune.search.journal import Journal


@gantune.register_model("sleeper")
class Sleeper(Historical):
    @dataclass(frozen=True)
    class Settings:
        width: float = gantune.setting(1.0, "Scales the forecast distribution.")
        shift: float = gantune.setting(0.0, "Moves it, in standard deviations.")
        nap: float = gantune.setting(0.0, "Seconds for each epoch.")
        slots: int = gantune.setting(1, "How many workers start before any trial does.")
        roll: str = gantune.setting("", "A folder where the workers sign in.")

    steps_per_epoch = 1

    def start(self, problem, shared):
        Path(self.settings.roll, str(os.getpid())).touch()
        while len(list(Path(self.settings.roll).iterdir())) < self.settings.slots:
            time.sleep(0.2)
        super().start(problem, shared)
        self.returns = self.settings.width * self.returns + self.settings.shift * self.returns.std()

    def epochs(self):
        while True:
            time.sleep(self.settings.nap)
            yield {"loss_predictor": 1.0}


@dataclass
class Measured:
    """For each trial, its study, its end, and the time it took and slept. Twice a second, `usage` has the time,
    the driver's CPU seconds and bytes, and the machine's idle CPU seconds."""

    asset: np.ndarray
    ended: np.ndarray
    took: np.ndarray
    slept: np.ndarray
    usage: np.ndarray
    mirrored: int


def search(slots: int, assets: list[str], trials: int, epochs: int, nap: float, seconds: float) -> Measured:
    """A real run, with TPE, pruning and MLflow. It is stopped after its last trial, or after `seconds`."""
    os.environ["RAY_OVERRIDE_RESOURCES"] = json.dumps({"CPU": slots})
    naps = {"low": 0.8 * nap / epochs, "high": 1.2 * nap / epochs} if nap else 0
    space = {"width": {"low": 0.5, "high": 2}, "shift": {"low": -1, "high": 1}, "nap": naps, "slots": slots}
    config = {
        "data": {"source": "ecb", "assets": assets, "start": "2023-01-01", "end": "2024-12-31"},
        "search": {"trials": trials // len(assets), "epochs": epochs},
    }
    usage, driver, deadline, over = [], psutil.Process(), time.time() + seconds, threading.Event()

    def watch(table: Path) -> None:
        rows = read = 0
        while not over.wait(0.5):
            usage.append((time.time(), sum(driver.cpu_times()[:2]), driver.memory_info().rss, psutil.cpu_times().idle))
            with suppress(FileNotFoundError), table.open("rb") as file:
                file.seek(read)
                rows, read = rows + file.read().count(b"\n"), file.tell()
            if rows > trials or time.time() > deadline:
                return driver.send_signal(SIGINT)

    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as roll:
        out = Path(scratch)
        threading.Thread(target=watch, args=(out / "trials.csv",), daemon=True).start()
        with suppress(gantune.RunIncomplete):
            gantune.run(config | {"models": {"sleeper": space | {"roll": roll}}}, out=out, quiet=True)
        over.set()
        records = Journal(out / "journal.jsonl").of_kind("trial")
        with closing(sqlite3.connect(out / "mlflow.db")) as store:
            (mirrored,) = store.execute("SELECT count(*) FROM tags WHERE key = 'stage' AND value = 'search'").fetchone()
    columns = [np.array([each[name] for each in records]) for name in ("asset", "ended", "wall_seconds", "seconds")]
    return Measured(*columns, np.array(usage), mirrored)


def report_slots(found: Measured, slots: int) -> None:
    """From the end of the first trial, when every worker is up, until a study runs out of trials."""
    began = found.ended - found.took
    # The first trials waited for the last worker.
    began = np.maximum(began, np.sort(began)[slots - 1])
    start, end = found.ended.min(), min(began[found.asset == asset].max() for asset in set(found.asset))
    # Trials that were running when the run was stopped left no record.
    end = min(end, found.ended.max() - found.slept.max())
    held = np.clip(found.ended, start, end) - np.clip(began, start, end)
    trials, available = ((start < began) & (began <= end)).sum(), slots * (end - start)
    busy, asleep = held.sum(), (held * found.slept / (found.ended - began)).sum()
    cpu, _, idle = (np.ptp(np.interp([start, end], found.usage[:, 0], column)) for column in found.usage.T[1:])
    print(f"{slots} slots, {trials} trials in {end - start:.0f} s")
    print(f"busy: {busy / available:.1%}, or {asleep / available:.1%} if a trial's scoring counts as idle")
    print(f"slot time lost for each trial: {(available - asleep) / trials:.3f} s, of which")
    print(f"  {(available - busy) / trials:.3f} s between trials")
    print(f"  {(busy - asleep) / trials:.3f} s within them, to score each epoch and to ask about pruning")
    print(f"driver's CPU time for each trial: {1000 * cpu / trials:.0f} ms")
    print(f"this machine's CPUs were {idle / (end - start) / psutil.cpu_count():.0%} idle")


def report_growth(found: Measured) -> None:
    print("trials  ms each  driver's CPU ms each  driver's MB")
    step = len(found.ended) // 10
    for last in range(step, len(found.ended) + 1, step):
        span = found.ended[[last - step, last - 1]]
        cpu, memory = (np.interp(span, found.usage[:, 0], found.usage[:, column]) for column in (1, 2))
        print(f"{last:6}{1000 * np.ptp(span) / step:9.1f}{1000 * np.ptp(cpu) / step:22.1f}{memory[1] / 1e6:13.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["busy", "lost", "long"])
    parser.add_argument("--seconds", type=float, default=3600, help="stop after this long")
    asked, cpus = parser.parse_args(), psutil.cpu_count()
    print(describe_machine())
    if asked.what == "busy":
        found = search(32, ["EUR", "JPY", "GBP", "CHF"], 224, epochs=12, nap=5, seconds=asked.seconds)
        report_slots(found, 32)
    elif asked.what == "lost":
        found = search(cpus, ["EUR", "JPY"], 30 * cpus, epochs=12, nap=0.5, seconds=asked.seconds)
        report_slots(found, cpus)
    else:
        found = search(cpus, ["EUR"], 10_000, epochs=1, nap=0, seconds=asked.seconds)
        report_growth(found)
    print(f"MLflow had {found.mirrored} of {len(found.ended)} trials when the run was stopped.")
