"""Cutting a history into training, validation and test periods."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from ..errors import UserError

FEWEST_TRAINING_ROWS = 100
FEWEST_SCORED_ROWS = 20
FEWEST_ROWS = FEWEST_TRAINING_ROWS + 2 * FEWEST_SCORED_ROWS


@dataclass(frozen=True)
class Split:
    """The first date of each period, and the last date of all."""

    start: pd.Timestamp
    validation: pd.Timestamp
    test: pd.Timestamp
    end: pd.Timestamp

    def as_text(self) -> dict[str, str]:
        return {name: moment.isoformat().removesuffix("T00:00:00") for name, moment in vars(self).items()}

    @classmethod
    def from_text(cls, moments: dict[str, str]) -> "Split":
        return cls(**{name: pd.Timestamp(moment) for name, moment in moments.items()})


class Unusable(UserError):
    """One of a series' periods is too short, or constant. The message follows "the series is"."""


def cut_dates(
    dates: pd.DatetimeIndex, validation: float | date, test: float | date
) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The first dates of validation and test, from shares of the rows or from dates."""

    def cut(part: float | date, before: int) -> tuple[int, pd.Timestamp]:
        if isinstance(part, date):
            return int(dates.searchsorted(pd.Timestamp(part))), pd.Timestamp(part)
        row = max(0, before - max(1, round(part * (len(dates) - 1))))
        return row, dates[row]

    test_row, test_date = cut(test, len(dates))
    return cut(validation, test_row)[1], test_date


def split_at(dates: pd.DatetimeIndex, validation: pd.Timestamp, test: pd.Timestamp, horizon: int, window: int) -> Split:
    """The split of one series at two cut dates. Raises `Unusable` if a period is too small to use."""
    first_validation, first_test = dates.searchsorted([validation, test])
    for period, rows, fewest in (
        ("training", first_validation, max(FEWEST_TRAINING_ROWS, 2 * window)),
        ("validation", first_test - first_validation, FEWEST_SCORED_ROWS),
        ("test", len(dates) - first_test, FEWEST_SCORED_ROWS),
    ):
        if rows < fewest + horizon - 1:
            raise Unusable(
                f"too short: its {len(dates)} rows leave {max(rows, 0)} for the {period} period, "
                f"which needs {fewest + horizon - 1}"
            )
    return Split(dates[0], dates[first_validation], dates[first_test], dates[-1])


def check_varies(series: pd.Series, split: Split) -> None:
    """A pegged or delisted stretch would give scores of zero, and verdicts that mean nothing."""
    cuts = series.index.searchsorted([split.validation, split.test])
    for period, values in zip(("training", "validation", "test"), np.split(series.to_numpy(), cuts), strict=True):
        if values.min() == values.max():
            raise Unusable(f"constant at {values[0]:g} through its {period} period")
