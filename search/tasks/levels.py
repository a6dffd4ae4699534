"""Task `levels`: an asset's value some rows ahead, from the recent rows of many series."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from ...data.outliers import within_fences
from ..config import Section
from .base import Task

USUAL_DUPLICATE_CORRELATION = 0.98
ROWS_FOR_USUAL_CHANGE = 60


def _switch_or_threshold(value: object) -> object:
    return {"true": USUAL_DUPLICATE_CORRELATION, "false": None}.get(str(value).lower(), value)


class LevelOptions(Section):
    horizon: int = Field(1, ge=1, le=1000, description="How many of the asset's own rows ahead to forecast.")
    predict: Literal["change", "level"] = Field(
        "change", description="What networks and `svr` learn: the change from the last value, or the scaled level."
    )
    drop_correlated: Annotated[Annotated[float, Field(gt=0, le=1)] | None, BeforeValidator(_switch_or_threshold)] = (
        Field(None, description="Drop an input that correlates this much with an earlier one. `true` is 0.98.")
    )


class Levels(Task):
    name = "levels"
    Options = LevelOptions
    objective = "rmse"
    loss = "mse"
    baselines = ("last-value", "arima", "svr")
    incumbent = "last-value"
    default_models = ("bilstm", "bilstm-wgan")
    needs_positive_values = False
    reads_other_series = True

    def rows(self, prices: pd.DataFrame, asset: str, filtered: bool) -> tuple[pd.DatetimeIndex, np.ndarray, np.ndarray]:
        """A row for each of the asset's own observations. An input is NaN until its history starts."""
        known = prices.ffill()[prices[asset].notna()]
        own = known[asset]
        target = own.shift(-self.horizon)
        if filtered:
            # Fences around plain changes would shut out the whole era in which a price was highest.
            usual = own.diff().abs().rolling(ROWS_FOR_USUAL_CHANGE, center=True, min_periods=1).mean()
            target = target.where(within_fences(((target - own) / usual).to_numpy()))
        return known.index, np.ascontiguousarray(known.to_numpy()), target.to_numpy()
