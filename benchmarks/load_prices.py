"""Time `load_prices` on made-up files: python benchmarks/load_prices.py [SCALE] [SHAPE ...]"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from gantune.data.loading import load_prices
from gantune.data.settings import DataSettings


def walks(rows: int, assets: int, step: float) -> np.ndarray:
    return (100 * np.exp(np.random.default_rng(0).normal(0, step, (assets, rows)).cumsum(axis=1))).round(4)


def bars(scale: int) -> pa.Table:
    (close,) = walks(1_000_000 * scale, 1, 3e-4)
    minutes = pd.date_range("2001", periods=len(close), freq="min", unit="s")
    high, low, volume = (close + 0.1).round(4), (close - 0.1).round(4), np.arange(len(close)) % 9973
    return pa.table({"Date": minutes, "Open": close, "High": high, "Low": low, "Close": close, "Volume": volume})


def wide(scale: int) -> pa.Table:
    prices = {f"T{number}": walk for number, walk in enumerate(walks(2500, 2000 * scale, 0.01))}
    return pa.table({"Date": pd.bdate_range("2010", periods=2500).date, **prices})


def long(scale: int) -> pa.Table:
    close = walks(500, 2000 * scale, 0.01)
    days = np.tile(pd.bdate_range("2010", periods=500).to_numpy().astype("datetime64[D]"), len(close))
    tickers = np.repeat([f"T{number}" for number in range(len(close))], 500)
    return pa.table({"Date": days, "Ticker": tickers, "Close": close.ravel()})


SHAPES = {"bars": bars, "wide": wide, "long": long}


def main(scale: str = "1", *shapes: str) -> None:
    for shape in shapes or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "prices.csv"
            pyarrow.csv.write_csv(SHAPES[shape](int(scale)), path)
            start = time.perf_counter()
            dates, assets = load_prices(DataSettings(source=str(path))).prices.shape
            seconds = time.perf_counter() - start
            print(f"{shape}: {dates:,} dates, {assets:,} assets, {path.stat().st_size / 1e6:.0f} MB: {seconds:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
