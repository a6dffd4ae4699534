"""Which series of the task `levels` are worth reading, and which of them revert to a mean."""

import numpy as np

from .encoding import FIRST_ROWS

DUPLICATE_CHANGE_CORRELATION = 0.5
REVERTING_STATISTIC = -5.0  # Dickey-Fuller's, well beyond its 1% point, which heavy tails reach too easily


def usable_columns(values: np.ndarray, duplicate_correlation: float | None) -> np.ndarray:
    """The asset's own, and each input that has moved for long enough and repeats no earlier one."""
    kept = [0]
    for column in range(1, values.shape[1]):
        known = values[np.isfinite(values[:, column]), column]
        if len(known) <= FIRST_ROWS or not np.ptp(known):
            continue
        if not duplicate_correlation or not any(
            duplicates(values[:, [earlier, column]], duplicate_correlation) for earlier in kept
        ):
            kept.append(column)
    return np.array(kept)


def duplicates(pair: np.ndarray, correlation: float) -> bool:
    """Two series must also change on the same days: one that leads the other has the same levels, and is useful."""
    pair = pair[np.isfinite(pair).all(axis=1)]
    with np.errstate(all="ignore"):
        levels, changes = (abs(np.corrcoef(each.T)[0, 1]) for each in (pair, np.diff(pair, axis=0)))
    return bool(levels >= correlation - 1e-12 and changes >= DUPLICATE_CHANGE_CORRELATION)


def reverts(series: np.ndarray) -> bool:
    level, change = series[:-1] - series[:-1].mean(), np.diff(series)
    change = change - change.mean()
    # White's standard error, since the changes of a price grow with it.
    return bool(level @ change < REVERTING_STATISTIC * np.linalg.norm(level * change))
