"""The stylized facts of return series, and where a real one falls among simulated ones."""

import numpy as np
import pandas as pd

from .memory import SHORT_LAGS, autocorrelations, decay_exponents, leverage_curves, usable_lags
from .power_law import tail_exponents
from .risk import level_name, var_and_es
from .samples import quantiles

BAND = (0.025, 0.5, 0.975)
FEWEST_PATHS_FOR_BAND = 10
FACT_LEVELS = (0.95, 0.99)


def shape_moments(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's skew m3 / m2^1.5 and excess kurtosis m4 / m2² - 3, with no correction for bias."""
    deviations = series - series.mean(axis=1, keepdims=True)
    squares = deviations * deviations
    variance = np.where(np.ptp(series, axis=1) > 0, squares.mean(axis=1), np.nan)
    return (squares * deviations).mean(axis=1) / variance**1.5, (squares**2).mean(axis=1) / variance**2 - 3


def corrected_moments(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's skew and excess kurtosis, corrected for bias as pandas' are."""
    n = series.shape[1]
    if n < 4:
        return np.full(len(series), np.nan), np.full(len(series), np.nan)
    skew, kurtosis = shape_moments(series)
    return skew * np.sqrt(n * (n - 1)) / (n - 2), ((n + 1) * kurtosis + 6) * (n - 1) / ((n - 2) * (n - 3))


def stylized_facts(returns: np.ndarray, center: float, scale: float) -> dict[str, np.ndarray]:
    """Each fact of each row. Real and simulated returns must share `center` and `scale`."""
    returns = np.asarray(returns, dtype=float)
    standardised = (returns - center) / scale
    lags = usable_lags(returns.shape[1])
    facts = {"mean": returns.mean(axis=1), "std": returns.std(axis=1, ddof=1)}
    facts["skew"], facts["kurtosis"] = corrected_moments(returns)
    facts["alpha"] = tail_exponents(standardised)
    if lags >= SHORT_LAGS:
        clustering = autocorrelations(np.abs(standardised), lags)
        facts["autocorrelation"] = autocorrelations(standardised, 1)[:, 0]
        facts["clustering"] = clustering[:, :SHORT_LAGS].mean(axis=1)
        facts["beta"] = decay_exponents(clustering)
        facts["leverage"] = leverage_curves(standardised, SHORT_LAGS).mean(axis=1)
    ascending = np.sort(returns, axis=1)
    for level in FACT_LEVELS:
        name = level_name(level)
        facts[f"var_{name}"], facts[f"es_{name}"] = var_and_es(ascending, level)
    return facts


def band(values: np.ndarray) -> np.ndarray:
    """The 2.5%, 50% and 97.5% points of each column's finite values. Shape (3, columns)."""
    finite = np.isfinite(values)
    ascending = np.sort(np.where(finite, values, np.nan), axis=0).T
    counts = finite.sum(axis=0)
    points = np.full((values.shape[1], len(BAND)), np.nan)
    for count in np.unique(counts[counts > 0]):
        points[counts == count] = quantiles(ascending[counts == count, :count], BAND)
    return points.T


def against_band(real: dict[str, np.ndarray], simulated: dict[str, np.ndarray]) -> list[dict]:
    """A row for each fact: the real value, the paths' median and 95% band, and whether it lies within."""
    values = np.column_stack(list(simulated.values()))
    rows = []
    for name, column, (low, median, high) in zip(simulated, values.T, band(values).T, strict=True):
        value = real[name][0] if name in real else np.nan
        judged = np.isfinite(value) and np.isfinite(column).sum() >= FEWEST_PATHS_FOR_BAND
        within = bool(low <= value <= high) if judged else pd.NA
        rows.append({"statistic": name, "real": value, "median": median, "low": low, "high": high, "within": within})
    return rows
