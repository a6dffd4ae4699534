"""A predictor-only search beside neuralforecast's AutoLSTM, each as a whole command on all cores.

Both try the same grid of LSTMs on tomorrow's VIX, for the same steps, with no pruning, and then train the winner again.
gantune's time also holds its baselines, its MLflow store and its report. neuralforecast needs its own environment:

    python -m venv .venv-peers
    .venv-peers/bin/pip install --constraint constraints.txt neuralforecast==3.3.0
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from machine import describe_machine

import gantune
from gantune.search.pruning import epochs_between_checkpoints

HERE = Path(__file__).resolve().parent
ASSET, WINDOW, BATCH_SIZE, EPOCHS = "VIX", 20, 64, 36
GRID = {"predictor_units": [32, 64], "predictor_layers": [1, 2], "predictor_lr": [0.002, 0.006]}
BACKENDS = ["ray", "optuna"]  # AutoLSTM's default, and its search in one process


def seconds_to_run(folder: Path, *command: object, **variables: str) -> float:
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), cwd=folder, env=os.environ | variables, capture_output=True)
    if done.returncode:
        sys.exit((done.stdout + done.stderr).decode()[-4000:])
    return time.perf_counter() - started


def with_gantune(folder: Path, seed: int) -> tuple[dict[str, float], gantune.Run]:
    config = {
        "task": "levels",
        "data": {"source": "arch", "assets": [ASSET]},
        # Left out, the weight decay would be one more axis of the grid. This is its default.
        "models": {"lstm": GRID | {"window": WINDOW, "batch_size": BATCH_SIZE, "weight_decay": 0.3}},
        "search": {"method": "grid", "epochs": EPOCHS, "prune": False, "seed": seed},
        "final": {"seeds": 1},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    seconds = seconds_to_run(folder, sys.executable, "-m", "gantune", "run", "config.yaml", "--out", "run")
    run = gantune.load(folder / "run")
    trials = run.trials
    return {
        "seconds": seconds,
        "trials": len(trials),
        "steps": trials["steps"].sum(),
        "rmse": trials["rmse"].min(),
    }, run


def with_auto_lstm(folder: Path, python: Path, backend: str, seed: int, run: gantune.Run) -> dict[str, float]:
    """The rows, the validation period and the steps are those that gantune's run had."""
    split, steps = run.info["splits"][ASSET], int(run.trials["steps"].max())
    prices = run.prices[ASSET].dropna()
    prices = prices[prices.index < split["test"]]
    job = GRID | {
        "backend": backend,
        "seed": seed,
        "values": prices.tolist(),
        "validation_rows": len(prices[split["validation"] :]),
        "window": WINDOW,
        "batch_size": BATCH_SIZE,
        "steps": steps,
        "steps_between_checks": steps // EPOCHS * epochs_between_checkpoints(EPOCHS),
    }
    folder.mkdir()
    (folder / "job.json").write_text(json.dumps(job))
    seconds = seconds_to_run(folder, python, HERE / "auto_lstm_peer.py", PYTHONPATH=str(HERE.parent))
    checks = pd.read_csv(folder / "checks.csv", names=["step", "mse"])
    ends = checks["step"][checks["step"] == steps]
    return {"seconds": seconds, "trials": len(ends), "steps": ends.sum(), "rmse": checks["mse"].min() ** 0.5}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3, help="how many")
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, default=BACKENDS, help="of AutoLSTM")
    parser.add_argument("--python", type=Path, default=HERE.parent / ".venv-peers/bin/python", help="its environment")
    options = parser.parse_args()
    if not options.python.exists():
        parser.error(f"{options.python} does not exist; --help says how to make it")
    print(describe_machine())
    rows = []
    for seed in range(options.seeds):
        with tempfile.TemporaryDirectory() as scratch:
            ours, run = with_gantune(Path(scratch), seed)
            rows.append({"search": "gantune", "seed": seed} | ours)
            for backend in options.backends:
                theirs = with_auto_lstm(Path(scratch, backend), options.python.absolute(), backend, seed, run)
                rows.append({"search": f"AutoLSTM on {backend}", "seed": seed} | theirs)
            no_change = run.validation.set_index("model")["rmse"]["last-value"]
    table = pd.DataFrame(rows)
    print(table.round({"seconds": 1, "rmse": 4}).to_string(index=False))
    print(f"rmse is the best at any check of any trial on the validation days. No change scores {no_change:.4f}.")
    if len(table[["trials", "steps"]].drop_duplicates()) > 1:
        sys.exit("The searches did unequal work, so their times cannot be compared.")
    medians = table.groupby("search", sort=False)["seconds"].median()
    for search, seconds in medians.drop("gantune").items():
        print(f"gantune is {seconds / medians['gantune']:.2f}x as fast as {search}, by median time")


if __name__ == "__main__":
    main()
