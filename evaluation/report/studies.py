"""One asset's studies: progress over trials, the Pareto front, loss curves and the winning settings."""

import numpy as np
import pandas as pd

from ..importance import setting_text
from .blocks import Column, Section, Table, decimals, text_column
from .charts import Axis, Chart, Colour, Layer
from .search import failures
from .views import AssetView, metric_title

NOT_SEARCHED = "has no trials to show"
MOST_CURVES = 30
MOST_EPOCHS_DRAWN = 120
LOSSES: dict[str, tuple[str, Colour]] = {
    "loss_generator": ("generator", "model"),
    "loss_discriminator": ("discriminator", "second"),
    "loss_predictor": ("predictor", "third"),
}


def studies(asset: AssetView) -> Section:
    scored = asset.trials[asset.trials["state"] != "failed"].dropna(subset="value").sort_values("trial")
    by_model = {str(model): trials for model, trials in scored.groupby("model")}
    charts = [_progress(asset, by_model), _validation_curves(asset, by_model), _loss_curves(asset)]
    fronts = [_front(asset, by_model, other) for other in asset.tables.objectives[1:]]
    return Section(
        "Search",
        "Trials are scored on validation, quickly and with some noise, so a study's best value flatters its "
        "winner. The leaderboard's validation score is a second, precise measurement.",
        [*charts, *fronts, _winners(asset), failures(asset.trials)] if len(asset.trials) else [],
    )


def _objective_axis(asset: AssetView) -> Axis:
    return Axis(f"validation {metric_title(asset.tables.objectives[0])}")


def _winner(trials: pd.DataFrame) -> pd.DataFrame:
    return trials[trials["winner"].eq(True)]


def _dots(trials: pd.DataFrame, x: str, y: str, label: str, colour: Colour) -> list[Layer]:
    return [Layer("dots", trials[x], trials[y], label, colour)] if len(trials) else []


def _progress(asset: AssetView, studies: dict[str, pd.DataFrame]) -> Chart:
    sign, by_model = asset.run.objective_sign, {}
    for model, trials in studies.items():
        complete = trials["state"] == "complete"
        best = sign * np.fmin.accumulate((sign * trials["value"]).where(complete).to_numpy(dtype=float))
        by_model[model] = [
            Layer("steps", trials["trial"], best, "best so far"),
            *_dots(trials[complete], "trial", "value", "complete", "model"),
            *_dots(trials[~complete], "trial", "value", "pruned", "guide"),
            *_dots(_winner(trials), "trial", "value", "winner", "alert"),
        ]
    return Chart(
        "Best value over trials",
        "If the line is still improving at the right, more trials may help.",
        Axis("trial", "count"),
        _objective_axis(asset),
        by_model=by_model,
        absent=NOT_SEARCHED,
    )


def _front(asset: AssetView, studies: dict[str, pd.DataFrame], other: str) -> Chart:
    by_model = {}
    for model, trials in studies.items():
        trials = trials[trials["state"] == "complete"]
        on_front = trials["pareto"].eq(True)
        by_model[model] = [
            *_dots(trials[~on_front], "value", other, "dominated", "guide"),
            *_dots(trials[on_front], "value", other, "Pareto front", "model"),
            *_dots(_winner(trials), "value", other, "retrained", "alert"),
        ]
    return Chart(
        "Pareto front",
        "No other trial beats one on the front in every objective. The one that is retrained is the nearest "
        "to the best of each, with each objective scaled to the front's range.",
        _objective_axis(asset),
        Axis(f"validation {metric_title(other)}"),
        by_model=by_model,
        absent=NOT_SEARCHED,
    )


def _by_epoch(curves: pd.DataFrame, column: str) -> pd.DataFrame:
    """A row for each epoch and a column for each curve. Long curves become means over runs of epochs."""
    table = curves.groupby(["epoch", column], observed=True)["value"].mean().unstack()
    if len(table) > MOST_EPOCHS_DRAWN:
        runs = np.arange(len(table)) * MOST_EPOCHS_DRAWN // len(table)
        table = table.reset_index().groupby(runs).mean().set_index("epoch")
    return table


def _validation_curves(asset: AssetView, studies: dict[str, pd.DataFrame]) -> Chart:
    curves = asset.curves
    curves = curves[(curves["stage"] == "search") & (curves["name"] == asset.tables.objectives[0])]
    by_model = {}
    for model, own in curves.groupby("model", observed=True):
        winners = list(_winner(studies[str(model)])["trial"]) if model in studies else []
        shown = [*own["trial"].unique()[:MOST_CURVES], *winners]
        # Trials may validate at different epochs.
        table = _by_epoch(own[own["trial"].isin(shown)], "trial").interpolate("index", limit_area="inside")
        layers = [Layer("threads", table.index, table.to_numpy().T, "trials", "guide")]
        layers += [Layer("line", table.index, table[t], "winner", "alert") for t in winners if t in table]
        by_model[str(model)] = layers
    return Chart(
        "Validation score by epoch",
        "Each trial keeps its best epoch. A line that turns for the worse is overfitting.",
        Axis("epoch", "count"),
        _objective_axis(asset),
        by_model=by_model,
        absent=NOT_SEARCHED,
    )


def _loss_curves(asset: AssetView) -> Chart:
    curves = asset.curves[(asset.curves["stage"] == "final") & asset.curves["name"].isin(list(LOSSES))]
    by_model = {}
    for model, own in curves.groupby("model", observed=True):
        table = _by_epoch(own, "name")
        by_model[str(model)] = [
            Layer("line", table.index, table[name], *LOSSES[name]) for name in LOSSES if name in table
        ]
    return Chart(
        "Training losses",
        "The final model's, as the mean over seeds. A GAN's two losses should settle, not fall.",
        Axis("epoch", "count"),
        Axis("loss"),
        by_model=by_model,
        absent="has no training losses",
    )


def _winners(asset: AssetView) -> Table:
    winners = {row["model"]: row for row in _winner(asset.trials).to_dict("records")}
    rows = [
        [
            model,
            row["trial"],
            row["value"],
            row.get("best_epoch"),
            ", ".join(f"{name}: {setting_text(value)}" for name, value in row["settings"].items()) or "defaults",
        ]
        for model in asset.run.searched
        if (row := winners.get(model))
    ]
    columns = [
        text_column("model"),
        Column("trial", decimals(0)),
        Column(metric_title(asset.tables.objectives[0])),
        Column("best epoch", decimals(0)),
        text_column("settings"),
    ]
    return Table("Winning settings", columns, rows)
