"""Simulated returns, each with an effect that GARCH cannot see."""

import numpy as np
from small_runs import garch_returns


def autocorrelated_mean(rows, rng, strength=0.35):
    returns = garch_returns(rng.standard_normal(rows))
    for day in range(1, rows):
        returns[day] += strength * returns[day - 1]
    return returns


def weekday_volatility(rows, rng, factors=(2.0, 1.0, 0.5, 0.5, 1.0)):
    return garch_returns(rng.standard_normal(rows), alpha=0.05, beta=0.9) * np.resize(factors, rows)


def switching_skew(rows, rng):
    """Mean 0 and variance 1 throughout: skewed right after a fall, and left after a rise."""
    errors = (rng.gamma(0.5, size=rows) - 0.5) / np.sqrt(0.5)
    for day in range(1, rows):
        errors[day] *= 1 if errors[day - 1] < 0 else -1
    return garch_returns(errors, alpha=0.05, beta=0.9)


EFFECTS = {"mean": autocorrelated_mean, "weekday": weekday_volatility, "skew": switching_skew}
