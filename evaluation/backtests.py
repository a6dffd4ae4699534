"""Tests of whether a value at risk is breached as often, and as independently, as it claims."""

import numpy as np
from scipy.special import chdtrc, xlogy


def _log_likelihood(breaches: float, days: float, rate: float) -> float:
    return xlogy(breaches, rate) + xlogy(days - breaches, 1 - rate)


def _best_log_likelihood(breaches: float, days: float) -> float:
    return _log_likelihood(breaches, days, breaches / days) if days else 0.0


def coverage_p_values(
    breached: np.ndarray, probability: float, first_day: np.ndarray | None = None, inflation: float = 1.0
) -> tuple[float, float]:
    """The p-values of two likelihood-ratio tests. A small one rejects the VaR.

    Kupiec's (1995) asks whether the breach rate is `probability`. Christoffersen's (1998) conditional
    coverage test also asks whether a breach is as likely after a breach as after a quiet day.

    Args:
        breached: for each day in order, whether the return fell below the VaR.
        probability: the breach rate that the VaR claims.
        first_day: where several series lie end to end, marks the start of each.
        inflation: how many times the variance of the breach count exceeds that of independent days.
    """
    breaches, days = breached.sum(), len(breached)
    rate_statistic = 2 * (_best_log_likelihood(breaches, days) - _log_likelihood(breaches, days, probability))
    before, after = breached[:-1], breached[1:]
    if first_day is not None:
        before, after = before[~first_day[1:]], after[~first_day[1:]]
    clustering_statistic = 2 * (
        _best_log_likelihood(after[before].sum(), before.sum())
        + _best_log_likelihood(after[~before].sum(), (~before).sum())
        - _best_log_likelihood(after.sum(), len(after))
    )
    return (
        float(chdtrc(1, max(0, rate_statistic) / inflation)),
        float(chdtrc(2, max(0, rate_statistic + clustering_statistic) / inflation)),
    )
