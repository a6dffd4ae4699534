"""The sampling interface that generators and baselines of the next return share."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from ..data.problem import Problem
from .base import Arrays, Model, Prediction

PRECISE_DRAWS, PRECISE_TRAJECTORIES = 1000, 100
QUICK_QUANTILES, QUICK_SAMPLES, QUICK_TRAJECTORIES = 128, 24, 8
RANK_CANDIDATES = 32
CELLS_AT_ONCE = 2**20


class ReturnsModel(Model):
    """A distribution of the next log return, given a context that sums up the past.

    A context is a dict of arrays with a row for each origin, or for each simulated path. Forecasts and
    simulations go through the same methods. A subclass overrides `quantiles` if it can turn a rank into a
    return, and otherwise `sample`, with `takes_ranks` off.
    """

    takes_ranks: ClassVar[bool] = True
    samples_evenly: ClassVar[bool] = False  # true of a subclass that overrides `sample_evenly`

    @abstractmethod
    def context(self, problem: Problem, origins: np.ndarray) -> Arrays: ...

    @abstractmethod
    def advance(self, context: Arrays, returns: np.ndarray, next_date: np.datetime64) -> Arrays:
        """The context after one more simulated return on each path. `next_date` is that of the one to come."""

    @abstractmethod
    def point(self, context: Arrays) -> np.ndarray: ...

    def quantiles(self, context: Arrays, ranks: np.ndarray) -> np.ndarray:
        """The returns at `ranks` in (0, 1), whose shape is (rows, draws) or (1, draws)."""
        raise NotImplementedError

    def sample(self, context: Arrays, count: int, rng: np.random.Generator) -> np.ndarray:
        """Independent draws, shape (rows, count)."""
        return self.quantiles(context, rng.random((rows_of(context), count)))

    def sample_evenly(self, context: Arrays, count: int, rng: np.random.Generator) -> np.ndarray:
        """Like `sample`, but a row's draws may be spread out, which steadies the scores that trials compare."""
        return self.sample(context, count, rng)

    def draw_at(self, context: Arrays, ranks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One return for each row, at about its rank. Uniform ranks give the model's own distribution."""
        if self.takes_ranks:
            return self.quantiles(context, ranks[:, None])[:, 0]
        candidates = np.sort(self.sample_evenly(context, RANK_CANDIDATES, rng), axis=1)
        return candidates[np.arange(len(ranks)), (ranks * RANK_CANDIDATES).astype(int)]

    def predict(self, problem: Problem, origins: np.ndarray, seed: int, precise: bool) -> Prediction:
        context = self.context(problem, origins)
        rng = np.random.default_rng(seed)
        paths = PRECISE_TRAJECTORIES if precise else QUICK_TRAJECTORIES
        quick = QUICK_QUANTILES if self.takes_ranks else QUICK_SAMPLES
        count = PRECISE_DRAWS if precise else quick
        point = np.empty(len(origins))
        draws = np.empty((len(origins), count), np.float32)
        trajectories = np.empty((paths, len(origins)), np.float32)
        step = CELLS_AT_ONCE // count
        for start in range(0, len(origins), step):
            rows = slice(start, start + step)
            chunk = select(context, rows)
            point[rows] = self.point(chunk)
            if self.takes_ranks:
                draws[rows] = self.quantiles(chunk, midpoints(count)[None])
                trajectories[:, rows] = self.sample(chunk, paths, rng).T
                continue
            if precise:
                draws[rows] = self._sample_by_date(chunk, problem.dates[origins[rows]], seed)
            else:
                draws[rows] = self.sample_evenly(chunk, count, rng)
            trajectories[:, rows] = draws[rows, :paths].T
            draws[rows].sort(axis=1)
        return Prediction(point, draws, self.takes_ranks or (self.samples_evenly and not precise), trajectories)

    def _sample_by_date(self, context: Arrays, dates: np.ndarray, seed: int) -> np.ndarray:
        """Each day has noise of its own, so its forecast is the same whichever other days are asked for."""
        seconds = dates.astype("datetime64[s]").view(np.uint64)
        return np.concatenate(
            [
                self.sample(select(context, [row]), PRECISE_DRAWS, np.random.default_rng([seed, int(second)]))
                for row, second in enumerate(seconds)
            ]
        )


def rows_of(context: Arrays) -> int:
    return len(next(iter(context.values())))


def select(context: Arrays, rows: slice | list[int] | np.ndarray) -> Arrays:
    return {name: array[rows] for name, array in context.items()}


def midpoints(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count


def resample(ascending: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The empirical quantile function of a sorted sample."""
    return ascending[(ranks * len(ascending)).astype(np.intp)]


def shifted(window: np.ndarray, newest: np.ndarray) -> np.ndarray:
    return np.concatenate([window[:, 1:], newest[:, None]], axis=1, dtype=window.dtype)
