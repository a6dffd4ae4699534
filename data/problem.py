"""One asset's history as plain arrays: what a model is fitted on and asked about."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Problem:
    """Row t holds what is known at `dates[t]`, and the target that is forecast from there.

    A problem ends where its stage ends, so nothing fitted on it can see later rows.

    Attributes:
        values: the inputs in the data's own units, shape (rows, columns). Column 0 is the asset's own.
        target: NaN where it would lie past the last row.
        target_dates: the date that each target is for.
        origins: the rows that are trained on or scored, in order.
        options: the task's options, such as `horizon`.
    """

    asset: str
    dates: np.ndarray
    values: np.ndarray
    target: np.ndarray
    target_dates: np.ndarray
    origins: np.ndarray
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def series(self) -> np.ndarray:
        return self.values[:, 0]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the data, which keys shared fits."""
        digest = hashlib.sha256(repr(sorted(self.options.items())).encode())
        for array in (self.dates, self.values, self.target, self.origins):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def origins_with(self, window: int) -> np.ndarray:
        """The origins that have a full window behind them."""
        return self.origins[self.origins >= window - 1]


def windows(values: np.ndarray, origins: np.ndarray, length: int) -> np.ndarray:
    """The `length` rows that end at each origin, oldest first: shape (origins, length, ...)."""
    if len(origins) and origins.min() < length - 1:
        raise ValueError(f"a window of {length} rows needs more history than {origins.min() + 1} rows")
    return values[origins[:, None] + np.arange(1 - length, 1)]
