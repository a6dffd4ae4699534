"""Days on which a market was shut, and for which the provider repeated the last price."""

import numpy as np
import pandas as pd

FEWEST_CLOSED_ROWS = 8
MOST_CHANCE_REPEATS = 0.1  # a series that stands still more often is thinly traded, and its repeats are real
COINCIDENCE = 1e-4
COMMON_HOLIDAYS = (101, 1225)  # as month and day


def filled_rows(values: pd.DataFrame, *, are_returns: bool) -> np.ndarray:
    """A mask of the values that only repeat the one before, in those series that were demonstrably filled."""
    days = values.index.to_numpy().astype("datetime64[D]").view("int64")
    filled = np.zeros(values.shape, dtype=bool, order="F")
    is_daily = len(days) > 1 and bool(np.diff(days).all())
    month_days = (100 * values.index.month + values.index.day).to_numpy() if is_daily else None
    for mask, column in zip(filled.T, values.to_numpy().T, strict=True):
        rows = np.flatnonzero(~np.isnan(column))
        repeats = column[rows[1:]] == (0 if are_returns else column[rows[:-1]])
        if repeats.any():
            rows = rows[1:]
            mask[rows] = _closures(repeats, days[rows] % 7, None if month_days is None else month_days[rows])
    return filled


def _closures(repeats: np.ndarray, weekdays: np.ndarray, month_days: np.ndarray | None) -> np.ndarray:
    """Which repeats are closures. A price may stand still by chance, but not every Sunday or every Christmas."""
    counts = np.bincount(weekdays, minlength=7)
    stands_still = np.bincount(weekdays, repeats, minlength=7) > 0.95 * counts
    on_weekend = stands_still[weekdays]
    if on_weekend.all() or repeats[~on_weekend].mean() > 0.5:
        return np.zeros_like(repeats)
    if on_weekend.sum() < FEWEST_CLOSED_ROWS:
        on_weekend[:] = False
    chance = repeats[~on_weekend].mean()
    if month_days is not None and chance < MOST_CHANCE_REPEATS:
        holidays = [repeats[month_days == day] for day in COMMON_HOLIDAYS]
        if on_weekend.any() or chance ** sum(len(each) for each in holidays if each.all()) < COINCIDENCE:
            return repeats
    return repeats & on_weekend
