"""Whether a generator stays realistic when it is fed its own output for years."""

from dataclasses import dataclass

import numpy as np

EXPLOSIVE_VOLATILITY = 10
VOLATILITY_TOLERANCE = 0.25
STRETCHES = 10


@dataclass(frozen=True)
class Stability:
    """How free-running paths compare with the real returns that the model was fitted to.

    Attributes:
        exploded: marks each path that is not finite, or has ten times the real volatility in its wildest
            tenth. Real crises count for the model: the limit is never below twice the real wildest stretch.
        volatility: the median path's standard deviation, as a multiple of the real one.
        growth: the median path's total log return.
        real_growth: the total log return of as many steps at the real mean.
        chance: the standard deviation of that total for a random walk with the paths' volatility.
    """

    exploded: np.ndarray
    volatility: float
    growth: float
    real_growth: float
    chance: float

    @property
    def drifts(self) -> bool:
        """The median path ends further from its start than a typical random walk does."""
        return abs(self.growth) > self.chance

    @property
    def drifts_as_history_did(self) -> bool:
        return self.drifts and abs(self.growth - self.real_growth) <= self.chance

    @property
    def wrong_volatility(self) -> bool:
        return abs(self.volatility - 1) > VOLATILITY_TOLERANCE


def _wildest(series: np.ndarray, length: int) -> np.ndarray:
    """The largest root mean square in any of each row's stretches of `length` steps."""
    starts = np.arange(0, series.shape[1], length)
    return np.sqrt(np.add.reduceat(series * series, starts, axis=1).max(axis=1) / length)


def stability(paths: np.ndarray, real: np.ndarray) -> Stability:
    steps = paths.shape[1]
    length = -(-steps // STRETCHES)
    limit = max(EXPLOSIVE_VOLATILITY * real.std(), 2 * _wildest(real[None], length)[0])
    with np.errstate(over="ignore", invalid="ignore"):
        exploded = ~(_wildest(paths, length) <= limit)
    sound = paths[~exploded]
    if not len(sound):
        return Stability(exploded, np.nan, np.nan, real.mean() * steps, np.nan)
    spread = float(np.median(sound.std(axis=1)))
    growth = float(np.median(sound.sum(axis=1)))
    return Stability(exploded, spread / real.std(), growth, real.mean() * steps, spread * np.sqrt(steps))
