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
    knots, wanted = np.quantile(generated, LEVELS), np.quantile(real, LEVELS)
    # Quartiles, since one bad tick would swell a standard deviation.
    quartiles = np.isin(LEVELS, (0.25, 0.75))
    if not np.ptp(knots[quartiles]) > SMALLEST_SPREAD * np.ptp(wanted[quartiles]):
        return UNCHANGED
    return np.stack([knots, wanted - knots])


def calibrated(draws: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    return draws + np.interp(draws, *calibration)
