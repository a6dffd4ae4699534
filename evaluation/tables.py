"""A run's stored tables: all that the verdicts and the report know of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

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
        predictions: asset, model, seed, date, actual, forecast, loss, and a distribution's columns.
        trajectories: reads one asset's generated values: asset, model, seed, kind, path, step, return.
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


class ByAsset:
    """A table's rows for any asset, found without a pass over the whole table for each."""

    def __init__(self, table: pd.DataFrame, required: tuple[str, ...] = ()) -> None:
        # A table that nothing has been written to may have no columns either.
        absent = [column for column in ("asset", "model", *required) if column not in table]
        self._table = table.assign(**dict.fromkeys(absent, float("nan")))
        self._positions = self._table.groupby("asset", sort=False, observed=True).indices

    def __getitem__(self, asset: str) -> pd.DataFrame:
        return self._table.iloc[self._positions.get(asset, [])]


def losses_by_date(rows: pd.DataFrame) -> pd.DataFrame:
    """One asset's daily loss, averaged over seeds: a column for each model whose losses are all finite."""
    if rows.empty:
        return pd.DataFrame()
    losses = rows.groupby(["date", "model"], observed=True)["loss"].mean(skipna=False).unstack()
    losses.columns = losses.columns.astype(str)
    return losses.loc[:, losses.abs().lt(float("inf")).all()]
