"""Whether a difference in forecast loss is more than luck."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

LEVEL = 0.05
FEWEST_DAYS = 10
BOOTSTRAP_SAMPLES = 1000


@dataclass(frozen=True)
class MeanTest:
    mean: float
    standard_error: float
    p_value: float


def hac_lags(days: int, horizon: int) -> int:
    """Targets that overlap correlate over horizon - 1 lags. Bartlett's weights taper, so reach further."""
    return min(int(days ** (1 / 3)) + 3 * (horizon - 1), days - 2)


def degrees_of_freedom(days: int, horizon: int) -> float:
    """Those of a variance from the Bartlett window."""
    return 1.5 * days / max(1, hac_lags(days, horizon) + 1)


def diebold_mariano(differences: np.ndarray, horizon: int = 1) -> MeanTest:
    """The two-sided test that daily loss differences have mean zero (Diebold and Mariano, 1995).

    The variance is Newey and West's (1987). It is corrected for the estimated mean and the taper, and
    the statistic is referred to Student's t with the Bartlett window's 1.5 n / (lags + 1) degrees of freedom.
    """
    days = len(differences)
    mean = float(differences.mean()) if days else np.nan
    if days < max(FEWEST_DAYS, 2 * horizon):
        return MeanTest(mean, np.nan, np.nan)
    width = hac_lags(days, horizon) + 1
    # Bartlett's weighted autocovariances equal the mean square of moving sums.
    moving_sums = np.convolve(differences - mean, np.ones(width))
    # The taper keeps only this share of the variance of sums that overlap as the targets do.
    kept = 1 - (horizon**2 - 1) / (3 * horizon * width)
    standard_error = float(np.sqrt(moving_sums @ moving_sums / (kept * width * days * (days - width))))
    if standard_error == 0:
        return MeanTest(mean, 0.0, float(mean == 0))
    p_value = 2 * stdtr(degrees_of_freedom(days, horizon), -abs(mean) / standard_error)
    return MeanTest(mean, standard_error, float(p_value))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's (1979) adjusted p-values. NaN is no test, and stays NaN."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)))
    return adjusted


def verdict(difference: float, p_value: float) -> str:
    if not p_value < LEVEL:
        return "inconclusive"
    return "better" if difference < 0 else "worse"


def confidence_set(losses: np.ndarray, horizon: int = 1) -> np.ndarray:
    """Which columns of daily losses are in the 95% model confidence set (Hansen, Lunde and Nason, 2011).

    The worst model is dropped for as long as the largest t statistic of any pair is beyond its bootstrap quantile.
    """
    kept = np.ones(losses.shape[1], dtype=bool)
    if len(losses) < FEWEST_DAYS:
        return kept
    means = losses.mean(axis=0)
    resampled = _resampled_means(losses - means, hac_lags(len(losses), horizon) + 1)
    noise = resampled[:, :, None] - resampled[:, None]
    # Models with equal losses have no variance, and stand or fall together.
    errors = np.sqrt((noise**2).mean(axis=0)) + np.finfo(float).eps * np.abs(means).max() + np.finfo(float).tiny
    statistics, noise = (means[:, None] - means) / errors, noise / errors
    while True:
        among = kept[:, None] & kept
        worst = np.where(among, statistics, 0).max(axis=1)
        if (noise[:, among].max(axis=1) >= worst.max()).mean() > LEVEL:
            return kept
        kept[worst.argmax()] = False


def _resampled_means(values: np.ndarray, block: int) -> np.ndarray:
    """The columns' means in each sample of the circular block bootstrap (Politis and Romano, 1992)."""
    days = len(values)
    running = np.concatenate([values, values[:block]]).cumsum(axis=0)
    block_means = (running[block:] - running[:days]) / block
    starts = np.random.default_rng(0).integers(days, size=(round(days / block), BOOTSTRAP_SAMPLES))
    return sum((block_means[each] for each in starts), np.zeros(values.shape[1])) / len(starts)
