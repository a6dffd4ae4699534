"""Point forecasts beside what happened, and their scores with and without synthetic data."""

import numpy as np

from ..augmentation import variants
from .blocks import Cell, Column, Section, Table, decimals, percent, text_column
from .charts import MOST_POINTS, Axis, Chart, Layer
from .leaderboard import name_cell
from .scores import score_tables
from .views import AssetView, RunView, metric_title

NO_RESULT = "has no test result"
FORMATS = {"r2": decimals(3), "mape": percent}


def forecasts(asset: AssetView) -> Section:
    actual, levels = asset.actual, asset.tables.task == "levels"
    what = "value" if levels else "volatility"
    if actual.empty:
        return Section("Forecasts", "", [])
    # A forecast of a price always hugs the price. Only its change from the last value shows any skill.
    last = asset.prices.shift(asset.tables.horizon).reindex(actual.index) if levels else 0 * actual
    compared = "change" if levels else what
    moved, stride = actual - last, -(-len(actual) // MOST_POINTS)
    foreseen = {model: own["forecast"].reindex(actual.index) - last for model, own in asset.forecasts.items()}
    ends = np.array([min(own.min() for own in foreseen.values()), max(own.max() for own in foreseen.values())])
    over_time = Chart(
        "Forecast against actual",
        "Each forecast is drawn on the day that its target ends.",
        Axis(scale="date"),
        Axis(what),
        [Layer("line", actual.index, actual, "actual", "real")],
        {model: [Layer("line", own.index, own["forecast"], model)] for model, own in asset.forecasts.items()},
        width=4,
        absent=NO_RESULT,
    )
    day_by_day = Chart(
        f"Actual against forecast {compared}",
        "With skill, the dots rise along the dashed line. A shapeless cloud has none.",
        Axis(f"forecast {compared}"),
        Axis(f"actual {compared}"),
        [Layer("dashes", ends, ends, "equal", "real")],
        {model: [Layer("dots", own[::stride], moved[::stride], model)] for model, own in foreseen.items()},
        absent=NO_RESULT,
    )
    return Section(
        "Forecasts", f"The test days, from each model's first seed. {_caution(asset.run)}", [over_time, day_by_day]
    )


def _caution(run: RunView) -> str:
    if run.tables.task == "levels":
        return "Repeating the last value also tracks a level closely, so read R² beside that of last-value."
    if run.tables.config.get("task_options", {}).get("target") == "trailing":
        return "A trailing target overlaps the inputs, so read R² beside that of last-value."
    return "A few returns measure volatility roughly, so even a perfect forecast has a low R²."


def forecast_tables(run: RunView) -> Section:
    """Tables 7 to 10 of the WGAN-GARCH paper, with the baselines in each, and then a table for each score."""
    augmented = [variant.label for variant in variants(run.tables) if variant.augmenter]
    plain = [model for model in run.searched if model not in augmented]
    tables = [
        _scores(run, models, f"Test scores {kind} synthetic data", f"scores-{kind}-augmentation")
        for kind, models in (("without", plain), ("with", augmented))
        if models
    ]
    section = score_tables(run)
    return Section(section.title, section.intro, [*tables, *section.blocks])


def _scores(run: RunView, models: list[str], title: str, file: str) -> Table:
    names = ["r2", "mse", "mae", "rmse", "mape", "mse_scaled" if run.tables.task == "levels" else "qlike"]
    summary = run.summary[run.summary["model"].isin([*models, *run.tables.baselines])]
    rows = [
        [run.link(row["asset"]), name_cell(row), *(Cell(row.get(name)) for name in names)]
        for row in summary[summary["state"] == "complete"].to_dict("records")
    ]
    columns = [
        Column(metric_title(name), FORMATS[name]) if name in FORMATS else Column(metric_title(name)) for name in names
    ]
    note = f"In the data's own units. {_caution(run)}"
    return Table(title, [text_column("asset"), text_column("model"), *columns], rows, note, file, len(rows) > 20)
