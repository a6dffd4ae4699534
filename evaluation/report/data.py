"""The data as it was used: each history with its split, its statistics, and what was set aside."""

from typing import Any

import numpy as np

from ..describe import describe_returns
from ..unit_roots import unit_root_limit
from .blocks import Cell, Column, Section, Table, decimals, digits, number, text_column
from .charts import Axis, Chart, Layer
from .views import AssetView, RunView

JARQUE_BERA_AT_1_PERCENT = 9.21
STATISTICS = {
    "mean": Column("mean", digits(2)),
    "max": Column("max", digits(3)),
    "min": Column("min", digits(3)),
    "std": Column("std. dev.", digits(3)),
    "skew": Column("skew", decimals(4)),
    "kurtosis": Column("excess kurtosis", decimals(4)),
    "jarque_bera": Column("Jarque-Bera", decimals(2)),
    "adf": Column("ADF", decimals(2), hint="Augmented Dickey-Fuller."),
    "pp": Column("PP", decimals(2), hint="Phillips-Perron."),
    "alpha": Column("α", decimals(2), hint="The tail exponent. Smaller is heavier."),
    "beta": Column("β", decimals(2), hint="How fast volatility clustering decays."),
}
REJECTS = "‡ rejects, at 1%, normality (Jarque-Bera) or a unit root (ADF, PP)."


def _what_changes(task: str) -> str:
    return "change" if task == "levels" else "log return"


def _cells(statistics: dict[str, float]) -> list[Any]:
    values = dict.fromkeys(STATISTICS, np.nan) | statistics
    rejects = {name: values[name] < unit_root_limit(max(1, values["count"])) for name in ("adf", "pp")}
    rejects["jarque_bera"] = values["jarque_bera"] > JARQUE_BERA_AT_1_PERCENT
    return [values["count"], *(Cell(values[name], mark="‡" if rejects.get(name) else "") for name in STATISTICS)]


def _statistics_table(title: str, first: str, rows: list[list[Any]], file: str = "") -> Table:
    columns = [text_column(first), Column("count", decimals(0)), *STATISTICS.values()]
    return Table(title, columns, rows, REJECTS, file)


def history(asset: AssetView) -> Section:
    splits, changes, what = asset.splits, asset.changes, _what_changes(asset.tables.task)
    periods = [
        Layer("period", [splits["validation"], splits["test"]], label="validation", colour="second"),
        Layer("period", [splits["test"], asset.prices.index[-1]], label="test"),
    ]
    suspects = [tick for tick in asset.tables.info.get("suspects") or [] if tick["asset"] == asset.name]
    dates, values = [tick["date"] for tick in suspects], [tick["value"] for tick in suspects]
    ticks = [Layer("dots", dates, values, "suspect price", "alert")] if suspects else []
    parts = {
        "training": changes[changes.index < splits["validation"]],
        "validation": changes[(changes.index >= splits["validation"]) & (changes.index < splits["test"])],
        "test": changes[changes.index >= splits["test"]],
    }
    statistics = {"whole history": asset.statistics} | {
        part: describe_returns(own.to_numpy()) | {"count": len(own)} for part, own in parts.items()
    }
    start, validation, test, end = (f"{splits[part]:%Y-%m-%d}" for part in ("start", "validation", "test", "end"))
    level = "value" if asset.tables.task == "levels" else "price"
    return Section(
        "History",
        f"Training starts on {start}, validation on {validation}, and the test runs from {test} to {end}.",
        [
            *(
                Chart(
                    f"{name.capitalize()}s",
                    "",
                    Axis(scale="date"),
                    Axis(name),
                    [*periods, Layer("threads", series.index, series, colour="real"), *marks],
                    width=3,
                )
                for name, series, marks in ((level, asset.prices, ticks), (what, changes, []))
            ),
            _statistics_table(
                f"Statistics of the {what}s",
                "period",
                [[part, *_cells(own)] for part, own in statistics.items()],
            ),
        ],
    )


def data(run: RunView) -> Section:
    info = run.tables.info
    suspects, skipped = info.get("suspects") or [], info.get("skipped") or {}
    statistics = [[run.link(name), *_cells(run.digests[name].statistics)] for name in run.tables.assets]
    table = _statistics_table(
        f"Statistics of each asset's {_what_changes(run.tables.task)}s",
        "asset",
        statistics,
        "descriptive-statistics",
    )
    table.folded = not run.one_file
    ticks = [
        [
            tick["asset"],
            str(tick["date"]).removesuffix("T00:00:00"),
            number(tick["value"], digits(6)),
            tick["reason"],
        ]
        for tick in suspects
    ]
    return Section(
        "Data",
        info.get("summary") or "",
        [
            Table(
                "Suspect prices",
                [text_column(title) for title in ("asset", "date", "value", "why")],
                ticks,
                "One bad tick can decide the kurtosis, the tail scores and a verdict. See data.outliers.",
                folded=len(ticks) > 12,
            ),
            Table(
                "Skipped series",
                [text_column("series"), text_column("why")],
                list(skipped.items()),
                folded=len(skipped) > 12,
            ),
            table,
        ],
    )
