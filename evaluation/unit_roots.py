"""Unit-root statistics with a constant. Below -3.43 rejects a unit root at 1% in a long series.

They equal `statsmodels`' and `arch`'s defaults, but come from one Gram matrix, which keeps thousands of
assets or a million rows quick and small.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

FEWEST_VALUES = 20
ROWS_AT_ONCE = 8192


def unit_root_limit(count: float) -> float:
    """The 1% critical value of both statistics for `count` values (MacKinnon, 2010)."""
    return -3.43035 - 6.5393 / count - 16.786 / count**2 - 79.433 / count**3


def _schwert_lags(count: int) -> int:
    return int(np.ceil(12 * (count / 100) ** 0.25))


def _gram(series: np.ndarray, lags: int) -> np.ndarray:
    """The cross products of: 1, the last level, `lags` past changes, and the change to explain."""
    changes = sliding_window_view(np.diff(series), lags + 1)[:, ::-1]
    gram = np.zeros((lags + 3, lags + 3))
    for start in range(0, len(changes), ROWS_AT_ONCE):
        block = changes[start : start + ROWS_AT_ONCE]
        level = series[lags + start : lags + start + len(block)]
        design = np.column_stack([np.ones(len(block)), level, block[:, 1:], block[:, 0]])
        gram += design.T @ design
    return gram


def _regress(series: np.ndarray, lags: int) -> tuple[np.ndarray, float, float]:
    """The coefficients, the standard error of the last level's, and the residual variance."""
    gram = _gram(series, lags)
    inverse = np.linalg.inv(gram[:-1, :-1])
    coefficients = inverse @ gram[:-1, -1]
    variance = (gram[-1, -1] - coefficients @ gram[:-1, -1]) / (gram[0, 0] - len(coefficients))
    return coefficients, np.sqrt(variance * inverse[1, 1]), variance


def unit_root_statistics(series: np.ndarray) -> tuple[float, float]:
    """The augmented Dickey-Fuller statistic, with lags chosen by AIC, and Phillips and Perron's Z-tau."""
    if len(series) < FEWEST_VALUES or not np.ptp(series) > 0:
        return np.nan, np.nan
    series = (series - series.mean()) / series.std()
    try:
        with np.errstate(all="ignore"):
            return _dickey_fuller(series), _phillips_perron(series)
    except np.linalg.LinAlgError:  # the series is an exact function of its past
        return np.nan, np.nan


def _dickey_fuller(series: np.ndarray) -> float:
    gram = _gram(series, min(_schwert_lags(len(series)), len(series) // 2 - 3))
    # The Cholesky factor's last row holds what each regressor explains beyond those before it.
    explained = np.linalg.cholesky(gram)[-1] ** 2
    residual_squares = np.cumsum(explained[::-1])[::-1][2:]
    aic = gram[0, 0] * np.log(residual_squares) + 2 * np.arange(len(residual_squares))
    coefficients, standard_error, _ = _regress(series, int(aic.argmin()))
    return float(coefficients[1] / standard_error)


def _phillips_perron(series: np.ndarray) -> float:
    (constant, slope), standard_error, variance = _regress(series, 0)
    residuals = np.diff(series) - constant - slope * series[:-1]
    count, width = len(residuals), _schwert_lags(len(series)) + 1
    moving_sums = np.convolve(residuals, np.ones(width))
    short_run, long_run = residuals @ residuals / count, moving_sums @ moving_sums / (width * count)
    correction = (long_run - short_run) * count * standard_error / (2 * np.sqrt(long_run * variance))
    return float(np.sqrt(short_run / long_run) * slope / standard_error - correction)
