"""Real returns against a band of generated paths: the charts and the table that two sections share."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ..facts import against_band, band, stylized_facts
from ..memory import autocorrelations, leverage_curves, usable_lags
from .blocks import Cell, Column, Format, Table, decimals, digits, number, text_column
from .charts import BAND_LABEL, Axis, Chart, Layer, band_layers

Paths = dict[str, np.ndarray]
Scaler = tuple[float, float]

FACTS: dict[str, tuple[str, Format]] = {
    "mean": ("mean", digits(2)),
    "std": ("standard deviation", digits(3)),
    "skew": ("skew", decimals(2)),
    "kurtosis": ("excess kurtosis", decimals(2)),
    "alpha": ("tail exponent α (smaller is heavier)", decimals(2)),
    "autocorrelation": ("autocorrelation of returns, lag 1", decimals(3)),
    "clustering": ("autocorrelation of absolute returns, lags 1 to 10", decimals(3)),
    "beta": ("its decay exponent β (smaller lasts longer)", decimals(2)),
    "leverage": ("leverage L(k), lags 1 to 10", decimals(2)),
    "var_95": ("95% value at risk", digits(3)),
    "es_95": ("95% expected shortfall", digits(3)),
    "var_99": ("99% value at risk", digits(3)),
    "es_99": ("99% expected shortfall", digits(3)),
}
CLUSTERING_LAGS = 50
LEVERAGE_LAGS = 20
TAIL_POINTS = 40
NO_PATHS = "has no finite paths"


def compare_facts(real: np.ndarray, paths: Paths, scaler: Scaler) -> dict[str, list[dict]]:
    real_facts = stylized_facts(real[None], *scaler)
    return {model: against_band(real_facts, stylized_facts(own, *scaler)) for model, own in paths.items()}


def facts_table(model: str, comparison: list[dict], title: str, folded: bool = False) -> Table:
    rows = []
    for fact in comparison:
        name, format = FACTS[fact["statistic"]]
        values = [Cell(fact[key], number(fact[key], format)) for key in ("real", "median", "low", "high")]
        drawn, where = Cell(text=""), Cell("no value", tone="muted")
        if pd.notna(fact["within"]):
            side = "above the band" if fact["real"] > fact["high"] else "below the band"
            where = Cell("within") if fact["within"] else Cell(side, tone="bad")
            middle, width = (fact["high"] + fact["low"]) / 2, fact["high"] - fact["low"]
            drawn.interval = (-0.5, np.clip((fact["real"] - middle) / (width or np.inf), -1, 1), 0.5)
        rows.append([name, *values, drawn, where])
    columns = [
        text_column("fact"),
        Column("real"),
        *(Column(t, group=model) for t in ("median", "2.5%", "97.5%")),
    ]
    note = "The dot is the real value and the bar the band. A perfect model misses about one band in twenty."
    return Table(
        title,
        [*columns, text_column(""), text_column("the real value is")],
        rows,
        note,
        folded=folded,
        model=model,
    )


def _by_lag(
    curves: Callable[[np.ndarray, int], np.ndarray], most_lags: int, real: np.ndarray, paths: Paths
) -> tuple[list[Layer], dict[str, list[Layer]]]:
    count = usable_lags(len(real), most_lags)
    if count < 2 or not paths:
        return [], {}
    lags = np.arange(1, count + 1)
    layers = [
        Layer("level", y=[0], colour="guide"),
        Layer("dots", lags, curves(real[None], count)[0], "real", "real"),
    ]
    return layers, {model: band_layers(lags, band(curves(own, count)), model) for model, own in paths.items()}


def clustering_chart(real: np.ndarray, paths: Paths, scaler: Scaler) -> Chart:
    def curves(rows: np.ndarray, lags: int) -> np.ndarray:
        return autocorrelations(np.abs(rows - scaler[0]), lags)

    return Chart(
        "Volatility clustering",
        "The autocorrelation of absolute returns. Above zero, large moves follow large moves.",
        Axis("lag", "count"),
        Axis("autocorrelation"),
        *_by_lag(curves, CLUSTERING_LAGS, real, paths),
        absent=NO_PATHS,
    )


def leverage_chart(real: np.ndarray, paths: Paths, scaler: Scaler) -> Chart:
    def curves(rows: np.ndarray, lags: int) -> np.ndarray:
        return leverage_curves((rows - scaler[0]) / scaler[1], lags)

    return Chart(
        "Leverage",
        "How a return bears on the squared return k steps later. A dip at short lags means that falls raise "
        "volatility. Skew moves all lags together: positive skew moves them down.",
        Axis("lag k", "count"),
        Axis("L(k)"),
        *_by_lag(curves, LEVERAGE_LAGS, real, paths),
        absent=NO_PATHS,
    )


def tail_chart(real: np.ndarray, paths: Paths, scaler: Scaler, sign: int) -> Chart:
    """The gains (sign 1) or losses (sign -1) at each rank, against the share of days at or beyond them."""
    ranks = np.unique(np.geomspace(1, max(1, len(real) // 3), TAIL_POINTS).astype(int))
    shares = ranks / len(real)

    def sizes(rows: np.ndarray) -> np.ndarray:
        return np.sort(sign * (rows - scaler[0]) / scaler[1], axis=1)[:, -ranks]

    by_model = {}
    for model, own in paths.items():
        low, median, high = band(sizes(own))
        outline = Layer("area", np.r_[low, high[::-1]], np.r_[shares, shares[::-1]], BAND_LABEL)
        by_model[model] = [Layer("line", median, shares, model), outline]
    moves = "gain" if sign > 0 else "loss"
    return Chart(
        f"The tail of {'gains' if sign > 0 else 'losses'}",
        "On these log-log axes a power law is straight. Further right is a heavier tail.",
        Axis(f"{moves}, in standard deviations", "log"),
        Axis("share of days beyond", "log"),
        [Layer("dots", sizes(real[None])[0], shares, "real", "real")] if paths else [],
        by_model,
        absent=NO_PATHS,
    )
