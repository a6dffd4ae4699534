"""Whether synthetic data helped, how much of it to add, and how real it looks."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..augmentation import Variant, effects, finding, pairs, variants
from ..memory import pooled_autocorrelations
from .blocks import Block, Cell, Column, Section, Table, change, decimals, digits, text_column
from .charts import Axis, Chart, Layer
from .leaderboard import INTERVALS, against_reference, verdict_cell
from .returns import distribution_charts
from .studies import LOSSES
from .views import AssetView, RunView, metric_title

NO_GAN = "uses no synthetic data"
GRID_SCORES = {"levels": "mse_scaled", "volatility": "qlike"}
DRAWN_WINDOWS = 16
DRAWN_LAGS = 10


def synthetic_data(run: RunView) -> Section:
    table = effects(run.tables)
    sentences = finding(run.tables, table)
    blocks = [_effect_table(run, table, "augmentation-effect"), _share_table(run)] if sentences else []
    return Section("Does synthetic data help?", " ".join(sentences), blocks)


def _share_text(share: float | None) -> str:
    return "searched" if share is None else f"{100 * share:g}%"


def _effect_table(run: RunView, table: pd.DataFrame, file: str = "") -> Table:
    shares = {variant.label: variant.share for variant in variants(run.tables)}
    columns, gaps = against_reference(table)
    for column in columns:
        column.group = f"test {run.loss_name} against the plain model"
    rows = [
        [
            row["model"],
            _share_text(shares[row["model"]]),
            Cell(row["plain"], mark="" if row["matched"] else " †"),
            verdict_cell(row),
            *gap,
            row["validation"] - 1,
        ]
        for row, gap in zip(table.to_dict("records"), gaps, strict=True)
    ]
    front = [text_column(title) for title in ("model", "synthetic share", "plain model", "verdict")]
    note = f"The interval counts the luck of both the test days and the seeds. {INTERVALS}"
    if not table["matched"].all():
        note += " † Its other settings differ too, so the difference is not that of synthetic data alone."
    on_validation = Column("on validation", change, hint="The same difference there. Choose a share by this.")
    return Table("The effect of augmentation", [*front, *columns, on_validation], rows, note, file)


def _share_table(run: RunView) -> Table:
    """Predictor by augmenter by share, as in Table 5 of the Bi-WGAN paper."""
    score = GRID_SCORES[run.tables.task]
    scores = run.by_asset_and_model(score).astype(float).dropna(axis=1, how="all").dropna().mean()
    every = [variant for variant in variants(run.tables) if pd.notna(scores.get(variant.label))]
    shares = sorted({0.0} | {variant.share for variant in every}, key=lambda share: 2 if share is None else share)
    predictors = list(dict.fromkeys(variant.predictor for variant in every))
    groups: dict[tuple[str, str, int], dict[float | None, Variant]] = {}
    for variant in sorted(every, key=lambda variant: (predictors.index(variant.predictor), variant.augmenter)):
        # Variants that differ in other settings take further rows.
        kind = variant.predictor, variant.augmenter
        row = sum(key[:2] == kind and variant.share in group for key, group in groups.items())
        groups.setdefault((*kind, row), {})[variant.share] = variant

    def cell(label: str | None) -> Cell:
        if label is None:
            return Cell(text="")
        return Cell(scores[label], tone="best" if scores[label] == scores.min() else "", hint=label)

    rows = [
        [predictor, augmenter.upper() or "none", *(cell(group[s].label if s in group else None) for s in shares)]
        for (predictor, augmenter, _), group in groups.items()
    ]
    rows += [
        [Cell(name, mark=" (baseline)"), "none", *(cell(name if share == 0 else None) for share in shares)]
        for name in run.tables.baselines
        if rows and pd.notna(scores.get(name))
    ]
    return Table(
        f"Test {metric_title(score)} by predictor, augmenter and share",
        [
            text_column("predictor"),
            text_column("augmenter"),
            *(Column(_share_text(share), digits(4), "synthetic share") for share in shares),
        ],
        rows,
        "Means over seeds, and over the assets that every model has a result for. Bold is the best. To fill a "
        "column, give a labelled variant a fixed synthetic share.",
        "predictor-augmenter-share",
    )


def generated_windows(asset: AssetView) -> Section:
    real, generated = asset.generated("real-window"), asset.generated("generated-window")
    generated = {model: own for model, own in generated.items() if model in real and np.ptp(real[model]) > 0}
    blocks: list[Block] = []
    if len(asset.tables.assets) > 1:
        table = _effect_table(asset.run, effects(replace(asset.tables, predictions=asset.predictions)))
        table.note += " Here the correction is over this asset's rows alone, so trust the table of all assets first."
        blocks.append(table)
    if generated:
        what = "change" if asset.tables.task == "levels" else "log return"
        samples = {model: own.reshape(1, -1) for model, own in generated.items()}
        density, _, quantiles = distribution_charts(real[next(iter(generated))].ravel(), samples, what)
        # All the windows make one sample, which has no band.
        quantiles.by_model = {model: layers[:1] for model, layers in quantiles.by_model.items()}
        memory = [_memory_chart(real, generated, what, sizes) for sizes in (False, True)]
        charts = [_window_chart(real, generated, what), density, quantiles, *memory, _loss_chart(asset)]
        for chart in charts:
            chart.absent = NO_GAN
        blocks += [*charts, *_searched_shares(asset)]
    return Section(
        "Synthetic data",
        "Each generated window continues the real history before a training window, and is compared with that "
        "window. Generated rows are only trained on, never scored.",
        blocks,
    )


def _window_chart(real: dict[str, np.ndarray], generated: dict[str, np.ndarray], what: str) -> Chart:
    def threads(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shown = windows[:: max(1, len(windows) // DRAWN_WINDOWS)]
        return np.arange(windows.shape[1] + 1), np.pad(shown.cumsum(axis=1), ((0, 0), (1, 0)))

    return Chart(
        "Real and generated windows",
        "They should spread and wiggle alike, and none should repeat another.",
        Axis("step", "count"),
        Axis(f"cumulative {what}"),
        by_model={
            model: [Layer("threads", *threads(real[model]), "real", "real"), Layer("threads", *threads(own), model)]
            for model, own in generated.items()
        },
    )


def _memory_chart(real: dict[str, np.ndarray], generated: dict[str, np.ndarray], what: str, sizes: bool) -> Chart:
    def curve(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lags = min(DRAWN_LAGS, windows.shape[1] - 1)
        return np.arange(1, lags + 1), pooled_autocorrelations(np.abs(windows) if sizes else windows, lags)[0]

    return Chart(
        f"Autocorrelation of {'absolute ' if sizes else ''}{what}s",
        "Within windows. "
        + ("This is volatility clustering." if sizes else "A predictor would learn any gap as real."),
        Axis("lag", "count"),
        Axis("correlation"),
        by_model={
            model: [Layer("bars", *curve(real[model]), "real", "guide"), Layer("line", *curve(own), model)]
            for model, own in generated.items()
        },
    )


def _loss_chart(asset: AssetView) -> Chart:
    curves = asset.curves[(asset.curves["stage"] == "shared") & asset.curves["model"].isin(asset.run.models)]
    names = LOSSES | {"loss_discriminator": ("critic or discriminator", LOSSES["loss_discriminator"][1])}
    return Chart(
        "Generator and critic losses",
        "Of the GAN that the winning trial drew from. A WGAN's critic loss should settle just below zero.",
        Axis("epoch", "count"),
        Axis("loss"),
        by_model={
            str(model): [
                Layer("line", curve["epoch"], curve["value"], *names[str(name)])
                for name, curve in own.groupby("name", observed=True)
                if name in names
            ]
            for model, own in curves.groupby("model", observed=True)
        },
    )


def _searched_shares(asset: AssetView) -> list[Table]:
    """What the trials say of each share, for the models that search it."""
    trials = asset.trials[asset.trials["state"] != "failed"].dropna(subset="value")
    plain = {augmented.label: other.label for augmented, other in pairs(asset.tables)}
    sign, rows = asset.run.objective_sign, []
    for variant in variants(asset.tables):
        own = trials[trials["model"].isin([variant.label, plain.get(variant.label)])]
        if variant.share is None and len(own):
            shares = own["settings"].map(lambda settings: round(settings.get("synthetic", 0.0), 2))
            rows += [
                [variant.label, _share_text(share), len(values), sign * (sign * values).min(), values.median()]
                for share, values in own["value"].groupby(shares)
            ]
    group = f"validation {metric_title(asset.tables.objectives[0])}"
    columns = [text_column("model"), text_column("synthetic share"), Column("trials", decimals(0))]
    columns += [Column("best", group=group), Column("median", group=group)]
    note = "0% holds the plain model's trials. Trials differ in other settings too, so this is only a hint."
    return [Table("Trials by synthetic share", columns, rows, note, folded=True)]
