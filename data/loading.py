"""From a source to the dated prices that everything else relies on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import UserError, unknown
from .embedded import arch_prices, ecb_rates
from .outliers import drop_bad_ticks, find_suspects
from .settings import DataSettings


@dataclass(frozen=True)
class Dataset:
    prices: pd.DataFrame
    assets: list[str]
    inputs: list[str]
    summary: str
    skipped: dict[str, str]
    suspects: pd.DataFrame


def load_prices(
    settings: DataSettings, frame: pd.DataFrame | None = None, *, positive: bool = True, min_rows: int = 3
) -> Dataset:
    if frame is not None:
        prices = frame if isinstance(frame.index, pd.DatetimeIndex) else frame.set_index(frame.columns[0])
    elif settings.source in ("ecb", "arch"):
        prices = ecb_rates() if settings.source == "ecb" else arch_prices()
    elif settings.source:
        prices = pd.read_csv(settings.source, index_col=0, float_precision="round_trip")
    else:
        raise UserError("No data was given. Set data.source, or pass --data.")
    prices = prices.set_axis(pd.DatetimeIndex(prices.index, name="date").as_unit("us")).sort_index()
    prices = prices.astype(np.float64).rename(columns=str)
    prices = prices.loc[settings.start and str(settings.start) : settings.end and str(settings.end)]
    named = [*(settings.assets or []), *(settings.inputs or [])]
    for name in named:
        if name not in prices:
            raise unknown("asset", name, prices.columns)
    skipped = {}
    for name in named if settings.assets else prices.columns:
        values = prices[name].dropna()
        if len(values) < min_rows or values.nunique() < 2 or (positive and values.min() <= 0):
            if name in named:
                raise UserError(f"'{name}' is too short, constant, or not above zero. Choose another asset.")
            skipped[name] = "too short, constant, or not above zero"
    assets = settings.assets or [name for name in prices if name not in skipped]
    inputs = settings.inputs or assets
    prices = prices[list(dict.fromkeys(assets + inputs))].dropna(how="all")
    prices, suspects = (
        drop_bad_ticks(prices) if settings.outliers == "drop" else (prices, find_suspects(prices))
    )
    summary = (
        f"Read {len(assets)} series, {len(prices):,} rows, {prices.index[0]:%F} to {prices.index[-1]:%F}."
    )
    return Dataset(prices, assets, inputs, summary, skipped, suspects)
