"""Scoring any tool's synthetic paths against real returns."""

import numpy as np
import pandas as pd

from ..errors import UserError
from .facts import against_band, stylized_facts
from .samples import chunks, ks_distances

FEWEST_RETURNS = 30


def evaluate(real_returns: np.ndarray, paths: np.ndarray) -> pd.DataFrame:
    """A row for each statistic: `real`, the paths' `median`, `low` and `high` (a 95% band), and `within`.

    `paths` holds log returns, shape (paths, days). Most statistics depend on a sample's length, so paths
    longer than the real series are cut into pieces of its length. `ks`, `ks_p` and `wasserstein` compare
    each path with the real returns, so they have no real value. `within` is missing there, and wherever
    fewer than ten paths make the band.
    """
    from scipy.stats import kstwo

    real, paths = np.asarray(real_returns, dtype=float), np.atleast_2d(paths)
    _check(real, paths)
    pieces = paths.shape[1] // len(real)
    if pieces:
        paths = paths[:, : pieces * len(real)].reshape(-1, len(real))
    center, scale = real.mean(), real.std(ddof=1)
    real_facts = stylized_facts(real[None], center, scale)
    parts = [stylized_facts(rows, center, scale) for (rows,) in chunks(paths)]
    simulated = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    simulated["ks"] = ks_distances(paths, real)
    simulated["wasserstein"] = _wasserstein(paths, real)
    rows = against_band(real_facts, simulated)

    # The p-value falls as the distance grows, so the ends of its band are those of the distance, swapped.
    ks = rows[-2]
    effective_size = round(len(real) * paths.shape[1] / (len(real) + paths.shape[1]))
    median, low, high = kstwo.sf([ks["median"], ks["high"], ks["low"]], effective_size)
    rows.insert(-1, ks | {"statistic": "ks_p", "median": median, "low": low, "high": high})
    return pd.DataFrame(rows).astype({"within": "boolean"})


def _check(real: np.ndarray, paths: np.ndarray) -> None:
    for name, returns in (("real series", real), ("synthetic paths", paths)):
        if returns.shape[-1] < FEWEST_RETURNS:
            raise UserError(
                f"The {name} must have at least {FEWEST_RETURNS} returns, not {returns.shape[-1]}. "
                "In a table, each row is a day and each column a series."
            )
        if not np.isfinite(returns).all():
            raise UserError(f"The {name} must have finite returns. Remove gaps and prices at or below zero.")
    if not np.ptp(real) > 0:
        raise UserError("The real series never changes, so there is nothing to compare with. Choose another.")


def _wasserstein(paths: np.ndarray, real: np.ndarray) -> np.ndarray:
    """The area between each path's quantile function and the real one, as a return."""
    days = paths.shape[1]
    edges = np.union1d(np.arange(days + 1) / days, np.arange(len(real) + 1) / len(real))
    middles, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    real_quantiles, at = np.sort(real)[(middles * len(real)).astype(int)], (middles * days).astype(int)
    return np.array([np.abs(np.sort(path)[at] - real_quantiles) @ widths for path in paths])
