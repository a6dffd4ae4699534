"""Which model to use for each asset, and which baseline to judge by. Test scores play no part."""

import pandas as pd

from .significance import LEVEL, diebold_mariano
from .tables import ByAsset, RunTables, losses_by_date

STANDARD_ERRORS_TO_WIN = 2


def contenders(tables: RunTables) -> dict[str, dict[str, float]]:
    """Each asset's models, best on validation first, with their `tail`, less those that could not be fitted."""
    results = tables.results.reindex(columns=["asset", "model", "state"])
    fitted = (results["state"] == "complete").groupby([results["asset"], results["model"]]).any().to_dict()
    rows = tables.validation.reindex(columns=["asset", "model", "state", "value", "tail"]).dropna(subset="value")
    ranked: dict[str, dict[str, float]] = {asset: {} for asset in tables.assets}
    for asset, model, state, _, tail in rows.sort_values(["value", "model"]).itertuples(index=False):
        if state == "complete" and model in tables.models and fitted.get((asset, model), True):
            ranked[asset][model] = tail
    return ranked


def references(tables: RunTables) -> dict[str, str]:
    """Each asset's baseline that was best on validation. An asset whose baselines all failed has none."""
    return {
        asset: baselines[0]
        for asset, ranked in contenders(tables).items()
        if (baselines := [model for model in ranked if model in tables.baselines])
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
        if ranked
    }


def _choose(tables: RunTables, tails: dict[str, float], losses: pd.DataFrame) -> str:
    incumbent = min(tails, key=lambda model: (model != tables.incumbent, model not in tables.baselines))
    for model in tails:
        if model == incumbent or model not in losses or incumbent not in losses:
            continue
        gain = diebold_mariano((losses[incumbent] - losses[model]).to_numpy(), tables.horizon)
        tails_hold = tables.task != "returns" or tails[model] <= tails[incumbent]
        # On a few months of overlapping targets, the standard error is itself too uncertain for two to be enough.
        if gain.mean > STANDARD_ERRORS_TO_WIN * gain.standard_error and gain.p_value < LEVEL and tails_hold:
            return model
    return incumbent
