"""summary.csv: each asset's models, judged on the test days against its best baseline."""

from typing import Any

import numpy as np
import pandas as pd

from .recommend import recommended, references
from .significance import confidence_set, diebold_mariano, holm, verdict
from .tables import ByAsset, RunTables, losses_by_date

LEADING_COLUMNS = {
    "asset": "str",
    "model": "str",
    "baseline": "bool",
    "state": "str",
    "recommended": "bool",
    "verdict": "str",
    "reference": "str",
    "loss": "float",
    "loss_spread": "float",
    "relative_loss": "float",
    "relative_se": "float",
    "p_value": "float",
    "p_holm": "float",
    "in_confidence_set": "bool",
    "validation_loss": "float",
    "seeds": "int",
}
NOT_SCORES = ["asset", "model", "seed", "state", "error", "missing"]


def summarise(tables: RunTables) -> pd.DataFrame:
    """A row for each asset and model. The reference baseline and models with no result have no verdict."""
    chosen, reference_of = recommended(tables), references(tables)
    predictions = ByAsset(tables.predictions)
    finals, progress = _over_seeds(tables.results), _progress(tables)
    rows = []
    for asset in tables.assets:
        losses = losses_by_date(predictions[asset])
        losses = losses[[model for model in tables.models if model in losses and (asset, model) in finals]]
        reference = reference_of.get(asset)
        comparisons = _compare(losses, reference, tables.horizon)
        for model in tables.models:
            row = {
                "asset": asset,
                "model": model,
                "baseline": model in tables.baselines,
                "state": "unfinished",
                "recommended": chosen.get(asset) == model,
                "reference": reference,
                "in_confidence_set": False,
                "seeds": 0,
            }
            key = (asset, model)
            rows.append(row | progress.get(key, {}) | finals.get(key, {}) | comparisons.get(model, {}))
    summary = pd.DataFrame(rows)
    scores = [column for column in summary if column not in (*LEADING_COLUMNS, "error", "tested")]
    add_verdicts(summary)
    return summary.reindex(columns=[*LEADING_COLUMNS, *scores, "error"]).astype(LEADING_COLUMNS | {"error": "str"})


def add_verdicts(table: pd.DataFrame) -> None:
    """Add `p_holm` and `verdict`, taking the rows that have a `tested` difference as one family of tests."""
    tests = table.reindex(columns=["tested", "p_value"]).astype(float)
    table["p_holm"] = holm(tests["p_value"].to_numpy())
    table["verdict"] = [
        None if np.isnan(difference) else verdict(difference, p_value)
        for difference, p_value in zip(tests["tested"], table["p_holm"], strict=True)
    ]


def _compare(losses: pd.DataFrame, reference: str | None, horizon: int) -> dict[str, dict[str, Any]]:
    if losses.empty:
        return {}
    survivors = confidence_set(losses.to_numpy(), horizon)
    rows: dict[str, dict[str, Any]] = {
        model: {"in_confidence_set": kept} for model, kept in zip(losses, survivors, strict=True)
    }
    if reference is None or reference not in losses:
        return rows
    unit = losses[reference].mean() or np.nan
    rows[reference]["relative_loss"] = 1.0
    for model in losses.columns.drop(reference):
        test = diebold_mariano(losses[model].to_numpy() - losses[reference].to_numpy(), horizon)
        rows[model] |= {
            "tested": test.mean,
            "relative_loss": 1 + test.mean / unit,
            "relative_se": test.standard_error / unit,
            "p_value": test.p_value,
        }
    return rows


def _over_seeds(results: pd.DataFrame) -> dict[Any, dict[str, Any]]:
    """The mean scores of each asset and model, over the seeds that finished."""
    if results.empty:
        return {}
    complete = results[results["state"] == "complete"]
    scores = complete.drop(columns=NOT_SCORES, errors="ignore").select_dtypes("number")
    if scores.empty:
        return {}
    by_model = scores.groupby([complete["asset"], complete["model"]], observed=True)
    means = by_model.mean().assign(state="complete", seeds=by_model.size(), loss_spread=by_model["loss"].std())
    return means.to_dict("index")


def _progress(tables: RunTables) -> dict[Any, dict[str, Any]]:
    """Each asset and model's validation loss, and its latest failure. A later stage overrules an earlier."""
    progress: dict[Any, dict[str, Any]] = {}
    if len(tables.trials):
        trials = tables.trials.reindex(columns=["asset", "model", "state", "error"])
        all_failed = (trials["state"] == "failed").groupby([trials["asset"], trials["model"]]).transform("all")
        for trial in trials[all_failed].itertuples():
            progress[trial.asset, trial.model] = {
                "state": "failed",
                "error": f"every trial failed: {trial.error}",
            }
    for row in tables.validation.to_dict("records"):
        failure = {"state": "failed", "error": row.get("error")}
        key = (row["asset"], row["model"])
        progress[key] = failure if row["state"] == "failed" else {"validation_loss": row["value"]}
    for row in tables.results.to_dict("records"):
        if row["state"] == "failed":
            key = (row["asset"], row["model"])
            progress[key] = progress.get(key, {}) | {"state": "failed", "error": row.get("error")}
    return progress
