"""The exponent of a power-law tail, by the method of Clauset, Shalizi and Newman (2009)."""

import numpy as np

from .samples import in_chunks

FEWEST_POSITIVES = 10
MOST_CANDIDATES = 2000
PROBES = np.linspace(0.04, 0.96, 12)


def tail_exponents(standardised: np.ndarray) -> np.ndarray:
    """Each row's α in the density x^-α of its positive values from xmin up, or NaN.

    α = 1 + n / Σ log(x / xmin) over the n values from xmin up. As in the `powerlaw` package, xmin is the
    value, short of the two largest, whose fit is nearest to the empirical CDF i / n, from i = 0.
    Beyond `MOST_CANDIDATES` positive values, the tail sizes tried are spaced geometrically.
    """
    return in_chunks(_tail_exponents, standardised)


def _tail_exponents(rows: np.ndarray) -> np.ndarray:
    exponents = np.full(len(rows), np.nan)
    positives = (rows > 0).sum(axis=1)
    usable = (positives >= FEWEST_POSITIVES) & np.isfinite(rows).all(axis=1)
    if usable.any():
        descending = np.sort(rows[usable], axis=1)[:, ::-1][:, : positives[usable].max()]
        with np.errstate(all="ignore"):
            exponents[usable] = 1 + _best_slopes(np.log(np.where(descending > 0, descending, np.nan)))
    return exponents


def _best_slopes(logs: np.ndarray) -> np.ndarray:
    """α - 1 at the best xmin. Each row of `logs` descends, and ends in NaN where it is shorter."""
    count, width = logs.shape
    rank = np.arange(width)
    ends_tie = np.diff(logs, axis=1, append=np.nan) != 0
    at_least = np.minimum.accumulate(np.where(ends_tie, rank + 1, width)[:, ::-1], axis=1)[:, ::-1]
    slopes = (rank + 1) / (np.cumsum(logs, axis=1) - (rank + 1) * logs)

    tried = rank
    if width > MOST_CANDIDATES:
        tried = np.unique(np.geomspace(1, width, MOST_CANDIDATES).astype(int)) - 1
    last = at_least[:, tried] - 1
    row = np.arange(count)[:, None]
    slope, log_xmin, size = slopes[row, last], logs[row, last], at_least[:, tried]
    allowed = (np.cumsum(ends_tie, axis=1)[row, last] > 2) & np.isfinite(slope)
    allowed[:, 1:] &= last[:, 1:] != last[:, :-1]

    # The gap at a few points bounds a candidate's distance from below, which rules out nearly all of them.
    bound = np.zeros_like(slope)
    for share in PROBES:
        at = (share * tried).astype(int)
        bound = np.fmax(bound, np.abs(np.exp(slope * (log_xmin - logs[:, at])) - at_least[:, at] / size))
    bound[~allowed] = np.inf

    best_distance, best_slope = np.full(count, np.inf), np.full(count, np.nan)
    for turn in np.argsort(bound, axis=1).T:
        rows = np.flatnonzero(bound[row[:, 0], turn] < best_distance)
        if not len(rows):
            break
        pick = (rows, turn[rows])
        tail_size = size[pick][:, None]
        reach = tail_size.max()
        fitted = np.exp(slope[pick][:, None] * (log_xmin[pick][:, None] - logs[rows, :reach]))
        gaps = np.abs(fitted - at_least[rows, :reach] / tail_size)
        distance = gaps.max(axis=1, where=rank[:reach] < tail_size, initial=0)
        nearer = distance < best_distance[rows]
        best_distance[rows[nearer]], best_slope[rows[nearer]] = distance[nearer], slope[pick][nearer]
    return best_slope
