"""The made-up files that breadth.py times the commands on."""

import json
import os
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from gantune.search.folder import PART_TABLES, RunFolder

ASSETS, TRIALS, DAYS_IN_25_YEARS, BARS = 500, 10_000, 6525, 500_000
CONFIG = "models: [garch-fingan]\nsearch: {{trials: 2, epochs: {epochs}}}\nfinal: {{seeds: 1}}\n"


def garch_returns(rows: int, assets: int, size: float = 0.01, seed: int = 0) -> np.ndarray:
    shocks = np.random.default_rng(seed).standard_t(6, (rows, assets)) / np.sqrt(1.5)
    variance = np.ones(assets)
    for row in shocks:
        row *= np.sqrt(variance)
        variance = 0.03 + 0.07 * row**2 + 0.9 * variance
    return size * shocks


def daily_prices(days: int, assets: int) -> pa.Table:
    prices = (100 * np.exp(garch_returns(days, assets).cumsum(axis=0))).round(5)
    return pa.table({"Date": pd.bdate_range("2000", periods=days).date} | {f"T{n}": p for n, p in enumerate(prices.T)})


def write_daily(days: int, assets: int, path: Path) -> None:
    pa.csv.write_csv(daily_prices(days, assets), path)


def write_files(folder: Path) -> None:
    folder.mkdir()
    table = daily_prices(DAYS_IN_25_YEARS, ASSETS)
    for name in table.column_names[1:]:
        pa.csv.write_csv(bars(table["Date"], table[name].to_numpy()), folder / f"{name}.csv")


def bars(dates: object, close: np.ndarray) -> pa.Table:
    opening = np.append(close[0], close[:-1])
    high, low, volume = np.maximum(opening, close), np.minimum(opening, close), np.arange(len(close)) % 9973
    return pa.table({"Date": dates, "Open": opening, "High": high, "Low": low, "Close": close, "Volume": volume})


def write_intraday(path: Path) -> None:
    close = (100 * np.exp(garch_returns(BARS // 50, 50, 3e-4).T.ravel().cumsum())).round(5)
    pa.csv.write_csv(bars(pd.date_range("2020", periods=BARS, freq="min", unit="s"), close), path)


def write_paths(assets: int, paths: int, path: Path) -> None:
    """A year of paths for each asset, as `simulate` writes them."""
    names = {
        "asset": [f"T{n}" for n in range(assets)],
        "path": range(paths),
        "date": pd.bdate_range("2030", periods=250),
    }
    table = pd.MultiIndex.from_product(names.values(), names=names).to_frame(index=False)
    table.assign(**{"return": garch_returns(250, assets * paths, seed=1).T.ravel()}).to_parquet(path)


def copy_run(path: Path) -> None:
    """A run whose assets all repeat the records of the small run's first. Their generated paths are links to its."""
    small, many = RunFolder("small"), RunFolder(path)
    info, names = small.read_info(), [f"T{n}" for n in range(ASSETS)]
    records = [record for record in small.journal.with_curves() if record["asset"] == "T0" and record["kind"] != "fit"]
    trials = [record for record in records if record["kind"] == "trial"]
    records += [trials[n % len(trials)] | {"trial": n} for n in range(len(trials), TRIALS // ASSETS)]
    budgets = dict.fromkeys(info["budgets"], TRIALS // ASSETS)
    for key in ("splits", "recommended"):
        info[key] = dict.fromkeys(names, info[key]["T0"])
    many.write_info(info | {"budgets": budgets})
    link(small.path / "config.yaml", many.path / "config.yaml")
    pd.DataFrame(dict.fromkeys(names, small.read_prices()["T0"])).to_parquet(many.path / "data.parquet")
    with many.journal.path.open("w") as journal:
        for record in records:
            copies = [record | {"asset": name, "id": uuid.uuid4().hex} for name in names]
            journal.writelines(json.dumps(copy) + "\n" for copy in copies)
            if record["state"] == "complete":
                copy_files(small, many, record, copies)


def copy_files(small: RunFolder, many: RunFolder, record: dict, copies: list[dict]) -> None:
    for copy in copies if record["kind"] == "final" else ():
        link(small.weights_path(record), many.weights_path(copy))
        link(small.part_path("trajectories", record), many.part_path("trajectories", copy))
    for table in PART_TABLES.get(record["kind"], ())[:1]:
        part = pa.parquet.read_table(small.part_path(table, record))
        many.part_path(table, record).parent.mkdir(exist_ok=True)
        for copy in copies:
            renamed = part.set_column(0, "asset", pa.repeat(copy["asset"], len(part)))
            pa.parquet.write_table(renamed, many.part_path(table, copy))


def link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    os.link(source, target)


MAKERS: dict[str, Callable[[Path], object]] = {
    "daily.yaml": lambda path: path.write_text(CONFIG.format(epochs=60)),
    "brief.yaml": lambda path: path.write_text(CONFIG.format(epochs=2)),
    "small.csv": partial(write_daily, 1000, 2),
    "long.csv": partial(write_daily, DAYS_IN_25_YEARS, 1),
    "wide.csv": partial(write_daily, DAYS_IN_25_YEARS, ASSETS),
    "files": write_files,
    "intraday.csv": write_intraday,
    "few-paths.parquet": partial(write_paths, 2, 1000),
    "wide-paths.parquet": partial(write_paths, ASSETS, 40),
    "many": copy_run,
}
