"""Each day's loss: what objectives average and what verdicts compare. Lower is better."""

from collections.abc import Callable

import numpy as np

from .outcome import Outcome
from .registry import Undefined
from .samples import in_chunks, quantiles

TAIL_PROBABILITIES = np.array([0.01, 0.025, 0.05, 0.95, 0.975, 0.99])
VOLATILITY_FLOOR = 0.01


def daily_loss(name: str, outcome: Outcome) -> np.ndarray:
    """The loss `crps`, `tail`, `mse` or `qlike` of each day, shape (days,)."""
    return _LOSSES[name](outcome)


def draws_of(outcome: Outcome) -> np.ndarray:
    if outcome.draws is None:
        raise Undefined("the model forecasts no distribution")
    return outcome.draws


def _crps(outcome: Outcome) -> np.ndarray:
    draws = draws_of(outcome)
    size = draws.shape[1]
    # Quantiles are not independent draws, and the unbiased form would reward them for a spread they lack.
    pairs = size * size if outcome.stratified else size * (size - 1)
    if not pairs:
        raise Undefined("CRPS needs two draws a day")
    # Half the sum of |x_i - x_j| over all pairs is linear in the sorted draws.
    spread_weights = (2 * np.arange(size) - size + 1) / pairs

    def crps(rows: np.ndarray, actual: np.ndarray) -> np.ndarray:
        errors = rows - actual[:, None]
        return np.abs(errors).mean(axis=1) - errors @ spread_weights

    return in_chunks(crps, draws, outcome.actual)


def _tail(outcome: Outcome) -> np.ndarray:
    errors = outcome.actual[:, None] - quantiles(draws_of(outcome), TAIL_PROBABILITIES)
    return (errors * (TAIL_PROBABILITIES - (errors < 0))).mean(axis=1)


def _squared_error(outcome: Outcome) -> np.ndarray:
    return (np.asarray(outcome.actual, dtype=float) - outcome.point) ** 2


def _qlike(outcome: Outcome) -> np.ndarray:
    actual = np.asarray(outcome.actual, dtype=float)
    floor = VOLATILITY_FLOOR * actual.mean()
    if not floor > 0:
        raise Undefined("the actual volatility is zero on every day")
    ratio = (np.maximum(actual, floor) / np.maximum(outcome.point, floor)) ** 2
    return ratio - np.log(ratio) - 1


_LOSSES: dict[str, Callable[[Outcome], np.ndarray]] = {
    "crps": _crps,
    "tail": _tail,
    "mse": _squared_error,
    "qlike": _qlike,
}
