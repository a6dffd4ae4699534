"""One asset's models, ranked on the test days."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..verdicts import gap_in_words, in_words
from .blocks import Cell, Column, Note, Section, Table, Tone, change, digits, p_value, percent, text_column
from .charts import Axis, Chart, Layer
from .views import AssetView, metric_title

VERDICT_TONES: dict[str, Tone] = {"better": "good", "inconclusive": "", "worse": "bad"}
SHOWN_SCORES = {
    "returns": ["tail", "ks", "ks_p", "ks_point", "rmse", "mse", "mae", "r2", "mape"],
    "levels": ["rmse", "mse_scaled", "mae", "r2", "mape", "ks", "alpha", "beta"],
    "volatility": ["rmse", "mse", "mae", "r2", "mape", "ks", "alpha", "beta"],
}
Z_95 = 1.96
INTERVALS = (
    "A bar is a 95% interval, and left of the line is better. Among many comparisons, some bars clear the "
    "line by luck, so a verdict needs a Holm p below 0.05."
)


def verdict_cell(row: Mapping[Any, Any]) -> Cell:
    if pd.notna(row["verdict"]):
        return Cell(row["verdict"], tone=VERDICT_TONES[row["verdict"]])
    state = row.get("state", "complete")
    if state != "complete":
        return Cell(state, tone="warn" if state == "failed" else "muted")
    return Cell("reference" if row["relative_loss"] == 1 else "no verdict", tone="muted")


def against_reference(table: pd.DataFrame) -> tuple[list[Column], list[list[Any]]]:
    """Columns and cells for each row's difference from the reference, with its interval drawn."""
    gaps, margins = table["relative_loss"].to_numpy(float) - 1, Z_95 * table["relative_se"].to_numpy(float)
    reaches = (np.abs(gaps) + margins)[np.isfinite(margins)]
    # One very poor model should not squeeze the others into a dot.
    reach = (min(reaches.max(), 4 * np.median(reaches)) if len(reaches) else 0) or 1
    cells = []
    for gap, margin, raw, adjusted in zip(gaps, margins, table["p_value"], table["p_holm"], strict=True):
        low, middle, high = np.clip(np.array([gap - margin, gap, gap + margin]) / reach, -1, 1)
        drawn = Cell(text="", interval=(low, middle, high) if np.isfinite(margin) else None)
        if abs(gap) > reach:
            drawn = Cell(text="off the scale", tone="muted")
        shown = [Cell(gap), Cell(margin), drawn, Cell(raw), Cell(adjusted)]
        is_reference = gap == 0 and np.isnan(raw)
        cells.append([Cell(cell.value, "") for cell in shown] if is_reference else shown)
    group = "against the reference"
    return [
        Column("difference", change, group, "In mean test loss. Negative is better."),
        Column("± 95%", percent, group, "The margin, before Holm's correction."),
        text_column("", group=group),
        Column("p", p_value, group, "Diebold-Mariano, two-sided."),
        Column("Holm p", p_value, group, "After correcting for all comparisons. The verdict rests on this."),
    ], cells


def leaderboard(asset: AssetView) -> Section:
    table = asset.summary.sort_values("loss").reset_index()
    loss = metric_title(asset.tables.loss)
    columns, gaps = against_reference(table)
    ranking = [
        [
            name_cell(row),
            verdict_cell(row),
            row["loss"],
            row["loss_spread"] / (row["loss"] or np.nan),
            *gap,
            "" if row["state"] != "complete" else "in" if row["in_confidence_set"] else Cell("out", tone="muted"),
            row["validation_loss"],
        ]
        for row, gap in zip(table.to_dict("records"), gaps, strict=True)
    ]
    columns = [
        text_column("model"),
        text_column("verdict"),
        Column(f"test {loss}", hint="The mean over seeds. Lower is better."),
        Column("± seeds", percent, hint="The standard deviation over seeds, as a share of the mean."),
        *columns,
        text_column("confidence set", "The models that cannot be ruled out as the best, at 95%."),
        Column(f"validation {loss}", hint="The ground for the recommendation."),
    ]
    return Section(
        "Leaderboard",
        _in_a_sentence(asset),
        [
            Table(
                "",
                columns,
                ranking,
                f"★ is the recommended model. {INTERVALS} The "
                "confidence set holds the models that cannot be ruled out as the best, at 95%.",
            ),
            *_failures(asset),
            _other_scores(asset, table),
            _running_difference(asset),
        ],
    )


