"""A finished run's models, loaded without Ray."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..data.outliers import recent_suspect
from ..data.problem import Problem
from ..errors import UserError, listing, unknown
from ..models.base import Model, Runtime
from ..models.registry import ModelSpec, find_model
from .config_file import Changes
from .folder import RunFolder
from .journal import Record
from .newer_prices import PriceSource, continue_prices
from .plugins import code_hashes
from .scoring import forecast_columns
from .tasks import task_of

FEWEST_ROWS_TO_CONTINUE = 30


class TrainedModels:
    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.info = folder, folder.read_info()
        if self.info["state"] == "running":
            raise UserError(
                f"The run in {folder.path} is not finished. Let it end, or resume it with the same command."
            )
        self.config = folder.read_config()
        self.task = task_of(self.config, self.info["inputs"])
        self.stored_prices = folder.read_prices()
        self._specs: dict[str, ModelSpec] = {}
        self.finals: dict[str, dict[str, list[Record]]] = {asset: defaultdict(list) for asset in self.info["splits"]}
        for record in sorted(folder.journal.of_kind("final"), key=lambda record: record["repeat"]):
            self.finals[record["asset"]][record["model"]].append(record)

    def choose(self, assets: str | Sequence[str] | None, label: str | None) -> dict[str, list[Record]]:
        """The usable records of each asset's model, so that a bad name is refused before any work."""
        chosen = {}
        for asset in [assets] if isinstance(assets, str) else assets or self.finals:
            if asset not in self.finals:
                raise unknown("asset", asset, self.finals)
            name = label or self.info["recommended"].get(asset)
            if name is None:
                raise UserError(f"No model could be trained for '{asset}'. Choose other assets with --asset.")
            if name not in self.finals[asset]:
                raise unknown(f"model of '{asset}':", name, self.finals[asset])
            records = self.finals[asset][name]
            chosen[asset] = [record for record in records if record["state"] == "complete"]
            if not chosen[asset]:
                raise UserError(f"`{name}` failed for '{asset}': {records[0]['error']}. Choose another --model.")
        return chosen

    def spec(self, record: Record) -> ModelSpec:
        """The record's model. A plug-in's must be loaded, and be the code that it was trained with."""
        if (label := record["model"]) in self._specs:
            return self._specs[label]
        try:
            spec = find_model(self.task.name, record["name"])
        except UserError:
            raise UserError(
                f"`{label}` comes from a plug-in, and opening a run never imports one. If you trust it, "
                f"name it with --plugin, or `plugins=` in Python. The run used: {listing(self.config.plugins)}."
            ) from None
        trained_with = self.info.get("plugin_code", {}).get("models", {}).get(label)
        loaded = code_hashes({label: spec}, {})["models"].get(label)
        if trained_with and loaded and loaded != trained_with:
            raise UserError(
                f"The plug-in of `{label}` has changed since it was trained. Name the version that the run used."
            )
        return self._specs.setdefault(label, spec)

    def restore(self, record: Record) -> Model:
        model = self.spec(record).build(record["settings"], Runtime(seed=record["seed"]))
        model.restore(self.folder.read_weights(record))
        return model

    def prices(self, assets: Sequence[str], newer: PriceSource | None, changes: Changes = ()) -> pd.DataFrame:
        names = list(dict.fromkeys(name for asset in assets for name in self.task.columns(asset)))
        if newer is None:
            if changes:
                raise UserError("--set says how to read --data, which was not given.")
            return self.stored_prices[names]
        return continue_prices(self.stored_prices, names, newer, self.config, changes, self.task.needs_positive_values)

    def latest(self, prices: pd.DataFrame, record: Record) -> Problem:
        asset, window = record["asset"], record["settings"].get("window", 0)
        rows, needed = prices[asset].count(), max(FEWEST_ROWS_TO_CONTINUE, window + 1)
        if rows < needed:
            raise UserError(f"Too short a history for '{asset}': `{record['model']}` needs {needed} rows, not {rows}.")
        return self.task.latest(prices, asset)

    def forecast(self, chosen: dict[str, list[Record]], prices: pd.DataFrame) -> pd.DataFrame:
        """A row for each asset, with every number averaged over the seeds."""
        rows = []
        for asset, records in chosen.items():
            problem, observed = self.latest(prices, records[0]), prices[asset].dropna()
            predictions = [
                self.restore(record).predict(problem, problem.origins, record["seed"], True) for record in records
            ]
            members = [forecast_columns(prediction, self.config.risk.levels) for prediction in predictions]
            rows.append(
                {"asset": asset, "model": records[0]["model"], "date": problem.target_dates[-1]}
                | {name: float(np.mean([member[name] for member in members])) for name in members[0]}
                | {
                    "last_date": observed.index[-1],
                    "last_price": observed.iloc[-1],
                    "trained_through": pd.Timestamp(records[0]["trained_through"]),
                    "flag": recent_suspect(observed) or "",
                }
            )
        return pd.DataFrame(rows)
