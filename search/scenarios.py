"""Joint scenarios from a run's models, made and written a block of paths at a time."""

import math
import shutil
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from ..data.calendar import future_dates
from ..errors import UserError
from ..files import as_cell, replacing, table_format
from ..models.returns import ReturnsModel
from ..models.simulation import long_run_mean, past_ranks, run_paths
from .journal import Record
from .seeds import derive_seed
from .tasks.returns import log_returns
from .trained import TrainedModels

MOST_STEPS = 100_000
MOST_ROWS = 2_000_000_000
MOST_ROWS_IN_MEMORY = 100_000_000
ROWS_IN_A_BLOCK = 1_000_000
MOST_PATHS_IN_A_BLOCK = 12_000
FEWEST_BYTES_PER_ROW = {"csv": 50, "parquet": 12}
FEWEST_COMMON_DATES = 60


def check_size(assets: int, days: int, paths: int, out: Path | None) -> None:
    if days < 1 or paths < 1:
        raise UserError("--days and --paths must be at least 1.")
    if days > MOST_STEPS:
        raise UserError(f"--days is {days:,}, over the limit of {MOST_STEPS:,}.")
    rows, most = assets * days * paths, MOST_ROWS if out else MOST_ROWS_IN_MEMORY
    if rows > most:
        cure = "Ask for fewer" if out else "Ask for fewer, or give `out` to write them to a file"
        raise UserError(f"That is {rows:,} rows, over the limit of {most:,}. {cure}.")
    if out is None:
        return
    needed = rows * FEWEST_BYTES_PER_ROW[table_format(out)]
    free = shutil.disk_usage(next(folder for folder in out.absolute().parents if folder.exists())).free
    if needed > free:
        raise UserError(f"{rows:,} rows need over {needed / 1e9:.1f} GB, and the disk has {free / 1e9:.1f} GB free.")


class Scenarios:
    """Each step draws one past date, and each asset takes the rank that its standardised return had that day."""

    def __init__(
        self,
        models: TrainedModels,
        chosen: dict[str, list[Record]],
        prices: pd.DataFrame,
        days: int,
        seed: int,
        drift: bool,
    ) -> None:
        if models.task.name != "returns":
            raise UserError(
                f"Only a `returns` run can simulate; this one's task is `{models.task.name}`. Use `forecast`."
            )
        self.models, self.chosen, self.prices, self.seed, self.drift = models, chosen, prices, seed, drift
        self.problems = {asset: models.latest(prices, records[0]) for asset, records in chosen.items()}
        self.dates = {
            asset: future_dates(pd.DatetimeIndex(problem.dates), days).to_numpy()
            for asset, problem in self.problems.items()
        }
        self.daily = all((dates == dates.astype("datetime64[D]")).all() for dates in self.dates.values())
        self.ranks = self._past_ranks() if len(chosen) > 1 else None
        # Assets ask for the same dates in turn, so a block's worth is kept.
        self._past_rows = lru_cache(2 * days)(self._draw_past_rows)

    def _past_ranks(self) -> pd.DataFrame:
        returns = {asset: log_returns(self.prices[asset]) for asset in self.chosen}
        ranks = past_ranks(returns)
        if len(ranks) < FEWEST_COMMON_DATES:
            first_to_end = min(returns, key=lambda asset: returns[asset].index[-1])
            last_to_start = max(returns, key=lambda asset: returns[asset].index[0])
            raise UserError(
                f"Joint paths need {FEWEST_COMMON_DATES} dates that all assets share, and there are {len(ranks)}: "
                f"'{last_to_start}' starts last and '{first_to_end}' ends first. Choose fewer with --asset."
            )
        return ranks

    def blocks(self, paths: int) -> Iterator[pa.Table]:
        for asset, records in self.chosen.items():
            problem, dates = self.problems[asset], self.dates[asset]
            members = []
            for record in records[:paths]:
                model = self.models.restore(record)
                assert isinstance(model, ReturnsModel)
                members.append((model, 0.0 if self.drift else long_run_mean(model, problem)))
            size = min(MOST_PATHS_IN_A_BLOCK, math.ceil(ROWS_IN_A_BLOCK / len(dates)))
            for first in range(0, paths, size):
                yield self._table(asset, first, self._returns(asset, members, first, min(size, paths - first)))

    def _returns(self, asset: str, members: list[tuple[ReturnsModel, float]], first: int, count: int) -> np.ndarray:
        """Shape (paths, steps). The seeds' models take the paths in turn."""
        rng, dates = np.random.default_rng(derive_seed(self.seed, asset, first)), self.dates[asset]
        returns = np.empty((count, len(dates)))
        ranks = self._ranks(asset, first, count, rng)
        for turn, (model, mean) in enumerate(members[:count]):
            own = slice(turn, None, len(members))
            own_ranks = None if ranks is None else ranks[:, own]
            steps = run_paths(model, self.problems[asset], dates, len(returns[own]), rng, own_ranks)
            returns[own] = np.column_stack(list(steps)) - mean
        return returns

    def _ranks(self, asset: str, first: int, count: int, rng: np.random.Generator) -> np.ndarray | None:
        """Shape (steps, paths), between 0 and 1. An asset that is simulated alone needs none."""
        if self.ranks is None:
            return None
        rows = np.array([self._past_rows(date, first, count, len(self.ranks)) for date in self.dates[asset]])
        return (self.ranks[asset].to_numpy()[rows] + rng.random(rows.shape)) / len(self.ranks)

    def _draw_past_rows(self, date: np.datetime64, first: int, count: int, past: int) -> np.ndarray:
        """They depend on the simulated date alone, so assets agree whatever their calendars."""
        return np.random.default_rng(derive_seed(self.seed, str(date), first)).integers(past, size=count)

    def _table(self, asset: str, first: int, returns: np.ndarray) -> pa.Table:
        count, steps = returns.shape
        dates = self.dates[asset]
        with np.errstate(over="ignore"):
            prices = self.prices[asset].dropna().iloc[-1] * np.exp(returns.cumsum(axis=1))
        return pa.table(
            {
                "asset": pa.repeat(asset, returns.size),
                "path": np.repeat(np.arange(first, first + count), steps),
                "date": np.tile(dates, count),
                "return": returns.ravel(),
                "price": prices.ravel(),
            }
        )

    def write(self, paths: int, out: Path) -> None:
        as_csv = table_format(out) == "csv"
        blocks = map(self._for_csv, self.blocks(paths)) if as_csv else self.blocks(paths)
        first = next(blocks)
        with replacing(out) as scratch:
            writer = (
                pa.csv.CSVWriter(str(scratch), first.schema)
                if as_csv
                else pa.parquet.ParquetWriter(scratch, first.schema)
            )
            with writer:
                writer.write_table(first)
                del first
                for block in blocks:
                    writer.write_table(block)

    def _for_csv(self, block: pa.Table) -> pa.Table:
        asset = pa.repeat(as_cell(block["asset"][0].as_py()), len(block))
        dates = block["date"].cast(pa.date32() if self.daily else pa.timestamp("s"), safe=False)
        return block.set_column(0, "asset", asset).set_column(2, "date", dates)
