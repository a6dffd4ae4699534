"""Generated against real returns over the test days."""

from dataclasses import replace

import numpy as np

from ..facts import band
from ..samples import quantiles
from .blocks import Block, Section
from .charts import BAND_LABEL, Axis, Chart, Layer, band_layers
from .fact_views import (
    NO_PATHS,
    Paths,
    clustering_chart,
    compare_facts,
    facts_table,
    leverage_chart,
    tail_chart,
)
from .views import AssetView

DENSITY_BINS = 31
QUANTILE_POINTS = 80
FEWEST_DAYS = 10


def _trajectories(asset: AssetView) -> tuple[np.ndarray, Paths]:
    real = asset.actual.to_numpy(dtype=float)
    if len(real) < FEWEST_DAYS or not np.ptp(real) > 0:
        return real, {}
    finite = {model: own[np.isfinite(own).all(axis=1)] for model, own in asset.generated("one-step").items()}
    return real, {model: own for model, own in finite.items() if len(own) and own.shape[1] == len(real)}


def distribution(asset: AssetView) -> Section:
    real, paths = _trajectories(asset)
    blocks = []
    if paths:
        blocks += distribution_charts(real, paths, "log return")
        blocks += [replace(tail_chart(real, paths, asset.scaler, sign), width=3) for sign in (-1, 1)]
    return Section(
        "Distribution",
        "A path here is one draw for each test day, each given the real past. A good model's band holds "
        "most of the real points.",
        blocks,
    )


def dynamics(asset: AssetView) -> Section:
    real, paths = _trajectories(asset)
    blocks: list[Block] = []
    if paths:
        for chart in (clustering_chart, leverage_chart):
            blocks.append(replace(chart(real, paths, asset.scaler), width=3))
        for model, comparison in compare_facts(real, paths, asset.scaler).items():
            blocks.append(facts_table(model, comparison, f"The test period against the paths of {model}"))
    return Section(
        "Stylized facts",
        f"The same paths. From {len(real):,} days these statistics are noisy, α and β most of all, so judge "
        "a real value by the band and not by its distance from the median.",
        blocks,
    )


def distribution_charts(real: np.ndarray, paths: Paths, what: str) -> list[Chart]:
    """The density, cumulative distribution and QQ plot of `real`, against each model's rows of samples."""
    ascending = np.sort(real)
    # A few extreme days would squeeze the rest into one bin. The QQ plot and the tails show them.
    low, high = quantiles(ascending[None], [0.01, 0.99])[0]
    margin = 0.3 * (high - low) or np.ptp(real)
    edges = np.linspace(low - margin, high + margin, DENSITY_BINS + 1)
    centres, limits = (edges[1:] + edges[:-1]) / 2, (edges[0], edges[-1])
    grid = np.linspace(*limits, QUANTILE_POINTS)
    ends = np.geomspace(1, len(real) / 2, QUANTILE_POINTS // 2).astype(int) - 1
    ranks = np.unique(np.r_[ends, len(real) - 1 - ends])
    real_quantiles = ascending[ranks]

    def density(values: np.ndarray) -> np.ndarray:
        return np.histogram(values, edges)[0] / values.size / (edges[1] - edges[0])

    densities, cumulatives, pairs = {}, {}, {}
    for model, own in paths.items():
        own = np.sort(own, axis=1)
        densities[model] = [Layer("line", centres, density(own), model)]
        shares = np.array([np.searchsorted(path, grid, side="right") for path in own]) / own.shape[1]
        cumulatives[model] = band_layers(grid, band(shares), model)
        lowest, median, highest = band(quantiles(own, (ranks + 0.5) / len(real)))
        pairs[model] = [
            Layer("dots", real_quantiles, median, model),
            Layer("band", real_quantiles, lowest, BAND_LABEL, high=highest),
        ]
    return [
        Chart(
            "Density",
            "The middle of the distribution. The most extreme days lie outside this range.",
            Axis(what, limits=limits),
            Axis("density"),
            [Layer("bars", centres, density(real), "real", "guide")],
            densities,
            absent=NO_PATHS,
        ),
        Chart(
            "Cumulative distribution",
            "KS is the widest vertical gap between the real curve and a path's.",
            Axis(what, limits=limits),
            Axis("share at or below", limits=(0, 1)),
            [Layer("steps", ascending, np.arange(1, len(real) + 1) / len(real), "real", "real")],
            cumulatives,
            absent=NO_PATHS,
        ),
        Chart(
            "QQ plot",
            "Ends that are flatter than the diagonal mean that the model's tails are too thin.",
            Axis("real quantile"),
            Axis("generated quantile"),
            [Layer("dashes", ascending[[0, -1]], ascending[[0, -1]], "equal", "real")],
            pairs,
            absent=NO_PATHS,
        ),
    ]