def name_cell(row: Mapping[Any, Any]) -> Cell:
    return Cell(row["model"], mark=" (baseline)" if row["baseline"] else "", star=row.get("recommended", False))


def _in_a_sentence(asset: AssetView) -> str:
    summary = asset.summary
    chosen = summary.index[summary["recommended"].eq(True)]
    sentences = [f"Use {chosen[0]}." if len(chosen) else "No model can be recommended."]
    searched = summary.loc[asset.run.searched].dropna(subset="relative_loss").sort_values("relative_loss")
    if len(searched):
        best, winners = searched.iloc[0], searched.index[searched["verdict"] == "better"]
        sentences += [
            f"{'The test days show that ' + in_words(winners) if len(winners) else 'No searched model'} beat "
            f"the reference, {best['reference']}{'' if len(winners) else ', beyond chance'}.",
            f"The best searched model on test was {best.name}, whose {asset.run.loss_name} over "
            f"{len(asset.actual):,} test days was {gap_in_words(best['relative_loss'])}.",
        ]
    return " ".join(sentences)


def _failures(asset: AssetView) -> list[Note]:
    return [
        Note(f"{model}{' failed' if row['state'] == 'failed' else ' lost a seed'}: {row['error']}", "warn")
        for model, row in asset.summary.dropna(subset="error").iterrows()
    ]


def _other_scores(asset: AssetView, table: pd.DataFrame) -> Table:
    table = table[table["state"] == "complete"]
    names = dict.fromkeys([*SHOWN_SCORES[asset.tables.task], *asset.tables.objectives, *asset.run.plugin_metrics])
    shown = [name for name in names if name in table and name != asset.tables.loss and table[name].notna().any()]
    reasons = asset.results.dropna(subset="missing").groupby("model")["missing"].first()
    rows = [
        [name_cell(row), *(Cell(row[n], hint=reasons.get(row["model"], "") * pd.isna(row[n])) for n in shown)]
        for row in table.to_dict("records")
    ]
    formats = {"ks_p": p_value, "r2": "{:z.3f}".format, "ks": digits(3), "ks_point": digits(3)}
    columns = [Column(metric_title(name), formats.get(name, digits(4))) for name in shown]
    note = "Means over seeds. Point at a dash to see why a score is missing."
    if asset.tables.task == "returns":
        note += (
            " Returns have almost no predictable mean, so RMSE, R² and MAPE barely tell models apart. "
            "Tail is the quantile loss at 1, 2.5 and 5% on both sides."
        )
    return Table("Other test scores", [text_column("model"), *columns], rows, note, folded=True)


def _running_difference(asset: AssetView) -> Chart:
    losses, reference = asset.losses, asset.summary["reference"].iloc[0]
    by_model = {}
    if reference in losses and losses[reference].sum() > 0:
        running = losses.sub(losses[reference], axis=0).cumsum() / losses[reference].sum()
        by_model = {
            model: [
                Layer("level", y=[0], colour="guide"),
                Layer("line", running.index, 100 * running[model], model),
            ]
            for model in running.columns.drop(reference)
        }
    return Chart(
        "When the difference arose",
        f"The selected model's {asset.run.loss_name} less that of {reference}, added up over the test days. "
        "Falling is winning. A steady slope is an edge; a single jump is one lucky or unlucky day.",
        Axis(scale="date"),
        Axis("% of the reference's total"),
        by_model=by_model,
        width=6,
        absent="is the reference, or has no result",
    )
