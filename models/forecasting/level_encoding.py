"""What networks read in the task `levels`."""

from typing import Self

import numpy as np

from ...data.problem import Problem, windows
from ..volatility_process import VolatilityProcess
from .encoding import Encoder, Examples, as_features, variance_scalers
from .level_inputs import reverts, usable_columns

SCALE_DECAY = 0.98
YEAR = np.timedelta64(31_556_952, "s")


class LevelEncoder(Encoder):
    """Changes and gaps from the window's mean, in units of each series' recent changes.

    These stay in range when a price does not. A series that reverts to a mean, as a temperature or a spread
    does, also gives its level, and the asset's own then brings the time of year.
    """

    task = "levels"

    @classmethod
    def fit(cls, problem: Problem, window: int, garch: VolatilityProcess | None = None) -> Self:
        columns = usable_columns(problem.values, problem.options["drop_correlated"])
        values = problem.values[:, columns]
        reverting = np.array([reverts(column[np.isfinite(column)]) for column in values.T])
        low = np.nanmin(values, axis=0)
        span = np.nanmax(values, axis=0) - low
        fitted = {
            "columns": columns,
            "reverting": reverting,
            "seasonal": np.array([reverting[0] and problem.dates[-1] - problem.dates[0] >= 2 * YEAR]),
            "mean": np.nanmean(values, axis=0),
            "spread": np.where(span > 0, np.nanstd(values, axis=0), 1.0),
            "low": low,
            "span": np.where(span > 0, span, 1.0),
        }
        return cls(window, fitted | variance_scalers(np.diff(values, axis=0)), garch)

    def levels(self, problem: Problem) -> np.ndarray:
        return problem.values[:, self.fitted["columns"]]

    def moves(self, problem: Problem) -> np.ndarray:
        levels = self.levels(problem)
        return np.diff(levels, axis=0, prepend=levels[:1])

    def conditions(self, problem: Problem, origins: np.ndarray) -> np.ndarray:
        before = np.maximum(origins - self.window, 0)[:, None]
        return as_features(self._standing(self.levels(problem)[before]), self._season(problem.dates[before]))[:, 0]

    def examples(self, problem: Problem, origins: np.ndarray, moves: np.ndarray) -> Examples:
        levels = self._path(problem, origins, moves)
        scales = np.sqrt(self.variances(problem, origins, moves, SCALE_DECAY)[:, -1:])
        garch = self.garch_channel(problem, origins, moves, scales[:, 0, 0])
        if problem.options["predict"] == "level":
            half = self.fitted["span"] / 2
            middle, ones = self.fitted["low"] + half, np.ones(len(origins))
            return Examples(as_features((levels - middle) / half, garch, largest=1e4), middle[0] * ones, half[0] * ones)
        gaps = (levels - levels.mean(axis=1, keepdims=True)) / np.sqrt(1 + self.window / 6)
        season = self._season(windows(problem.dates, origins, self.window))
        features = as_features(moves / scales, gaps / scales, self._standing(levels), season, garch)
        return Examples(features, levels[:, -1, 0], scales[:, 0, 0] * np.sqrt(problem.options["horizon"]))

    def targets(self, problem: Problem, origins: np.ndarray, moves: np.ndarray) -> np.ndarray:
        return self._path(problem, origins, moves)[:, -1, 0]

    def forecast(self, examples: Examples, outputs: np.ndarray) -> np.ndarray:
        return examples.offset + examples.unit * outputs

    def _path(self, problem: Problem, origins: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """The levels that `moves` lead to. Adding up only their departures keeps real levels exact."""
        ahead = moves.shape[1] - self.window
        departures = np.nan_to_num(moves - self.real_moves(problem, origins, ahead))
        return windows(self.levels(problem), origins + ahead, moves.shape[1]) + departures.cumsum(axis=1)

    def _standing(self, levels: np.ndarray) -> np.ndarray:
        return ((levels - self.fitted["mean"]) / self.fitted["spread"])[..., self.fitted["reverting"]]

    def _season(self, dates: np.ndarray) -> np.ndarray:
        angle = 2 * np.pi * ((dates - np.datetime64("2000-01-01")) / YEAR)
        return np.stack([np.sin(angle), np.cos(angle)], axis=-1)[..., : 2 * int(self.fitted["seasonal"][0])]
