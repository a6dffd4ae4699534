"""What the task `volatility` forecasts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class VolatilityTarget:
    """The size of the `span` returns that end `horizon` rows ahead.

    A forward target is their root mean square, and none of them is known yet. A trailing one is their
    standard deviation. Arrays of returns have a row for each window, oldest first.
    """

    horizon: int
    span: int
    trailing: bool

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "VolatilityTarget":
        trailing = options["target"] == "trailing"
        return cls(options["horizon"], options["target_window"] if trailing else options["horizon"], trailing)

    @property
    def unseen(self) -> int:
        """How many of the target's returns are still to come."""
        return min(self.horizon, self.span)

    def measure(self, returns: np.ndarray) -> np.ndarray:
        """The volatility of the last `span` returns of each row."""
        returns = returns[:, -self.span :]
        return returns.std(axis=1, ddof=1) if self.trailing else np.sqrt(np.mean(returns**2, axis=1))

    def parts(self, past: np.ndarray) -> tuple[np.ndarray, float]:
        """`known` and `share` in E[target²] = known + share × the variance of the returns to come."""
        seen = past[:, past.shape[1] - (self.span - self.unseen) :]
        squares = np.sum(seen**2, axis=1) - seen.sum(axis=1) ** 2 / self.span
        return squares / max(1, self.span - 1), self.unseen / self.span

    def forecast(self, past: np.ndarray, variance: np.ndarray) -> np.ndarray:
        known, share = self.parts(past)
        return np.sqrt(known + share * variance)

    def past(self, returns: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """The `span` returns up to each origin. Those before the first row count as zero."""
        return np.r_[np.zeros(self.span), returns][origins[:, None] + np.arange(1, self.span + 1)]
