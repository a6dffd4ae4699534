"""APARCH estimates as a description of a series (Ding, Granger and Engle, 1993).

The likelihood and its bounds are those of `arch`. An exact gradient makes the fit many times as fast, which counts
because every final model needs three.
"""

from functools import lru_cache
from itertools import product

import numpy as np
from scipy.linalg.lapack import dtbtrs

FEWEST_DAYS = 100
MOST_DAYS = 5000
BACKCAST_WEIGHTS = 0.94 ** np.arange(75) / (0.94 ** np.arange(75)).sum()
# Parameters are μ, ω, α, γ, β and δ, for returns of mean 0 and variance 1.
BOUNDS = [(-1, 1), (1e-8, 10), (0, 1), (-0.9997, 0.9997), (0, 1), (0.05, 4)]
ALPHA_AND_BETA = np.array([0.0, 0, 1, 0, 1, 0])
STARTS = [
    np.array([0, 1 - persistence, alpha, gamma, persistence - alpha, delta])
    for alpha, gamma, persistence, delta in product((0.03, 0.1), (-0.5, 0, 0.5), (0.8, 0.95, 0.99), (1.2, 1.8))
]


def aparch_parameters(returns: np.ndarray) -> tuple[float, float]:
    """β and γ of σ(t)^δ = ω + α (|ε| - γ ε)^δ + β σ(t - 1)^δ, or NaN where the fit does not converge.

    The fit is Gaussian quasi-maximum likelihood, on the last `MOST_DAYS` returns.
    """
    returns = np.asarray(returns[-MOST_DAYS:], dtype=float)
    if len(returns) < FEWEST_DAYS or not np.isfinite(returns).all() or not np.ptp(returns) > 0:
        return np.nan, np.nan
    return _fit(((returns - returns.mean()) / returns.std()).tobytes())


# β and γ are separate metrics that come from the same few fits.
@lru_cache(maxsize=16)
def _fit(standardised: bytes) -> tuple[float, float]:
    from scipy.optimize import minimize

    returns = np.frombuffer(standardised)
    stationary = {"type": "ineq", "fun": lambda at: 1 - ALPHA_AND_BETA @ at, "jac": lambda _: -ALPHA_AND_BETA}
    with np.errstate(all="ignore"):
        start = min(STARTS, key=lambda at: loss_and_gradient(at, returns)[0])
        fit = minimize(
            loss_and_gradient, start, (returns,), "SLSQP", jac=True, bounds=BOUNDS, constraints=stationary, tol=1e-8
        )
    return (float(fit.x[4]), float(fit.x[3])) if fit.success else (np.nan, np.nan)


def loss_and_gradient(parameters: np.ndarray, returns: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean of log σ² + ε² / σ², which falls as the likelihood rises."""
    mean, omega, alpha, gamma, beta, delta = parameters
    shocks = returns - mean
    before_first = np.sqrt(BACKCAST_WEIGHTS @ returns[: len(BACKCAST_WEIGHTS)] ** 2) or 1.0
    past = np.concatenate([[0.0], shocks[:-1]])
    sizes = np.maximum(np.abs(past) - gamma * past, 1e-12)
    sizes[0] = before_first
    log_sizes = np.log(sizes)
    news = np.exp(delta * log_sizes)
    # The recursion is a bidiagonal system, and its transpose carries the gradient back in time.
    recursion = np.full((2, len(returns)), -beta, order="F")
    inputs = omega + alpha * news
    inputs[0] += beta * news[0]
    power = dtbtrs(recursion, inputs, uplo="L", diag="U")[0]
    log_variance = 2 / delta * np.log(power)
    scaled = shocks * np.exp(-log_variance)
    by_log_variance = 1 - scaled * shocks
    by_input = dtbtrs(recursion, 2 / delta * by_log_variance / power, uplo="L", trans="T", diag="U")[0]
    by_log_news = alpha * by_input * news
    by_log_news[0] += beta * by_input[0] * news[0]
    by_size = delta * by_log_news[1:] / sizes[1:]
    gradient = [
        by_size @ (gamma - np.sign(past[1:])) - 2 * scaled.sum(),
        by_input.sum(),
        by_input @ news,
        -by_size @ past[1:],
        by_input[1:] @ power[:-1] + by_input[0] * news[0],
        by_log_news @ log_sizes - by_log_variance @ log_variance / delta,
    ]
    return (log_variance.sum() + scaled @ shocks) / len(returns), np.array(gradient) / len(returns)
