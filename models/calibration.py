"""Giving a generator's draws, taken over all fitted days, the distribution of the real returns.

Neither the CRPS nor a discriminator sees enough rare returns to learn the tails, and a GAN's centre and width wander
from epoch to epoch. How one day's distribution differs from another's is left to the generator.
"""

import numpy as np

LOWER_LEVELS = np.array([0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25])
LEVELS = np.concatenate([LOWER_LEVELS, [0.5], 1 - LOWER_LEVELS[::-1]])
SMALLEST_SPREAD = 0.05  # of the real one; stretching less would hide a collapse
UNCHANGED = np.zeros((2, 1))


def fit_calibration(generated: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Knots and their shifts, for an increasing map from the generated quantiles to the real ones."""
    if not generated.std() > SMALLEST_SPREAD * real.std():
        return UNCHANGED
    knots = np.quantile(generated, LEVELS)
    return np.stack([knots, np.quantile(real, LEVELS) - knots])


def calibrated(draws: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    return draws + np.interp(draws, *calibration)
