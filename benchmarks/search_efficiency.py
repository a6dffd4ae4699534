"""The best validation score against the epochs spent, for a grid, a random search and the default one.

The grid has 36 points of FINGAN-BiLSTM, which reach from its paper's settings to gantune's. The random search is the
grid's own trials in shuffled order, and the default one has ranges with the same ends. A gap is how much higher a
search's best CRPS is than the whole grid's, once it has spent a share of the grid's epochs, as a mean over the assets.
A precise gap is between the winners, scored again with 1,000 draws a day.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from machine import describe_machine
from whole_search import CURRENCIES, MODEL

import gantune

SPACE = {
    "generator_units": [8, 16],
    "generator_lr": [5e-4, 2e-3, 8e-3],
    "discriminator_lr": [2e-4, 5e-3],
    "aux_weight": [0.01, 0.3, 5.0],
}
RANGES = SPACE | {
    name: {"low": axis[0], "high": axis[-1], "log": True} for name, axis in SPACE.items() if name != "generator_units"
}
SHARES = {"1/20": 1 / 20, "1/10": 1 / 10, "1/5": 1 / 5}
GRID_POINTS, SHUFFLES = 36, 50


def search(out: Path, space: dict, **settings: object) -> gantune.Run:
    config = {"data": CURRENCIES, "models": {MODEL: space}, "search": settings, "final": {"seeds": 1}}
    return gantune.run(config, out=out, quiet=True)


def best_within(run: gantune.Run, epochs: float, shuffle: int | None = None) -> pd.Series:
    """Each asset's best checkpoint within that many epochs."""
    trials = run.trials.sort_values("trial") if shuffle is None else run.trials.sample(frac=1, random_state=shuffle)
    spent = trials.set_index(["asset", "trial"])["epochs"]
    before = (spent.groupby("asset").cumsum() - spent).rename("before")
    scores = run.curves.query("stage == 'search' and name == 'crps'").join(before, ["asset", "trial"])
    scores = scores.merge(trials.loc[trials["state"] != "failed", ["asset", "trial"]])
    return scores[scores["before"] + scores["epoch"] <= epochs].groupby("asset")["value"].min()


def gaps(run: gantune.Run, grid: gantune.Run, whole: int, shuffle: int | None = None) -> dict[str, float]:
    best = best_within(grid, whole)
    found = {name: best_within(run, share * whole, shuffle) / best - 1 for name, share in SHARES.items()}
    reached = {"% of assets with no gap at 1/5": 100 * (found["1/5"] <= 0).mean()}
    return {f"gap % at {name}": 100 * gap.mean() for name, gap in found.items()} | reached


def outcome(run: gantune.Run, grid: gantune.Run) -> dict[str, float]:
    ours, grids = (each.validation.query("model == @MODEL").set_index("asset")["crps"] for each in (run, grid))
    first = run.trials.query("trial == 0").set_index("asset")["value"] / grid.trials.groupby("asset")["value"].min()
    return {
        "gap % of trial 0, the defaults": 100 * (first - 1).mean(),
        "epochs in all, % of the grid's": 100 * run.trials["epochs"].sum() / grid.trials["epochs"].sum(),
        "precise gap %": 100 * (ours / grids - 1).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="of the default search")
    parser.add_argument("--epochs", type=int, default=48)
    parser.add_argument("--out", type=Path, help="keep the runs here, and resume them")
    asked = parser.parse_args()
    whole = GRID_POINTS * asked.epochs
    print(describe_machine())
    with tempfile.TemporaryDirectory() as scratch:
        out = asked.out or Path(scratch)
        grid = search(out / "grid", SPACE, method="grid", epochs=asked.epochs)
        rows = {"grid, in order": gaps(grid, grid, whole)}
        rows["random"] = pd.DataFrame([gaps(grid, grid, whole, shuffle) for shuffle in range(SHUFFLES)]).mean()
        for seed in asked.seeds:
            run = search(out / f"default-{seed}", RANGES, trials=24, epochs=asked.epochs, seed=seed)
            rows[f"seed {seed}"] = gaps(run, grid, whole) | outcome(run, grid)
    table = pd.DataFrame({name: pd.Series(row) for name, row in rows.items()})
    print(table.assign(default=table.filter(like="seed").mean(axis=1)).round(2).to_string())


if __name__ == "__main__":
    main()
