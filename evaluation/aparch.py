"""APARCH estimates as a description of a series (Ding, Granger and Engle, 1993)."""

import warnings
from functools import lru_cache

import numpy as np

FEWEST_DAYS = 100
MOST_DAYS = 5000


def aparch_parameters(returns: np.ndarray) -> tuple[float, float]:
    """β and γ of σ(t)^δ = ω + α (|ε| - γ ε)^δ + β σ(t - 1)^δ, or NaN where the fit does not converge.

    The fit is Gaussian quasi-maximum likelihood through `arch`, on the last `MOST_DAYS` returns.
    """
    returns = np.asarray(returns[-MOST_DAYS:], dtype=float)
    if len(returns) < FEWEST_DAYS or not np.isfinite(returns).all() or not np.ptp(returns) > 0:
        return np.nan, np.nan
    return _fit((returns / returns.std()).tobytes())


# β and γ are separate metrics that come from the same few fits.
@lru_cache(maxsize=16)
def _fit(unit_returns: bytes) -> tuple[float, float]:
    from arch import arch_model

    model = arch_model(np.frombuffer(unit_returns).copy(), vol="aparch", p=1, o=1, q=1, rescale=False)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        fit = model.fit(disp="off", show_warning=False)
    if fit.convergence_flag:
        return np.nan, np.nan
    return float(fit.params["beta[1]"]), float(fit.params["gamma[1]"])
