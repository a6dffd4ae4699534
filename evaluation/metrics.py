"""The built-in metrics. Below, y is the actual value and f the point forecast."""

import numpy as np

from .aparch import FEWEST_DAYS, aparch_parameters
from .losses import daily_loss
from .memory import (
    MOST_LAGS,
    SHORT_LAGS,
    clustering_exponents,
    decay_exponents,
    leverage_curves,
    pooled_autocorrelations,
    usable_lags,
)
from .outcome import Outcome
from .power_law import FEWEST_POSITIVES, tail_exponents
from .registry import Undefined, register_metric
from .samples import ks_distances

RETURNS = ("returns",)
APARCH_TRAJECTORIES = 3


@register_metric("rmse", every_trial=True)
def rmse(outcome: Outcome) -> float:
    """√mean (y - f)², in the data's units. Lower is better."""
    return np.sqrt(mse(outcome))


@register_metric("mse")
def mse(outcome: Outcome) -> float:
    """mean (y - f)², in the data's units squared. Lower is better."""
    return daily_loss("mse", outcome).mean()


@register_metric("mae")
def mae(outcome: Outcome) -> float:
    """mean |y - f|, in the data's units. Lower is better."""
    return np.abs(outcome.actual - outcome.point).mean(dtype=float)


@register_metric("r2", higher_is_better=True)
def r2(outcome: Outcome) -> float:
    """1 - MSE / var(y), with no unit. Higher is better; 0 is the score of the scored days' own mean."""
    if not np.ptp(outcome.actual) > 0:
        raise Undefined("the actual values do not vary")
    return 1 - mse(outcome) / outcome.actual.var(dtype=float)


@register_metric("mape")
def mape(outcome: Outcome) -> float:
    """mean |y - f| / |y| over the days with y ≠ 0, as a fraction: 0.05 is 5%. Lower is better."""
    counted = outcome.actual != 0
    if not counted.any():
        raise Undefined("every actual value is zero")
    return np.abs(1 - outcome.point[counted] / outcome.actual[counted]).mean(dtype=float)


@register_metric("mse_scaled", tasks=("levels",))
def mse_scaled(outcome: Outcome) -> float:
    """MSE / (max - min of the fitted rows)²: the MSE after min-max scaling. No unit. Lower is better."""
    if not outcome.span > 0:
        raise Undefined("the fitted values do not vary")
    return mse(outcome) / outcome.span**2


@register_metric("qlike", tasks=("volatility",), every_trial=True)
def qlike(outcome: Outcome) -> float:
    """mean (y²/f² - log y²/f² - 1) of volatilities (Patton, 2011). No unit. Lower is better.

    Both y and f count as at least 1% of the mean of y, so a day with no movement has a finite loss.
    """
    return daily_loss("qlike", outcome).mean()


@register_metric("crps", tasks=RETURNS, every_trial=True)
def crps(outcome: Outcome) -> float:
    """mean (E|X - y| - E|X - X'| / 2) over days (Gneiting and Raftery, 2007), as a return. Lower is better.

    Of m independent draws, the second term averages the m (m - 1) distinct pairs, which is unbiased.
    Of stratified draws, it averages all m².
    """
    return daily_loss("crps", outcome).mean()


@register_metric("tail", tasks=RETURNS, every_trial=True)
def tail(outcome: Outcome) -> float:
    """The quantile loss (y - q)(p - [y < q]) (Koenker and Bassett, 1978), as a return. Lower is better.

    It is the mean over days and over p = 1, 2.5, 5, 95, 97.5 and 99%.
    """
    return daily_loss("tail", outcome).mean()


@register_metric("ks", objective=RETURNS, every_trial=True)
def ks(outcome: Outcome) -> float:
    """The Kolmogorov-Smirnov distance sup |F - G| of generated from real values, 0 to 1. Lower is better.

    It is the mean over trajectories, or the distance between all changes within generated and real windows.
    """
    if outcome.trajectories is not None:
        return ks_distances(outcome.trajectories, outcome.actual).mean()
    real, generated = _windows(outcome)
    return ks_distances(generated.reshape(1, -1), real.ravel())[0]


