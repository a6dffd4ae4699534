"""The descriptive statistics of price series."""

from typing import Any

import numpy as np
import pandas as pd

from .facts import corrected_moments, shape_moments
from .memory import clustering_exponents
from .power_law import tail_exponents
from .samples import one_blas_thread
from .unit_roots import unit_root_statistics

EXTENT = ["count", "first_date", "first_value", "last_date", "last_value"]
STATISTICS = ["mean", "min", "max", "std", "skew", "kurtosis", "jarque_bera", "adf", "pp", "alpha", "beta"]


def describe(prices: pd.DataFrame) -> pd.DataFrame:
    """A row for each column, indexed by asset: its extent, and the statistics of its log returns.

    A statistic is NaN where it is undefined, as all are for a series that is not positive.
    """
    with one_blas_thread():
        rows = [_row(prices.index, column) for column in prices.to_numpy(dtype=float).T]
    return pd.DataFrame(rows, index=pd.Index(prices.columns, name="asset"), columns=EXTENT + STATISTICS)


def _row(dates: pd.Index, column: np.ndarray) -> dict[str, Any]:
    observed = np.flatnonzero(np.isfinite(column))
    values = column[observed]
    row: dict[str, Any] = {"count": len(values)}
    if len(values):
        row |= {"first_date": dates[observed[0]], "first_value": values[0]}
        row |= {"last_date": dates[observed[-1]], "last_value": values[-1]}
    return row | describe_returns(np.diff(np.log(values))) if (values > 0).all() else row


def describe_returns(returns: np.ndarray) -> dict[str, float]:
    """Moments as pandas gives them, Jarque-Bera, unit-root statistics, and α and β after standardising."""
    if len(returns) < 2:
        return {}
    mean, std = returns.mean(), returns.std(ddof=1)
    statistics = {"mean": mean, "min": returns.min(), "max": returns.max(), "std": std}
    # Steady growth leaves returns that differ only by rounding.
    if std <= 1e-9 * abs(mean):
        return statistics
    standardised = ((returns - mean) / std)[None]
    (skew,), (kurtosis,) = shape_moments(standardised)
    statistics["jarque_bera"] = len(returns) / 6 * (skew**2 + kurtosis**2 / 4)
    (statistics["skew"],), (statistics["kurtosis"],) = corrected_moments(standardised)
    statistics["adf"], statistics["pp"] = unit_root_statistics(returns)
    statistics["alpha"] = tail_exponents(standardised)[0]
    statistics["beta"] = clustering_exponents(standardised)[0]
    return statistics
