"""Task `volatility`: the size of the returns to come."""

from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, model_validator

from ...data.outliers import within_fences
from ...data.problem import Problem
from ...data.volatility import VolatilityTarget
from ...errors import UserError
from ..config import Section
from .base import Task
from .returns import log_returns

WEEK = 5


class VolatilityOptions(Section):
    target: Literal["forward", "trailing"] = Field(
        "forward", description="The root mean square of the next returns, or a moving standard deviation."
    )
    horizon: int | None = Field(
        None, ge=1, le=1000, description="How many rows ahead the target ends. Default: 5 if forward, 1 if trailing."
    )
    target_window: int | None = Field(None, ge=2, le=1000, description="Returns in a trailing target. Default: 5.")

    @model_validator(mode="after")
    def _defaults_follow_the_target(self) -> Self:
        if self.target == "trailing":
            self.horizon, self.target_window = self.horizon or 1, self.target_window or WEEK
        elif self.target_window:
            raise ValueError("`target_window` is for `target: trailing`; a forward target spans `horizon` returns")
        self.horizon = self.horizon or WEEK
        return self


class Volatility(Task):
    name = "volatility"
    Options = VolatilityOptions
    objective = "qlike"
    loss = "qlike"
    baselines = ("last-value", "ewma", "har", "garch")
    incumbent = "har"
    default_models = ("garch-lstm-ann", "garch-lstm-ann-wgan")

    @property
    def target(self) -> VolatilityTarget:
        return VolatilityTarget.from_options(self.options)

    @property
    def reach(self) -> int:
        return max(self.horizon, self.target.span)

    def rows(self, prices: pd.DataFrame, asset: str, filtered: bool) -> tuple[pd.DatetimeIndex, np.ndarray, np.ndarray]:
        returns, span = log_returns(prices[asset]), self.target.span
        padded = np.r_[np.full(span - 1, np.nan), returns, np.full(self.horizon, np.nan)]
        target = self.target.measure(sliding_window_view(padded, span))[self.horizon :]
        if filtered:
            # Taking out large returns, as the task `returns` does, would teach too low a volatility.
            target = np.where(within_fences(np.log(target + 1e-12)), target, np.nan)
        return returns.index, returns.to_numpy()[:, None], target

    def latest(self, prices: pd.DataFrame, asset: str) -> Problem:
        if (rows := prices[asset].count()) <= self.target.span:
            raise UserError(f"Too short a history for '{asset}': give it {self.target.span + 1} rows, not {rows}.")
        return super().latest(prices, asset)
