"""Which sections each task's report has, in order.

A section is a function from a `RunView` or an `AssetView` to a `Section`. One with no blocks is left out.
"""

from collections.abc import Callable

from . import (
    augmentation,
    data,
    dependence,
    forecasts,
    leaderboard,
    long_run,
    method,
    overview,
    return_tables,
    returns,
    risk,
    search,
    studies,
)
from .blocks import Section
from .views import AssetView, RunView

RunSection = Callable[[RunView], Section]
AssetSection = Callable[[AssetView], Section]

# Findings over all assets, between the verdict and the assets.
FINDINGS: dict[str, list[RunSection]] = {
    "returns": [risk.pooled_backtests, long_run.long_runs],
    "levels": [augmentation.synthetic_data],
    "volatility": [augmentation.synthetic_data],
}
# An asset's sections, between its data and its search.
DIAGNOSTICS: dict[str, list[AssetSection]] = {
    "returns": [returns.distribution, returns.dynamics, risk.value_at_risk, long_run.long_run],
    "levels": [forecasts.forecasts, augmentation.generated_windows, dependence.dependence],
    "volatility": [forecasts.forecasts, augmentation.generated_windows, dependence.dependence],
}
# Tables for publication, after the search.
APPENDICES: dict[str, list[RunSection]] = {
    "returns": [return_tables.return_tables],
    "levels": [forecasts.forecast_tables],
    "volatility": [forecasts.forecast_tables],
}


def before_assets(run: RunView) -> list[Section]:
    return [build(run) for build in (overview.over_assets, *FINDINGS[run.tables.task])]


def for_asset(asset: AssetView) -> list[Section]:
    builders = (leaderboard.leaderboard, data.history, *DIAGNOSTICS[asset.tables.task], studies.studies)
    return [build(asset) for build in builders]


def after_assets(run: RunView) -> list[Section]:
    return [build(run) for build in (search.search, data.data, *APPENDICES[run.tables.task], method.method)]
