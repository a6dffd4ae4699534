"""The whole run at a glance: the asset-by-model table and the pooled verdict."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...errors import counted
from ..verdicts import in_words
from .blocks import (
    Cell,
    Column,
    Section,
    Table,
    change,
    number,
    p_value,
    text_column,
)
from .glossary import LOSSES
from .leaderboard import INTERVALS, VERDICT_TONES, against_reference, name_cell, verdict_cell
from .scores import model_columns
from .views import RunView

VERDICT_SIGNS = {"better": "▼ ", "worse": "▲ "}


def byline(run: RunView) -> str:
    tables, splits = run.tables, run.tables.info["splits"].values()
    parts = [f"task {tables.task}", counted(len(tables.assets), "asset"), counted(len(run.trials), "trial")]
    if splits:
        first, last = min(split["test"] for split in splits), max(split["end"] for split in splits)
        parts.append(f"tested on {first[:10]} to {last[:10]}")
    return " · ".join(parts)


def warnings(run: RunView) -> list[str]:
    """What a reader should know of the data before trusting the verdict."""
    info, found = run.tables.info, []
    if suspects := info.get("suspects"):
        ticks = in_words(f"{tick['asset']} on {str(tick['date'])[:10]}" for tick in suspects)
        found.append(f"Check these prices, which look like bad ticks and can sway the scores: {ticks}.")
    if skipped := info.get("skipped"):
        found.append(f"Skipped as unusable: {in_words(skipped)}.")
    return found


def matrix(run: RunView) -> Table:
    by_key = {(row["asset"], row["model"]): row for row in run.summary.to_dict("records")}
    rows = [
        [run.link(asset), *(_matrix_cell(by_key.get((asset, model), {})) for model in run.models)]
        for asset in run.tables.assets
    ]
    if len(rows) > 1:
        by_model = {row["model"]: row for row in run.pooled.to_dict("records")}
        over_all = Cell("All assets", tone="best", link="#over-all-assets")
        rows.insert(0, [over_all, *(_matrix_cell(by_model[model]) for model in run.models)])
    return Table(
        f"Test {run.loss_name} against each asset's best baseline",
        [text_column("asset"), *model_columns(run, format=change)],
        rows,
        f"{LOSSES[run.tables.loss]} Negative is better: ▼ is better and ▲ worse beyond chance, and the rest "
        "are inconclusive. The reference is the baseline that was best on validation. ★ is recommended.",
        file="loss-against-reference",
    )


def _matrix_cell(row: Mapping[Any, Any]) -> Cell:
    state, star = row.get("state", "complete"), row.get("recommended", False)
    if state != "complete":
        hint = row["error"] if pd.notna(row["error"]) else ""
        return Cell(text=state, tone="warn" if state == "failed" else "muted", hint=hint)
    gap = row.get("relative_loss", np.nan) - 1
    if pd.isna(row.get("verdict")):
        return Cell(gap, "reference" if gap == 0 else None, "muted", star=star)
    return Cell(
        gap,
        VERDICT_SIGNS.get(row["verdict"], "") + number(gap, change),
        VERDICT_TONES[row["verdict"]],
        hint=f"{row['verdict']}; p after Holm: {number(row['p_holm'], p_value)}",
        star=star,
    )


def over_assets(run: RunView) -> Section:
    table = run.pooled[run.pooled["assets"] > 0].sort_values("relative_loss")
    columns, gaps = against_reference(table)
    rows = []
    for row, gap in zip(table.to_dict("records"), gaps, strict=True):
        own = run.summary[run.summary["model"] == row["model"]]
        counts = [(own["verdict"] == verdict).sum() for verdict in ("better", "worse")]
        counts += [own["in_confidence_set"].sum(), own["recommended"].sum(), row["assets"]]
        rows.append([name_cell(row), verdict_cell(row), *gap, *counts])
    counts_of = ("better", "worse", "in confidence set", "recommended", "scored")
    columns += [Column(title, "{:.0f}".format, "number of assets") for title in counts_of]
    return Section(
        "Over all assets",
        f"A small edge needs many assets to show. Each asset's daily {run.loss_name} counts as a share of "
        "its reference's. These are added up by date, so assets that move together are not separate proof.",
        [
            Table(
                "Pooled verdicts",
                [text_column("model"), text_column("verdict"), *columns],
                rows,
                INTERVALS,
                "pooled-verdicts",
            )
        ]
        if len(run.tables.assets) > 1
        else [],
    )
