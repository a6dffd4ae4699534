"""What a task decides: how prices become targets, and what they are judged by."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ...data.calendar import future_dates
from ...data.problem import Problem
from ..config import Section


class Task(ABC):
    name: ClassVar[str]
    Options: ClassVar[type[Section]] = Section
    objective: ClassVar[str]
    loss: ClassVar[str]  # the daily loss that recommendations and verdicts compare
    baselines: ClassVar[tuple[str, ...]]
    incumbent: ClassVar[str]  # the baseline that is recommended unless another model clearly beats it
    default_models: ClassVar[tuple[str, ...]]
    needs_positive_values: ClassVar[bool] = True
    reads_other_series: ClassVar[bool] = False  # if so, all series share one pair of cut dates

    def __init__(self, options: dict[str, Any], inputs: list[str], filter_outliers: bool = False) -> None:
        self.options = options
        self.inputs = inputs
        self.filter_outliers = filter_outliers

    @property
    def horizon(self) -> int:
        return self.options.get("horizon", 1)

    @property
    def reach(self) -> int:
        """How many rows a target depends on beyond its origin, or looks back over if that is more."""
        return self.horizon

    @abstractmethod
    def rows(self, prices: pd.DataFrame, asset: str, filtered: bool) -> tuple[pd.DatetimeIndex, np.ndarray, np.ndarray]:
        """The dates, inputs and targets that `prices` give. `filtered` asks for the interquartile filter."""

    def columns(self, asset: str) -> list[str]:
        """The series that an asset's problems are made from."""
        return list(dict.fromkeys([asset, *self.inputs])) if self.reads_other_series else [asset]

    def fitting(self, prices: pd.DataFrame, asset: str, before: pd.Timestamp | None) -> Problem:
        """Every target that lies wholly before a date."""
        return self._problem(prices, asset, before, self.filter_outliers)

    def scoring(self, prices: pd.DataFrame, asset: str, start: pd.Timestamp, before: pd.Timestamp | None) -> Problem:
        """Every target that lies wholly within a period, with all earlier rows to look back on."""
        problem = self._problem(prices, asset, before, filtered=False)
        first_origin = np.searchsorted(problem.dates, start.to_datetime64()) - 1 + self.reach - self.horizon
        return replace(problem, origins=problem.origins[problem.origins >= first_origin])

    def latest(self, prices: pd.DataFrame, asset: str) -> Problem:
        """The one target that follows the last row."""
        problem = self._problem(prices, asset, None, filtered=False)
        return replace(problem, origins=np.array([len(problem.dates) - 1]))

    def _problem(self, prices: pd.DataFrame, asset: str, before: pd.Timestamp | None, filtered: bool) -> Problem:
        prices = prices[self.columns(asset)]
        dates, values, target = self.rows(prices if before is None else prices[prices.index < before], asset, filtered)
        target_dates = dates.append(future_dates(dates, self.horizon))[self.horizon :]
        origins = np.flatnonzero(np.isfinite(target))
        return Problem(asset, dates.to_numpy(), values, target, target_dates.to_numpy(), origins, self.options)
