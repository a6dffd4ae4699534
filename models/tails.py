"""Giving a generator the tails of the returns that it was fitted on.

Neither the CRPS nor a discriminator sees enough rare returns to learn them, and a tanh head bounds its output.
Left alone, FINGAN's 99% VaR is breached two and a half times too often.
"""

import numpy as np

TAIL_LEVELS = np.array([0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25])
UNCHANGED = np.zeros((2, 1))


def match_tails(generated: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Knots and their shifts, for an increasing map that leaves the generated middle half where it is."""
    levels, inner = np.concatenate([TAIL_LEVELS, 1 - TAIL_LEVELS[::-1]]), len(TAIL_LEVELS)
    knots, wanted = np.quantile(generated, levels), np.quantile(real, levels)
    low, high = knots[inner - 1 : inner + 1]
    # Stretching would hide a generator that has collapsed, or has not yet learnt a spread.
    if not high - low > (wanted[inner] - wanted[inner - 1]) / 2:
        return UNCHANGED
    moved = np.concatenate([wanted[: inner - 1].clip(max=low), [low, high], wanted[inner + 1 :].clip(min=high)])
    return np.stack([knots, moved - knots])


def with_tails(draws: np.ndarray, tails: np.ndarray) -> np.ndarray:
    return draws + np.interp(draws, *tails)
