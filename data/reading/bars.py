"""Telling a bar's columns by how their numbers behave, where the headings are missing or unknown."""

from itertools import permutations

import numpy as np

FEWEST_BARS_WITHOUT_OPEN = 20


def close_of_bars(values: np.ndarray) -> int | None:
    """Which row of `values` is the close, if some of them behave as a bar's high, low and close, and perhaps open."""
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < 5:
        return None
    above = (values[:, None] >= values[None]).mean(axis=2) >= 0.97
    close = _close_beside_open(values, above)
    return _close_without_open(values, above) if close is None else close


def _close_beside_open(values: np.ndarray, above: np.ndarray) -> int | None:
    """The open and the close lie between the high and the low, take turns at being the greater, and each open
    is near the close before it. Four separate assets do not behave so.
    """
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


def _close_without_open(values: np.ndarray, above: np.ndarray) -> int | None:
    """A close is near the high after a rise and near the low after a fall, wherever it was the day before.

    An asset that is priced between two others keeps its place from day to day, and an open cannot know the day's move.
    """
    if values.shape[1] < FEWEST_BARS_WITHOUT_OPEN:
        return None
    for high, close, low in np.argwhere((above & ~above.T)[:, :, None] & (above & ~above.T)):
        span, moves = values[high] - values[low], np.diff(values[close])
        place = np.divide(values[close] - values[low], span, out=np.full(len(span), 0.5), where=span > 0)
        if np.abs(np.diff(place)).mean() > 0.2 and 0 < span.mean() < 5 * np.abs(moves).mean():
            with np.errstate(invalid="ignore"):
                if np.corrcoef(place[1:], np.sign(moves))[0, 1] > 0.3:
                    return int(close)
    return None


def volumes(values: np.ndarray) -> np.ndarray:
    """Which rows of `values` are large whole numbers that leap from day to day, beside a row that does not."""
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < 10:
        return np.zeros(len(values), dtype=bool)
    sizes = np.median(values, axis=1)
    leaps = np.median(np.abs(np.diff(values)), axis=1) > 0.1 * sizes
    return leaps & (sizes > 100) & (values % 1 == 0).all(axis=1) & (not leaps.all())
