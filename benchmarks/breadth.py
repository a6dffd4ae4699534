"""Time each command and its Python twin, on a small input and on large made-up ones.

Usage: breadth.py [PATTERN ...] [--all-twins] [--keep DIR]

A pattern such as `report` or `*-intraday` chooses cases. Each runs once, in a new process, so times include imports.
Memory is the peak of the resident sizes of all its processes, added up. `ui` and `fetch` wait on servers, and are
not timed.

| Input    | Prices                              | Run                                                         |
|----------|-------------------------------------|-------------------------------------------------------------|
| small    | 2 assets, 4 years                   | searched, with 2 trials a study                             |
| long     | 1 asset, 25 years                   | the same                                                    |
| intraday | 500,000 one-minute bars             | the same, with 2 epochs                                     |
| wide     | 500 assets, 25 years                |                                                             |
| files    | the same, as a file for each asset  |                                                             |
| many     |                                     | 500 assets and 10,000 trials, copied from the small run's   |
"""

import argparse
import contextlib
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import psutil
from breadth_inputs import MAKERS
from machine import describe_machine

LONGEST_REPEATED_SECONDS = 5


@dataclass(frozen=True)
class Case:
    """`twin` is a call on `gantune`. Both forms write `out`, if anything, which is removed before each."""

    command: str
    twin: str = ""
    needs: tuple[str, ...] = ()
    out: str = ""


def cases() -> dict[str, Case]:
    found = {"help": Case("--help"), "configs": Case("configs")}
    files = {name: f"{name}.csv" for name in ("small", "long", "intraday", "wide")} | {"files": "files"}
    for name, file in files.items():
        found[f"describe-{name}"] = Case(f"describe {file}", f"describe('{file}')", (file,))
    for name in ("small", "wide", "intraday"):
        file = files[name]
        found[f"plan-{name}"] = Case(f"plan daily.yaml --data {file}", f"plan('daily.yaml', '{file}')", (file,))
    for name, config in {"small": "daily.yaml", "long": "daily.yaml", "intraday": "brief.yaml"}.items():
        file = files[name]
        found[f"run-{name}"] = Case(
            f"run {config} --data {file} --out {name}", f"run('{config}', '{file}', out='{name}')", (file,), name
        )
    for name in ("small", "long", "intraday", "many"):
        for verb in ("status", "report", "forecast"):
            found[f"{verb}-{name}"] = Case(f"{verb} {name}", f"load('{name}').{verb}()", (name,))
    for name, count in {"small": 1000, "intraday": 1000, "many": 20}.items():
        out = f"{name}-paths.parquet"
        found[f"simulate-{name}"] = Case(
            f"simulate {name} --days 250 --paths {count} --out {out}",
            f"load('{name}').simulate(days=250, paths={count}, out='{out}')",
            (name,),
        )
    for name, paths in {"small": "few-paths.parquet", "wide": "wide-paths.parquet"}.items():
        file = files[name]
        found[f"evaluate-{name}"] = Case(f"evaluate {file} {paths}", f"evaluate('{file}', '{paths}')", (file, paths))
    found["refit-small"] = Case("refit small --out again", "load('small').refit(out='again')", ("small",), "again")
    return found


def resident_bytes(root: psutil.Process) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in (root, *root.children(recursive=True)):
            total += process.memory_info().rss
    return total


def measure(arguments: list[str], out: str) -> tuple[float, float]:
    """The seconds and peak megabytes of Python with these arguments."""
    if out:
        shutil.rmtree(out, ignore_errors=True)
    sizes, ended = [0], threading.Event()

    def watch(process: psutil.Process) -> None:
        while not ended.wait(0.05 if len(sizes) < 40 else 0.25):
            sizes.append(resident_bytes(process))

    started = time.perf_counter()
    with psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        threading.Thread(target=watch, args=[process], daemon=True).start()
        errors = process.communicate()[1]
    ended.set()
    if process.returncode:
        sys.exit(f"{shlex.join(arguments)} failed:\n{errors.decode()}")
    return time.perf_counter() - started, max(sizes) / 1e6


def run_command(case: Case) -> tuple[float, float]:
    for name in (*case.needs, "daily.yaml", "brief.yaml"):
        make(name)
    return measure(["-m", "gantune", *case.command.split()], case.out)


def make(name: str) -> None:
    if Path(name).exists():
        return
    if name == "many":
        make("small")
    if name in MAKERS:
        MAKERS[name](Path(name))
    else:
        run_command(cases()[f"run-{name}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--all-twins", action="store_true", help=f"also of commands over {LONGEST_REPEATED_SECONDS} s")
    parser.add_argument("--keep", type=Path, help="a folder in which the inputs stay, for the next time")
    options = parser.parse_args()
    print(f"{describe_machine()}\n\n{'':20}{'command':>19}{'Python':>19}")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        with contextlib.chdir(folder):
            for name, case in cases().items():
                if not any(fnmatch(name, f"{pattern}*") for pattern in options.patterns):
                    continue
                figures = [run_command(case)]
                is_repeated = options.all_twins or name.endswith("small") or figures[0][0] < LONGEST_REPEATED_SECONDS
                if case.twin and is_repeated:
                    figures.append(measure(["-c", f"import gantune; gantune.{case.twin}"], case.out))
                print(f"{name:20}", *(f"{took:7.2f} s{size:7,.0f} MB" for took, size in figures), sep="", flush=True)


if __name__ == "__main__":
    main()
