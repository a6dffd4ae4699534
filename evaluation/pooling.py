"""Each model's verdict and VaR backtests over all assets together."""

from typing import Any

import numpy as np
import pandas as pd

from .backtests import coverage_p_values
from .recommend import references
from .risk import breach_probability, level_name
from .significance import diebold_mariano
from .summary import add_verdicts
from .tables import ByAsset, RunTables, losses_by_date

LEADING_COLUMNS = [
    "model",
    "baseline",
    "assets",
    "verdict",
    "relative_loss",
    "relative_se",
    "p_value",
    "p_holm",
]


def pooled(tables: RunTables) -> pd.DataFrame:
    """A row for each model, over the assets on which it has a result.

    An asset's loss differences are shares of its reference's mean loss, so that no asset counts for more by
    its scale. They are added up by date before the test, so that assets that move together count once.
    """
    differences = _relative_differences(tables)
    positions = tables.predictions.groupby("model", observed=True).indices if len(tables.predictions) else {}
    rows = []
    for model in tables.models:
        row = {"model": model, "baseline": model in tables.baselines, "assets": len(differences[model])}
        if differences[model]:
            row |= _pooled_test(differences[model], tables.horizon)
        if model in positions:
            row |= _pooled_backtests(tables.predictions.iloc[positions[model]], tables.risk_levels)
        rows.append(row)
    table = pd.DataFrame(rows)
    add_verdicts(table)
    backtests = [column for column in table if column not in (*LEADING_COLUMNS, "tested")]
    return table.reindex(columns=[*LEADING_COLUMNS, *backtests]).astype({"verdict": "str"})


def _relative_differences(tables: RunTables) -> dict[str, list[pd.Series]]:
    predictions = ByAsset(tables.predictions)
    differences: dict[str, list[pd.Series]] = {model: [] for model in tables.models}
    for asset, reference in references(tables).items():
        losses = losses_by_date(predictions[asset])
        if reference in losses and losses[reference].mean() > 0:
            relative = losses.sub(losses[reference], axis=0) / losses[reference].mean()
            for model in relative.columns.intersection(list(differences)):
                # Each asset's shares add up to its mean, however many days it has.
                differences[model].append(relative[model] / len(relative))
    return differences


def _pooled_test(shares: list[pd.Series], horizon: int) -> dict[str, Any]:
    by_date = pd.concat(shares).groupby(level=0).sum().to_numpy()
    if not by_date.any():
        return {"relative_loss": 1.0}
    test = diebold_mariano(by_date * len(by_date) / len(shares), horizon)
    return {
        "tested": test.mean,
        "relative_loss": 1 + test.mean,
        "relative_se": test.standard_error,
        "p_value": test.p_value,
    }


def _pooled_backtests(predictions: pd.DataFrame, levels: list[float]) -> dict[str, float]:
    """Assets and seeds breach on the same days, so the statistics are deflated as Rao and Scott's are."""
    predictions = predictions.sort_values(["asset", "seed", "date"])
    first_day = ~predictions.duplicated(["asset", "seed"]).to_numpy()
    day = pd.factorize(predictions["date"])[0]
    seeds = first_day.sum() / predictions["asset"].nunique()
    scores: dict[str, float] = {}
    for level in levels:
        name = level_name(level)
        breached = (predictions["actual"] < predictions[f"var_{name}"]).to_numpy()
        rate = breached.mean()
        daily_excess = np.bincount(day, breached - rate)
        independent_variance = len(breached) * rate * (1 - rate)
        inflation = max(seeds, daily_excess @ daily_excess / independent_variance if 0 < rate < 1 else 0)
        kupiec, christoffersen = coverage_p_values(breached, breach_probability(level), first_day, inflation)
        scores |= {
            f"breach_rate_{name}": rate,
            f"kupiec_p_{name}": kupiec,
            f"christoffersen_p_{name}": christoffersen,
        }
    return scores
