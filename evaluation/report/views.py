"""What sections are built from: the whole run, or one asset's part of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...files import file_name
from ..aparch import aparch_parameters
from ..describe import describe_returns
from ..facts import stylized_facts
from ..pooling import pooled
from ..registry import built_in_metrics
from ..risk import level_name, var_and_es
from ..stability import Stability, stability
from ..summary import summarise
from ..tables import ByAsset, RunTables, losses_by_date
from ..verdicts import LOSS_NAMES
from .blocks import Cell
from .glossary import describe_model

MOST_ASSETS_IN_ONE_FILE = 16
METRIC_TITLES = {
    "r2": "R²",
    "ks_p": "KS p",
    "ks_point": "KS of point",
    "mse_scaled": "scaled MSE",
    "alpha": "α",
    "beta": "β",
} | {name: name.upper() for name in ("rmse", "mse", "mae", "mape", "crps", "ks", "qlike")}


def metric_title(name: str) -> str:
    return METRIC_TITLES.get(name, name)


@dataclass(frozen=True)
class Digest:
    """What the sections of the whole run need from an asset, so that each asset is gone through once."""

    statistics: dict[str, float]
    stability: dict[str, Stability]
    test_facts: dict[str, float]


class RunView:
    """`digests` is filled as the assets' parts are built, before the sections of the whole run."""

    def __init__(self, tables: RunTables) -> None:
        self.tables = tables
        self.summary = summarise(tables) if tables.summary is None else tables.summary
        self.loss_name = LOSS_NAMES[tables.loss]
        self.one_file = len(tables.assets) <= MOST_ASSETS_IN_ONE_FILE
        self.searched = [model for model in tables.models if model not in tables.baselines]
        self.models = self.searched + [model for model in tables.models if model in tables.baselines]
        self.trials = tables.trials.reindex(
            columns=tables.trials.columns.union(
                ["asset", "model", "trial", "state", "value", "error", "settings", "wall_seconds"], sort=False
            )
        )
        self.digests: dict[str, Digest] = {}
        self.by_asset = {
            "summary": ByAsset(self.summary),
            "trials": ByAsset(self.trials, ("winner", "pareto")),
            "curves": ByAsset(tables.curves, ("stage", "trial", "epoch", "name", "value")),
            "results": ByAsset(tables.results, ("seed", "state", "error", "missing")),
            "predictions": ByAsset(tables.predictions, ("seed", "date", "actual", "forecast", "loss")),
        }

    @cached_property
    def pooled(self) -> pd.DataFrame:
        return pooled(self.tables)

    def meaning(self, label: str) -> str:
        model = self.tables.models[label]
        return describe_model(model) if model == label else f"a variant of {model}"

    def link(self, asset: str) -> Cell:
        """The asset's name, linked to its part of the report."""
        slug = file_name(asset)
        return Cell(asset, link=f"#{slug}" if self.one_file else f"report/{slug}.html")

    def by_asset_and_model(self, column: str) -> pd.DataFrame:
        """One column of the summary, with a row for each asset and a column for each model."""
        rows = self.summary.set_index(["asset", "model"]).reindex(columns=[column])[column]
        return rows.unstack().reindex(index=self.tables.assets, columns=self.models)

    @property
    def plugin_metrics(self) -> list[str]:
        """Those that the run scored. A report may be built where their code is not loaded."""
        return list(self.tables.info.get("plugin_code", {}).get("metrics", {}))

    @cached_property
    def signs(self) -> dict[str, int]:
        """1 where lower is better, and -1 where higher is. Of plug-in metrics, only objectives have theirs stored."""
        signs = {
            name: -1 if metric.higher_is_better else 1 for name, metric in built_in_metrics(self.tables.task).items()
        }
        return signs | dict(zip(self.tables.objectives, self.tables.info["objective_signs"], strict=False))

    @property
    def objective_sign(self) -> int:
        """-1 where the search maximised its first objective, else 1."""
        return self.tables.info["objective_signs"][0]


