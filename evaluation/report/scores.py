"""Tables of one score by asset and model."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ...files import file_name
from ..registry import built_in_metrics
from .blocks import (
    Cell,
    Column,
    Section,
    Table,
    digits,
    text_column,
)
from .views import RunView, metric_title


def model_columns(run: RunView, **column: Any) -> list[Column]:
    return [
        Column(
            model,
            group="searched models" if model in run.searched else "baselines",
            hint=run.meaning(model),
            **column,
        )
        for model in run.models
    ]


def score_table(
    run: RunView, metric: str, title: str, note: str = "", real: pd.Series | None = None, **column: Any
) -> Table:
    """One score by asset and model, with each asset's best in bold: the nearest to `real`, if given."""
    scores = run.by_asset_and_model(metric).astype(float)
    badness = scores * run.signs.get(metric, np.nan)
    columns = model_columns(run, **column)
    if real is not None:
        badness = scores.sub(real, axis=0).abs()
        columns.insert(0, Column("real", **column))
    is_best = np.isclose(badness, badness.min(axis=1).to_numpy()[:, None], rtol=1e-9, atol=0)
    rows = [
        [
            run.link(asset),
            *([] if real is None else [real[asset]]),
            *(Cell(value, tone="best" if best else "") for value, best in zip(values, flags, strict=True)),
        ]
        for asset, values, flags in zip(scores.index, scores.to_numpy(), is_best, strict=True)
    ]
    if is_best.any():
        note += " Bold is the best." if real is None else " Bold is the nearest to the real value."
    rows = rows if scores.notna().any(axis=None) else []
    file = metric.replace("_", "-") if re.fullmatch(r"[a-z][a-z0-9_.]*", metric) else file_name(metric)
    return Table(title, [text_column("asset"), *columns], rows, note.strip(), file, folded=True)


def score_tables(run: RunView) -> Section:
    """A table for each of the task's scores that has a better direction, and for each of the plug-ins'."""
    names = [name for name, metric in built_in_metrics(run.tables.task).items() if metric.objective]
    names += run.plugin_metrics
    return Section(
        "Tables",
        "Test scores, as means over seeds. Each table is also in the folder tables/, as CSV and LaTeX.",
        [score_table(run, name, f"Test {metric_title(name)}", format=digits(4)) for name in names],
    )
