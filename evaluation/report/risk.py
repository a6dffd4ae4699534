"""Value-at-risk backtests and calibration, for one asset and for all."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from ..risk import breach_probability, level_name
from .blocks import Column, Section, Table, p_cell, p_value, percent, text_column
from .charts import Axis, Chart, Layer
from .views import AssetView, RunView

PIT_BINS = 10
TESTS = (
    "A small p rejects the VaR, and is marked below 0.05. Kupiec's test asks whether the breach rate is "
    "right, and Christoffersen's also whether breaches come in runs."
)


def _backtests(table: pd.DataFrame, levels: list[float]) -> tuple[list[Column], list[list[Any]]]:
    columns = [text_column("model")]
    for level in levels:
        group = f"{level_name(level)}% VaR: expect {level_name(breach_probability(level))}%"
        columns.append(Column("breaches", percent, group))
        columns += [Column(f"{test} p", p_value, group) for test in ("Kupiec", "Christoffersen")]

    def cells(row: Mapping[Any, Any]) -> list[Any]:
        found = [row["model"]]
        for name in map(level_name, levels):
            found.append(row[f"breach_rate_{name}"])
            found += [p_cell(row[f"{test}_p_{name}"]) for test in ("kupiec", "christoffersen")]
        return found

    rates = [f"breach_rate_{level_name(level)}" for level in levels]
    if not rates or not set(rates) <= set(table):
        return columns, []
    return columns, [cells(row) for row in table.dropna(subset=rates).to_dict("records")]


def pooled_backtests(run: RunView) -> Section:
    table = run.pooled.set_index("model").reindex(run.models).reset_index()
    return Section(
        "Value at risk",
        "How often the real return fell below each model's one-day value at risk (VaR), over all assets and "
        "seeds. The tests allow for assets that breach on the same day.",
        [Table("Pooled VaR backtests", *_backtests(table, run.tables.risk_levels), TESTS, "var-backtests")],
    )


def value_at_risk(asset: AssetView) -> Section:
    levels, table = asset.tables.risk_levels, asset.summary.reset_index()
    columns, rows = _backtests(table, levels)
    if rows and "pit_p" in table:
        columns.append(Column("PIT p", p_value, hint="A KS test that the calibration histogram is flat."))
        rows = [[*row, p_cell(asset.summary.at[row[0], "pit_p"])] for row in rows]
    forecasts = {model: own for model, own in asset.forecasts.items() if "pit" in own and own["pit"].notna().all()}
    return Section(
        "Risk",
        "A 99% value at risk (VaR) is the return that the model expects to be undercut on one day in a "
        "hundred. The charts show the first seed, and the table the mean over seeds.",
        [
            *([_breaches(asset.actual, forecasts, levels), _calibration(forecasts)] if forecasts else []),
            Table("VaR backtests", columns, rows, TESTS),
        ],
    )


def _breaches(actual: pd.Series, forecasts: dict[str, pd.DataFrame], levels: list[float]) -> Chart:
    by_model: dict[str, list[Layer]] = {model: [] for model in forecasts}
    for model, own in forecasts.items():
        for level in sorted({min(levels), max(levels)} if levels else ()):
            name, outermost = level_name(level), level == max(levels)
            var = own[f"var_{name}"]
            breaches = own["actual"][own["actual"] < var]
            expected = len(own) * breach_probability(level)
            label = f"below it: {len(breaches)}, against {expected:.1f} expected"
            by_model[model] += [
                Layer("line", var.index, var, f"{name}% VaR", "model" if outermost else "third"),
                Layer("dots", breaches.index, breaches, label, "alert" if outermost else "second"),
            ]
    return Chart(
        "VaR breaches",
        "A good VaR widens when the market turns rough, so that its breaches are few and scattered.",
        Axis(scale="date"),
        Axis("log return"),
        [Layer("threads", actual.index, actual, "real", "guide")],
        by_model,
        width=4,
        absent="has no forecasts",
    )


def _calibration(forecasts: dict[str, pd.DataFrame]) -> Chart:
    edges = np.linspace(0, 1, PIT_BINS + 1)
    days = max(map(len, forecasts.values()))
    low, high = bdtr(np.arange(days + 1), days, 1 / PIT_BINS).searchsorted([0.025, 0.975])
    return Chart(
        "Calibration (PIT)",
        "Where each real return fell in its forecast. Flat is right, a U too narrow, and a hump too wide.",
        Axis("forecast probability below the real return", limits=(0, 1)),
        Axis("days", "count"),
        [Layer("dashes", [0, 1], [[low, low], [high, high]], "95% range if calibrated", "real")],
        {
            model: [Layer("bars", (edges[1:] + edges[:-1]) / 2, np.histogram(own["pit"], edges)[0], model)]
            for model, own in forecasts.items()
        },
        absent="has no forecasts",
    )