class AssetView:
    """One asset's rows of each table. It reads the generated values only when asked for them."""

    def __init__(self, run: RunView, name: str) -> None:
        self.run, self.tables, self.name = run, run.tables, name
        self.splits = {part: pd.Timestamp(date) for part, date in run.tables.info["splits"][name].items()}
        self.summary = run.by_asset["summary"][name].set_index("model").reindex(run.models)
        self.trials = run.by_asset["trials"][name]
        self.curves = run.by_asset["curves"][name]
        self.results = run.by_asset["results"][name]
        self.predictions = run.by_asset["predictions"][name]

    @cached_property
    def prices(self) -> pd.Series:
        return self.tables.prices[self.name].dropna()

    @cached_property
    def changes(self) -> pd.Series:
        """Log returns, or for the task `levels` plain differences."""
        return (self.prices if self.tables.task == "levels" else np.log(self.prices)).diff().iloc[1:]

    @cached_property
    def fitted_changes(self) -> np.ndarray:
        """The changes before the test period, on which the final models were trained."""
        return self.changes[self.changes.index < self.splits["test"]].to_numpy()

    @cached_property
    def scaler(self) -> tuple[float, float]:
        return float(self.fitted_changes.mean()), float(self.fitted_changes.std())

    @cached_property
    def forecasts(self) -> dict[str, pd.DataFrame]:
        """Each model's predictions from its first seed, indexed by date."""
        rows = self.predictions
        first_seed = rows[rows["seed"] == rows.groupby("model", observed=True)["seed"].transform("min")]
        by_model = dict(iter(first_seed.set_index("date").sort_index().groupby("model", observed=True)))
        return {model: by_model[model] for model in self.run.models if model in by_model}

    @cached_property
    def actual(self) -> pd.Series:
        """The test period's targets by date. It is empty while no model has a result."""
        return self.predictions.drop_duplicates("date").set_index("date")["actual"].sort_index()

    @cached_property
    def losses(self) -> pd.DataFrame:
        """Each model's daily test loss, averaged over seeds."""
        return losses_by_date(self.predictions)

    @cached_property
    def statistics(self) -> dict[str, float]:
        """Of the changes in the whole history."""
        return describe_returns(self.changes.to_numpy()) | {"count": len(self.changes)}

    @cached_property
    def stability(self) -> dict[str, Stability]:
        """How each model's free-running paths behave."""
        return {model: stability(paths, self.fitted_changes) for model, paths in self.generated("free").items()}

    def digest(self) -> Digest:
        return Digest(self.statistics, self.stability, self._test_facts())

    def _test_facts(self) -> dict[str, float]:
        """The real test returns' own values of what the models' paths are scored on."""
        actual = self.actual.to_numpy(dtype=float)
        if self.tables.task != "returns" or len(actual) < 2:
            return {}
        facts = {name: own[0] for name, own in stylized_facts(actual[None], *self.scaler).items()}
        facts["aparch_beta"], facts["aparch_gamma"] = aparch_parameters(actual)
        for level in self.tables.risk_levels:
            var, es = var_and_es(np.sort(actual)[None], level)
            facts |= {f"var_{level_name(level)}": var[0], f"es_{level_name(level)}": es[0]}
        return facts

    def generated(self, kind: str) -> dict[str, np.ndarray]:
        """Each model's stored trajectories or windows of one kind, shape (paths, steps)."""
        arrays = self._generated
        return {model: arrays[kind, model] for model in self.run.models if (kind, model) in arrays}

    @cached_property
    def first_model(self) -> str:
        """The model that the page opens on: the searched one that was best on validation."""
        ranked = self.summary.sort_values("validation_loss")
        return min(ranked.index, key=lambda m: (ranked.at[m, "state"] != "complete", m not in self.run.searched))

    @cached_property
    def _generated(self) -> dict[tuple[str, str], np.ndarray]:
        rows = self.tables.trajectories(self.name)
        if rows.empty:
            return {}
        paths, steps, values = (rows[name].to_numpy() for name in ("path", "step", "return"))
        # Each array is stored whole and in order, so only the first rows of the arrays need their labels read.
        starts = np.flatnonzero((paths == 0) & (steps == 0))
        labels = rows[["kind", "model"]].iloc[starts].itertuples(index=False, name=None)
        return {
            label: values[start:end].reshape(paths[end - 1] + 1, -1).astype(float)
            for label, start, end in zip(labels, starts, [*starts[1:], len(rows)], strict=True)
        }
