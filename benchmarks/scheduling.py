"""What the driver costs, measured with trials that only sleep.

python benchmarks/scheduling.py busy    the share of time that 32 slots are busy
python benchmarks/scheduling.py lost    slot time lost for each trial, on this machine's CPUs
python benchmarks/scheduling.py long    the driver's memory and time for each of 10,000 trials
"""

import argparse
import itertools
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
import pandas as pd
import psutil
from machine import describe_machine

import gantune
from gantune.models.historical import Historical
from gantune.search.journal import Journal

ASSETS = ["EUR", "JPY", "GBP", "CHF"]


@gantune.register_model("sleeper")
class Sleeper(Historical):
    """Its bias shrinks with each epoch, so that the good trials run to the end and the others are pruned."""

    @dataclass(frozen=True)
    class Settings:
        width: float = gantune.setting(1.0, "Scales the forecast distribution.")
        shift: float = gantune.setting(0.0, "The bias that training does not remove, in standard deviations.")
        nap: float = gantune.setting(0.0, "Seconds for each epoch.")
        slots: int = gantune.setting(1, "How many workers start before any trial does.")
        roll: str = gantune.setting("", "A folder where the workers sign in.")

    steps_per_epoch = 1

    def start(self, problem, shared):
        Path(self.settings.roll, str(os.getpid())).touch()
        while len(list(Path(self.settings.roll).iterdir())) < self.settings.slots:
            time.sleep(0.2)
        super().start(problem, shared)
        self.unbiased = self.settings.width * self.returns

    def epochs(self):
        for epoch in itertools.count(1):
            time.sleep(self.settings.nap)
            self.returns = self.unbiased + (self.settings.shift + 1 / epoch) * self.unbiased.std()
            yield {"loss_predictor": 1.0}


@dataclass
class Measured:
    jobs: pd.DataFrame  # the journal; a trial's `seconds` are those that it slept
    usage: pd.DataFrame  # by time: the driver's CPU seconds and bytes, and the machine's idle CPU seconds
    mirrored: int

    @property
    def trials(self) -> pd.DataFrame:
        return self.jobs[self.jobs["kind"] == "trial"]

    def at(self, name: str, *times: float) -> np.ndarray:
        return np.interp(times, self.usage["time"], self.usage[name])


def search(slots: int, assets: list[str], trials: int, epochs: int, nap: float, seconds: float) -> Measured:
    """A real run, with TPE, pruning and MLflow. It is stopped after its last trial, or after `seconds`."""
    os.environ["RAY_OVERRIDE_RESOURCES"] = json.dumps({"CPU": slots})
    naps = {"low": 0.8 * nap / epochs, "high": 1.2 * nap / epochs} if nap else 0
    space = {"width": {"low": 0.5, "high": 2}, "shift": {"low": 0.1, "high": 1}, "nap": naps, "slots": slots}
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
        jobs = pd.DataFrame(Journal(out / "journal.jsonl").records.values())
        with closing(sqlite3.connect(out / "mlflow.db")) as store:
            (mirrored,) = store.execute("SELECT count(*) FROM tags WHERE key = 'stage' AND value = 'search'").fetchone()
    return Measured(jobs, pd.DataFrame(usage, columns=["time", "cpu", "bytes", "idle"]), mirrored)


def report_slots(found: Measured, slots: int) -> None:
    """From the end of the first trial, when every worker is up, until a study runs out of trials."""
    jobs, trials = found.jobs, found.trials
    began = jobs["ended"] - jobs["wall_seconds"]
    # The first trials waited for the last worker.
    began[trials.index] = began[trials.index].clip(lower=began[trials.index].nsmallest(slots).max())
    start, end = trials["ended"].min(), began.groupby(trials["asset"]).max().min()
    # Trials that were running when the run was stopped left no record.
    end = min(end, trials["ended"].max() - trials["seconds"].max())
    # The baselines and their fits take slots too.
    held, available = jobs["ended"].clip(start, end) - began.clip(start, end), slots * (end - start)
    scoring = (held * (1 - trials["seconds"] / (jobs["ended"] - began))).sum()
    inside = began.between(start, end, "right")
    job_count, trial_count = inside.sum(), inside[trials.index].sum()
    between, within = (available - held.sum()) / job_count, scoring / trial_count
    cpu, idle = (np.ptp(found.at(name, start, end)) for name in ("cpu", "idle"))
    print(f"{slots} slots began {trial_count} trials and {job_count - trial_count} other jobs in {end - start:.0f} s")
    print(f"trials slept {trials['seconds'].mean():.2f} s each; {trials['state'].eq('pruned').mean():.0%} pruned")
    print(f"busy: {held.sum() / available:.1%}, or {(held.sum() - scoring) / available:.1%} if scoring counts as idle")
    print(f"slot time lost for each trial: {between + within:.3f} s")
    print(f"  {between:.3f} s between jobs, and {within:.3f} s to score its epochs and ask about pruning")
    print(f"driver's CPU time for each job: {1000 * cpu / job_count:.0f} ms")
    print(f"this machine's CPUs were {idle / (end - start) / psutil.cpu_count():.0%} idle")


def report_growth(found: Measured) -> None:
    print("trials  ms each  driver's CPU ms each  driver's MB")
    ended = found.trials["ended"].to_numpy()
    for first, last in itertools.pairwise(np.linspace(0, len(ended) - 1, 11, dtype=int)):
        span, count = ended[[first, last]], last - first
        wall, cpu, memory = np.ptp(span), np.ptp(found.at("cpu", *span)), found.at("bytes", *span)[1]
        print(f"{last + 1:6}{1000 * wall / count:9.1f}{1000 * cpu / count:22.1f}{memory / 1e6:13.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["busy", "lost", "long"])
    parser.add_argument("--seconds", type=float, default=3600, help="stop after this long")
    asked, cpus = parser.parse_args(), psutil.cpu_count()
    print(describe_machine())
    if asked.what == "busy":
        found = search(32, ASSETS, 256, epochs=12, nap=5, seconds=asked.seconds)
        report_slots(found, 32)
    elif asked.what == "lost":
        found = search(cpus, ASSETS, 50 * cpus, epochs=12, nap=0.5, seconds=asked.seconds)
        report_slots(found, cpus)
    else:
        found = search(cpus, ASSETS[:1], 10_000, epochs=1, nap=0, seconds=asked.seconds)
        report_growth(found)
    print(f"MLflow had {found.mirrored} of {len(found.trials)} trials when the run was stopped.")
