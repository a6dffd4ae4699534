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


def diebold_mariano(differences: np.ndarray, horizon: int = 1) -> MeanTest:
    """The two-sided test that daily loss differences have mean zero (Diebold and Mariano, 1995).

    The variance is Newey and West's (1987). For short samples it is corrected for the estimated mean, and
    the statistic is referred to Student's t with the Bartlett window's 1.5 n / (lags + 1) degrees of freedom.
    """
    days = len(differences)
    mean = float(differences.mean()) if days else np.nan
    if days < max(FEWEST_DAYS, 2 * horizon):
        return MeanTest(mean, np.nan, np.nan)
    width = hac_lags(days, horizon) + 1
    # Bartlett's weighted autocovariances equal the mean square of moving sums.
    moving_sums = np.convolve(differences - mean, np.ones(width))
    standard_error = float(np.sqrt(moving_sums @ moving_sums / (width * days * (days - width))))
    if standard_error == 0:
        return MeanTest(mean, 0.0, float(mean == 0))
    return MeanTest(mean, standard_error, float(2 * stdtr(1.5 * days / width, -abs(mean) / standard_error)))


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
    """Which columns of daily losses are in the 95% model confidence set (Hansen, Lunde and Nason, 2011)."""
    from arch.bootstrap import MCS

    # Models with equal losses have no variance to test with, so they stand or fall together.
    groups: dict[bytes, int] = {}
    group_of = np.array([groups.setdefault(column.tobytes(), at) for at, column in enumerate(losses.T)])
    distinct = np.array(list(groups.values()))
    if len(distinct) < 2 or len(losses) < FEWEST_DAYS:
        return np.ones(losses.shape[1], dtype=bool)
    block = hac_lags(len(losses), horizon) + 1
    search = MCS(losses[:, distinct], LEVEL, reps=BOOTSTRAP_SAMPLES, block_size=block, seed=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        search.compute()
    return np.isin(group_of, distinct[np.array(search.included, dtype=int)])
