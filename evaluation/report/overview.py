"""The whole run at a glance: the asset-by-model table, the pooled verdict, and how the run was made."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import yaml

from ..registry import metrics_for
from ..verdicts import in_words
from .blocks import (
    Cell,
    Column,
    Note,
    Section,
    Table,
    change,
    counted,
    digits,
    duration,
    number,
    p_value,
    text_column,
)
from .glossary import LOSSES, describe_model
from .leaderboard import INTERVALS, VERDICT_TONES, against_reference, name_cell, verdict_cell
from .views import RunView, metric_title

VERDICT_SIGNS = {"better": "▼ ", "worse": "▲ "}


def _meaning(run: RunView, label: str) -> str:
    model = run.tables.models[label]
    return describe_model(model) if model == label else f"a variant of {model}"


def model_columns(run: RunView, **column: Any) -> list[Column]:
    return [
        Column(
            model,
            group="searched models" if model in run.searched else "baselines",
            hint=_meaning(run, model),
            **column,
        )
        for model in run.models
    ]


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


def score_table(
    run: RunView, metric: str, title: str, note: str = "", real: pd.Series | None = None, **column: Any
) -> Table:
    """One score by asset and model, with each asset's best in bold: the nearest to `real`, if given."""
    scores = run.by_asset_and_model(metric).astype(float)
    known = metrics_for(run.tables.task).get(metric)
    badness = -scores if known and known.higher_is_better else scores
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
    note += " Bold is the best." if real is None else " Bold is the nearest to the real value."
    rows = rows if scores.notna().any(axis=None) else []
    file = metric.replace("_", "-")
    return Table(title, [text_column("asset"), *columns], rows, note.strip(), file, folded=True)


def score_tables(run: RunView) -> Section:
    """A table for each of the task's scores that has a better direction."""
    names = [name for name, metric in metrics_for(run.tables.task).items() if metric.objective]
    return Section(
        "Tables",
        "Test scores, as means over seeds. Each table is also in the folder tables/, as CSV and LaTeX.",
        [score_table(run, name, f"Test {metric_title(name)}", format=digits(4)) for name in names],
    )


def about(run: RunView) -> Section:
    tables, info = run.tables, run.tables.info
    versions = ", ".join(f"{package} {version}" for package, version in (info.get("versions") or {}).items())
    facts = {
        "id": info.get("id"),
        "state": info.get("state"),
        "time": duration(info["seconds"]) if info.get("seconds") else None,
        "git commit": info.get("git_commit"),
        "versions": versions,
    }
    settings = [
        [
            key,
            yaml.safe_dump(value, default_flow_style=True, allow_unicode=True, sort_keys=False).removesuffix("...\n"),
        ]
        for key, value in tables.config.items()
    ]
    tails = " and is no worse in the tails" if tables.task == "returns" else ""
    meanings = [[model, meaning] for model in run.models if (meaning := _meaning(run, model))]
    pair = [text_column("name"), text_column("value")]
    return Section(
        "Method",
        "The search never sees the test period. Each winner is retrained on the training and validation "
        "rows, with several seeds, and scored once on the test days, beside the baselines.",
        [
            Note(
                f"A verdict compares a model's daily test {run.loss_name}, averaged over seeds, with that of "
                "the baseline that was best on validation. The test is Diebold and Mariano's, two-sided, and "
                "Holm's correction keeps the chance of any false verdict on an asset to 5% over the whole "
                "run. Inconclusive means that the test days cannot tell the two apart, not that they tie."
            ),
            Note(
                f"The recommended model is {tables.incumbent}, unless another beats it on validation by more "
                f"than two paired standard errors{tails}. Test scores play no part in that choice."
            ),
            Table("The models", [text_column("model"), text_column("what it is")], meanings),
            Table("This run", pair, [item for item in facts.items() if item[1]], folded=True),
            Table("Its config", pair, settings, folded=True),
        ],
    )
