"""A run's stored tables: all that the verdicts and the report know of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd


@dataclass
class RunTables:
    """What a run folder holds, in memory.

    Attributes:
        name, task: from the config.
        loss: the daily loss that verdicts compare: `crps`, `mse` or `qlike`.
        incumbent: the baseline that is recommended unless another model clearly beats it.
        baselines: the labels of the task's baselines.
        models: each label's registered model, baselines included, in display order.
        horizon: how many rows ahead a target reaches.
        objectives: what the search optimised.
        config: the full config.
        info: `run.json`: id, state, splits, objective_signs, summary, skipped, suspects, versions,
            git_commit and seconds.
        prices: a column for each series, NaN where it has no observation.
        trials: a row for each trial, with `pareto`, `winner`, `wall_seconds` and a dict of `settings`.
        curves: asset, model, stage, trial, epoch, name, value.
        validation: asset, model, trial, state, error, value (the mean loss) and metrics.
        validation_losses: asset, model, date, loss.
        results: asset, model, seed, state, error, missing, seconds, loss, metrics and risk scores.
        predictions: asset, model, seed, date, actual, forecast, loss, and a distribution's `pit` and VaR.
        trajectories: reads one asset's generated values: model, kind, path, step, return.
        summary: what `summarise` returns, once it has run.
    """

    name: str
    task: str
    loss: str
    incumbent: str
    baselines: list[str]
    models: dict[str, str]
    horizon: int
    objectives: list[str]
    config: dict[str, Any]
    info: dict[str, Any]
    prices: pd.DataFrame
    trials: pd.DataFrame
    curves: pd.DataFrame
    validation: pd.DataFrame
    validation_losses: pd.DataFrame
    results: pd.DataFrame
    predictions: pd.DataFrame
    trajectories: Callable[[str], pd.DataFrame]
    summary: pd.DataFrame | None = None

    @property
    def assets(self) -> list[str]:
        return list(self.info["splits"])

    @property
    def risk_levels(self) -> list[float]:
        return list(self.config["risk"]["levels"]) if self.task == "returns" else []

    def rows_of(self, assets: list[str]) -> "RunTables":
        """The same run, with only these assets' rows in its tables."""
        frames: dict[str, Any] = {
            name: table[table["asset"].isin(assets)]
            for name, table in vars(self).items()
            if name != "prices" and isinstance(table, pd.DataFrame) and "asset" in table
        }
        return replace(self, prices=self.prices[assets], **frames)


class ByAsset:
    """A table's rows for any asset, found without a pass over the whole table for each."""

    def __init__(self, table: pd.DataFrame, required: tuple[str, ...] = ()) -> None:
        # A table that nothing has been written to may have no columns either.
        absent = [column for column in ("asset", "model", *required) if column not in table]
        self._table = table.assign(**dict.fromkeys(absent, float("nan")))
        self._positions = self._table.groupby("asset", sort=False, observed=True).indices

    def __getitem__(self, asset: str) -> pd.DataFrame:
        at = self._positions.get(asset, [])
        # A slice copies nothing, and a run's tables are in order of asset.
        return self._table.iloc[slice(at[0], at[-1] + 1) if len(at) and at[-1] - at[0] < len(at) else at]


def losses_by_date(rows: pd.DataFrame) -> pd.DataFrame:
    """One asset's daily loss, averaged over seeds: a column for each model whose losses are all finite."""
    if rows.empty:
        return pd.DataFrame()
    (day, dates), (model, models) = (pd.factorize(rows[name], sort=True) for name in ("date", "model"))
    sums, counts = (
        np.bincount(day * len(models) + model, weights, len(dates) * len(models)).reshape(len(dates), -1)
        for weights in (rows["loss"].to_numpy(float), None)
    )
    usable = np.isfinite(sums).all(axis=0) & counts.all(axis=0)
    return pd.DataFrame(sums[:, usable] / counts[:, usable], dates.rename("date"), models[usable].astype(str))