@register_metric("ks_p", tasks=RETURNS, objective=False, higher_is_better=True)
def ks_p(outcome: Outcome) -> float:
    """The median over trajectories of the two-sample KS test's p-value. Higher is better."""
    from scipy.stats import ks_2samp

    trajectories = _trajectories(outcome)
    distances = ks_distances(trajectories, outcome.actual)
    if np.isnan(distances).any():
        raise Undefined("a trajectory is not finite")
    # The p-value falls as the distance grows, so only the middle trajectories need the test.
    middle = np.argsort(distances)[[(len(distances) - 1) // 2, len(distances) // 2]]
    return float(np.mean([ks_2samp(trajectories[row], outcome.actual).pvalue for row in middle]))


@register_metric("ks_point", tasks=RETURNS, objective=False)
def ks_point(outcome: Outcome) -> float:
    """The KS distance of the point forecasts from the real returns, 0 to 1.

    It has no better direction: repeating yesterday's return scores nearly 0 and forecasts nothing.
    """
    return ks_distances(outcome.point[None], outcome.actual)[0]


@register_metric("alpha", objective=False, every_trial=True)
def alpha(outcome: Outcome) -> float:
    """α of the density x^-α of the positive standardised generated values (Clauset et al., 2009).

    It is the median over trajectories, or that of all changes within generated windows. No unit.
    Smaller means a heavier tail; nearer the real series' value is better.
    """
    values = _standardised(outcome) if outcome.trajectories is not None else _windows(outcome)[1].ravel()
    reason = f"a tail needs {FEWEST_POSITIVES} varied values above the mean"
    return _median(tail_exponents(np.atleast_2d(values)), reason)


@register_metric("beta", objective=False, every_trial=True)
def beta(outcome: Outcome) -> float:
    """β of a·k^-β, fitted to the positive autocorrelations of absolute standardised values at lags 1-100.

    It is the median over trajectories, or that of the lags within generated windows. No unit.
    Smaller means that volatility clusters for longer (Cont, 2001); nearer the real series' value is better.
    """
    if outcome.trajectories is not None:
        exponents = clustering_exponents(_standardised(outcome))
    else:
        sizes = np.abs(_windows(outcome)[1])
        exponents = decay_exponents(pooled_autocorrelations(sizes, min(MOST_LAGS, sizes.shape[1] - 1)))
    return _median(exponents, "too few positive autocorrelations follow a power law")


@register_metric("leverage", tasks=RETURNS, objective=False)
def leverage(outcome: Outcome) -> float:
    """The mean of L(k) = (E[r(t) r(t + k)²] - E[r³]) / E[r²]² over k = 1..10, of standardised returns.

    L(k) is that of the FINGAN-BiLSTM paper's Equation 8. It is the median over trajectories, with no unit.
    It is lower where falls raise volatility, or skew is positive; nearer the real series' value is better.
    """
    standardised = _standardised(outcome)
    if usable_lags(standardised.shape[1]) < SHORT_LAGS:
        raise Undefined("too few days for ten lags")
    return _median(leverage_curves(standardised, SHORT_LAGS).mean(axis=1), "the trajectories do not vary")


@register_metric("aparch_beta", tasks=RETURNS, objective=False)
def aparch_beta(outcome: Outcome) -> float:
    """APARCH persistence β (Ding et al., 1993): the median of three trajectories' fits. No unit.

    Nearer the real series' value is better.
    """
    return _aparch_median(outcome, parameter=0)


@register_metric("aparch_gamma", tasks=RETURNS, objective=False)
def aparch_gamma(outcome: Outcome) -> float:
    """APARCH asymmetry γ, from -1 to 1, of the same fits. Positive means that falls raise volatility more.

    Nearer the real series' value is better.
    """
    return _aparch_median(outcome, parameter=1)


def _aparch_median(outcome: Outcome, parameter: int) -> float:
    fits = np.array([aparch_parameters(row) for row in _trajectories(outcome)[:APARCH_TRAJECTORIES]])
    return _median(fits[:, parameter], f"APARCH did not converge, or had under {FEWEST_DAYS} days")


def _trajectories(outcome: Outcome) -> np.ndarray:
    if outcome.trajectories is None:
        raise Undefined("the model generates no trajectories")
    return outcome.trajectories


def _standardised(outcome: Outcome) -> np.ndarray:
    return (_trajectories(outcome) - outcome.center) / outcome.scale


def _windows(outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    """Real and generated windows, both standardised by the real ones."""
    real, generated = outcome.real_windows, outcome.generated_windows
    if real is None or generated is None:
        raise Undefined("the model has no GAN")
    if not real.size or not generated.size or not np.ptp(real) > 0:
        raise Undefined("the windows hold no changes")
    center, scale = real.mean(dtype=float), real.std(dtype=float)
    return (real - center) / scale, (generated - center) / scale


def _median(values: np.ndarray, reason_for_none: str) -> float:
    values = values[np.isfinite(values)]
    if not len(values):
        raise Undefined(reason_for_none)
    return float(np.median(values))
