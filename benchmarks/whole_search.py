"""A whole search beside the usual stack: 4 assets and 24 trials of FINGAN-BiLSTM each, start-up included.

Each side is a new process that uses every core. A search ends when MLflow has its last trial. gantune's `run`
goes on to work that the usual stack does not do: five baselines, the winners retrained and tested, and the report.
"""

import argparse
import json
import pickle
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
from machine import describe_machine

import gantune
from gantune.search.config_file import read_config
from gantune.search.preparation import prepare

MODEL = "fingan-bilstm"
CURRENCIES = {"source": "ecb", "assets": ["EUR", "JPY", "GBP", "AUD"], "start": "2020-01-01", "end": "2024-12-31"}
USUAL_STACK = [sys.executable, str(Path(__file__).with_name("usual_stack.py"))]


def trials_in_mlflow(folder: Path) -> int:
    query = "SELECT count(*) FROM tags JOIN runs USING (run_uuid) WHERE value = 'search' AND status != 'RUNNING'"
    read_only = f"{(folder / 'mlflow.db').as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(read_only, uri=True)) as store:
        return store.execute(query).fetchone()[0]
    return 0


def run_gantune(config: dict, folder: Path) -> tuple[dict, pd.DataFrame]:
    (folder / "config.yaml").write_text(json.dumps(config))
    out, trials = folder / "run", len(CURRENCIES["assets"]) * config["search"]["trials"]
    command = [sys.executable, "-m", "gantune", "run", folder / "config.yaml", "--out", out]
    started, process = time.monotonic(), subprocess.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None and trials_in_mlflow(out) < trials:
        time.sleep(0.25)
    searched = time.monotonic() - started
    assert process.wait() == 0
    times = {"search s": searched, "run s": time.monotonic() - started}
    run = gantune.load(out)
    scores = run.validation.pivot(index="asset", columns="model", values="crps")
    return times | {"epochs": run.trials["epochs"].sum()}, scores


def run_usual_stack(config: dict, folder: Path) -> tuple[dict, pd.Series]:
    experiment = prepare(read_config(config).config, None)
    space, assets = experiment.spaces[MODEL], {}
    for asset in experiment.assets:
        fitting, scored = experiment.problems(asset, "search")
        assets[asset] = scored.series, len(fitting.series)
    task = {"assets": assets, "space": space.searched, "defaults": space.first_point(), **config["search"]}
    (folder / "task.pickle").write_bytes(pickle.dumps(task | {"metrics": experiment.trial_metrics}))
    started = time.time()
    subprocess.run([*USUAL_STACK, "search", folder], check=True, stdout=subprocess.DEVNULL)
    seconds = (folder / "winners.json").stat().st_mtime - started
    epochs = sum(winner["all_epochs"] for winner in json.loads((folder / "winners.json").read_text()).values())
    scores = json.loads(subprocess.check_output([*USUAL_STACK, "score", folder]))
    return {"usual s": seconds, "usual epochs": epochs}, pd.Series(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--trials", type=int, default=24)
    parser.add_argument("--epochs", type=int, default=48, help="a multiple of 12")
    asked, rows = parser.parse_args(), {}
    print(f"{describe_machine()}. CRPS is the winners' on validation, from 1,000 draws a day, over GARCH's.")
    for seed in asked.seeds:
        search = {"trials": asked.trials, "epochs": asked.epochs, "seed": seed}
        config = {"data": CURRENCIES, "models": [MODEL], "search": search, "final": {"seeds": 1}}
        with tempfile.TemporaryDirectory() as scratch:
            ours, scores = run_gantune(config, Path(scratch))
            usual, usual_scores = run_usual_stack(config, Path(scratch))
        relative = scores.assign(usual=usual_scores)[[MODEL, "usual"]].div(scores["garch"], axis=0)
        ratios = {f"{part} ratio": usual["usual s"] / ours[f"{part} s"] for part in ("search", "run")}
        rows[seed] = ours | usual | ratios | {"CRPS": relative[MODEL].mean(), "usual CRPS": relative["usual"].mean()}
        print(f"seed {seed}: {rows[seed]}\n{relative.round(4)}", flush=True)
    table = pd.DataFrame(rows)
    print(table.assign(mean=table.mean(axis=1)).round(4).to_string())


if __name__ == "__main__":
    main()
