"""Which model to use for each asset, and which baseline to judge by. Test scores play no part."""

import pandas as pd

from .significance import diebold_mariano
from .tables import ByAsset, RunTables, losses_by_date

STANDARD_ERRORS_TO_WIN = 2


def contenders(tables: RunTables) -> dict[str, pd.DataFrame]:
    """Each asset's validation rows by model, best first, less the models that could not be fitted."""
    validation = ByAsset(tables.validation, ("state", "value", "tail"))
    results = ByAsset(tables.results, ("state",))
    ranked = {}
    for asset in tables.assets:
        rows, final = validation[asset], results[asset]
        unfitted = set(final["model"]) - set(final["model"][final["state"] == "complete"])
        usable = (rows["state"] == "complete") & rows["value"].notna() & ~rows["model"].isin(unfitted)
        rows = rows[usable & rows["model"].isin(list(tables.models))]
        ranked[asset] = rows.sort_values(["value", "model"]).set_index("model")
    return ranked


def references(tables: RunTables) -> dict[str, str]:
    """Each asset's baseline that was best on validation. An asset whose baselines all failed has none."""
    return {
        asset: baselines[0]
        for asset, ranked in contenders(tables).items()
        if (baselines := [model for model in ranked.index if model in tables.baselines])
    }


def recommended(tables: RunTables) -> dict[str, str]:
    """The incumbent, unless a model beats it on validation by more than two paired standard errors.

    For returns, that model must also be no worse on `tail`. Of several, the one with the lowest loss wins.
    If the incumbent failed, the best baseline stands in for it, or else the best model.
    """
    validation_losses = ByAsset(tables.validation_losses)
    return {
        asset: _choose(tables, ranked, losses_by_date(validation_losses[asset]))
        for asset, ranked in contenders(tables).items()
        if len(ranked)
    }


def _choose(tables: RunTables, ranked: pd.DataFrame, losses: pd.DataFrame) -> str:
    incumbent = min(ranked.index, key=lambda model: (model != tables.incumbent, model not in tables.baselines))
    for model in ranked.index:
        if model == incumbent or model not in losses or incumbent not in losses:
            continue
        gain = diebold_mariano((losses[incumbent] - losses[model]).to_numpy(), tables.horizon)
        tails_hold = tables.task != "returns" or ranked.at[model, "tail"] <= ranked.at[incumbent, "tail"]
        if gain.mean > STANDARD_ERRORS_TO_WIN * gain.standard_error and tails_hold:
            return model
    return incumbent
