"""What a series remembers: autocorrelation, how it decays, and leverage. A series is a row."""

import numpy as np

from .samples import in_chunks

MOST_LAGS = 100
SHORT_LAGS = 10
FEWEST_PAIRS = 20
FEWEST_POSITIVE_LAGS = 3
DECAY_GRID = np.linspace(-5, 15, 201)


def usable_lags(days: int, most: int = MOST_LAGS) -> int:
    return max(0, min(most, days - FEWEST_PAIRS))


def _lagged_products(early: np.ndarray, late: np.ndarray, lags: int) -> np.ndarray:
    """Σ early(t) late(t + k) along each row, for k = 1..lags."""
    size = -(-(early.shape[1] + lags) // 128) * 128
    spectrum = np.fft.rfft(early, size)
    spectrum = spectrum.conj() * (spectrum if late is early else np.fft.rfft(late, size))
    return np.fft.irfft(spectrum, size)[:, 1 : lags + 1]


def _pair_sums(rows: np.ndarray, lags: int) -> np.ndarray:
    """For the pairs x = r(t), y = r(t + k): n, Σx, Σy, Σx², Σy², Σxy. Shape (6, rows, lags)."""
    pairs = np.broadcast_to(rows.shape[1] - np.arange(1, lags + 1), (len(rows), lags))
    sums = [
        values.sum(axis=1, keepdims=True) - np.cumsum(left_out[:, :lags], axis=1)
        for values in (rows, rows * rows)
        for left_out in (values[:, ::-1], values)
    ]
    return np.stack([pairs, *sums, _lagged_products(rows, rows, lags)])


def _pearson(sums: np.ndarray) -> np.ndarray:
    n, x, y, xx, yy, xy = sums
    spread_x, spread_y = xx - x * x / n, yy - y * y / n
    varies = (spread_x > 1e-10 * xx) & (spread_y > 1e-10 * yy)
    return (xy - x * y / n) / np.sqrt(np.where(varies, spread_x * spread_y, np.nan))


def autocorrelations(series: np.ndarray, lags: int) -> np.ndarray:
    """Pearson's correlation of r(t) with r(t + k) in each row, for k = 1..lags."""
    return in_chunks(lambda rows: _pearson(_pair_sums(rows, lags)), series)


def pooled_autocorrelations(windows: np.ndarray, lags: int) -> np.ndarray:
    """The same over the pairs of all rows together, for rows too short to stand alone. Shape (1, lags)."""
    sums = in_chunks(lambda rows: _pair_sums(rows, lags).sum(axis=1)[None], windows)
    return _pearson(sums.sum(axis=0))[None]


def decay_exponents(correlations: np.ndarray) -> np.ndarray:
    """Each row's β in the least-squares fit of a·k^-β to its positive values, or NaN.

    The best a is linear given β, which leaves (Σ y k^-β)² / Σ k^-2β to maximise: on a grid, then by
    Newton's method. Unlike a search from one starting point, this finds the global optimum.
    """
    positive = correlations > 0
    heights = np.where(positive, correlations, 0)
    log_lag = np.log(np.arange(1, correlations.shape[1] + 1))
    powers = np.stack([np.ones_like(log_lag), log_lag, log_lag**2], axis=1)

    def log_lag_moments(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total, first, second = (weights @ powers).T
        return first / total, second / total - (first / total) ** 2

    with np.errstate(all="ignore"):
        curves = np.exp(-np.outer(log_lag, DECAY_GRID))
        best = ((heights @ curves) ** 2 / (positive @ curves**2)).argmax(axis=1)
        beta, grid_step = DECAY_GRID[best], DECAY_GRID[1] - DECAY_GRID[0]
        for _ in range(3):
            curve = np.exp(-np.outer(beta, log_lag))
            mean_a, variance_a = log_lag_moments(heights * curve)
            mean_b, variance_b = log_lag_moments(positive * curve**2)
            beta = beta + np.clip((mean_b - mean_a) / (2 * variance_b - variance_a), -grid_step, grid_step)
    found = (positive.sum(axis=1) >= FEWEST_POSITIVE_LAGS) & (best > 0) & (best < len(DECAY_GRID) - 1)
    return np.where(found, beta, np.nan)


def clustering_exponents(standardised: np.ndarray) -> np.ndarray:
    """β of the autocorrelation of each row's absolute values, over lags 1 to 100."""
    return decay_exponents(autocorrelations(np.abs(standardised), usable_lags(standardised.shape[1])))


def leverage_curves(series: np.ndarray, lags: int) -> np.ndarray:
    """L(k) = (E[r(t) r(t + k)²] - E[r³]) / E[r²]² of each row, for k = 1..lags."""

    def curves(rows: np.ndarray) -> np.ndarray:
        squares = rows * rows
        lagged = _lagged_products(rows, squares, lags) / (rows.shape[1] - np.arange(1, lags + 1))
        variance = squares.mean(axis=1, keepdims=True)
        third_moment = (rows * squares).mean(axis=1, keepdims=True)
        return (lagged - third_moment) / np.where(variance > 0, variance, np.nan) ** 2

    return in_chunks(curves, series)
