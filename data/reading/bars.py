"""Telling a bar's columns by how their numbers behave, where the headings are missing or unknown."""

from itertools import permutations

import numpy as np


def close_of_bars(values: np.ndarray) -> int | None:
    """Which row of `values` is the close, if four of them behave as open, high, low and close.

    The open and the close lie between the high and the low, take turns at being the greater, and each open
    is near the close before it. Four separate assets do not behave so.
    """
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < 5:
        return None
    above = (values[:, None] >= values[None]).mean(axis=2) >= 0.97
    found = []
    for opening, close in permutations(range(len(values)), 2):
        pair = [opening, close]
        highs = [row for row in np.flatnonzero(above[:, pair].all(axis=1)) if row not in pair]
        lows = [row for row in np.flatnonzero(above[pair].all(axis=0)) if row not in pair]
        if not highs or not lows or above[opening, close] or above[close, opening]:
            continue
        span = values[highs].mean(axis=1).min() - values[lows].mean(axis=1).max()
        overnight = np.abs(values[opening, 1:] - values[close, :-1]).mean()
        backwards = np.abs(values[close, 1:] - values[opening, :-1]).mean()
        if overnight < 0.7 * backwards and span < 5 * backwards:
            found.append((overnight, close))
    return min(found)[1] if found else None


def volumes(values: np.ndarray) -> np.ndarray:
    """Which rows of `values` are large whole numbers that leap from day to day, beside a row that does not."""
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < 10:
        return np.zeros(len(values), dtype=bool)
    sizes = np.median(values, axis=1)
    leaps = np.median(np.abs(np.diff(values)), axis=1) > 0.1 * sizes
    return leaps & (sizes > 100) & (values % 1 == 0).all(axis=1) & (not leaps.all())
