"""From a task's windows to what networks read, by the same rules for real and generated ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.signal import lfilter

from ...data.problem import Problem, windows
from ..base import Arrays, FitFailed
from ..volatility_process import VolatilityProcess

LARGEST_FEATURE = 6.0  # in local standard deviations, so that one bad tick does not sway a network
SMALLEST_VARIANCE = 1e-4  # as a share of the usual one: a price may stand still for months
FIRST_ROWS = 30
FEWEST_WINDOWS = 10
MOST_WINDOWS = 20_000  # in memory at once


@dataclass(frozen=True)
class Examples:
    """`features` has shape (windows, steps, channels). The others turn a network's output into a forecast."""

    features: np.ndarray
    offset: np.ndarray
    unit: np.ndarray


class Encoder(ABC):
    """A window is a run of moves, shape (steps, series), that continues the real history before it.

    A move is a change or a log return, in the data's own units. The asset's own series comes first.
    `fitted` holds all that was learnt from the fitted rows, and is saved with the model.
    """

    task: ClassVar[str]

    def __init__(self, window: int, fitted: Arrays, garch: VolatilityProcess | None = None) -> None:
        self.window, self.fitted, self.garch = window, fitted, garch

    @classmethod
    @abstractmethod
    def fit(cls, problem: Problem, window: int, garch: VolatilityProcess | None = None) -> Self: ...

    @abstractmethod
    def moves(self, problem: Problem) -> np.ndarray:
        """Each row's moves, shape (rows, series). NaN before a series starts."""

    @abstractmethod
    def conditions(self, problem: Problem, origins: np.ndarray) -> np.ndarray:
        """What a GAN is told of the history before each window, shape (windows, conditions)."""

    @abstractmethod
    def examples(self, problem: Problem, origins: np.ndarray, moves: np.ndarray) -> Examples:
        """The inputs of the windows that end at `origins`, had their moves been `moves`."""

    @abstractmethod
    def targets(self, problem: Problem, origins: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """The targets of those windows, from moves that run on to the horizon."""

    @abstractmethod
    def forecast(self, examples: Examples, outputs: np.ndarray) -> np.ndarray: ...

    def training_origins(self, problem: Problem) -> np.ndarray:
        """Those with a full window, evenly thinned on a very long history."""
        origins = problem.origins_with(self.window)
        if len(origins) < FEWEST_WINDOWS:
            raise FitFailed(f"only {len(origins)} training windows are left; shorten `window` or `horizon`")
        return origins[:: -(-len(origins) // MOST_WINDOWS)]

    def predict(
        self, problem: Problem, origins: np.ndarray, outputs_of: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The forecasts of a function from features to outputs."""
        chunks = np.split(origins, range(MOST_WINDOWS, len(origins), MOST_WINDOWS))
        examples = (self.real_examples(problem, chunk) for chunk in chunks)
        return np.concatenate([self.forecast(each, outputs_of(each.features)) for each in examples])

    def real_moves(self, problem: Problem, origins: np.ndarray, ahead: int = 0) -> np.ndarray:
        return windows(self.moves(problem), origins + ahead, self.window + ahead)

    def real_examples(self, problem: Problem, origins: np.ndarray) -> Examples:
        return self.examples(problem, origins, self.real_moves(problem, origins))

    def variance_before(self, problem: Problem, origins: np.ndarray, decay: float) -> np.ndarray:
        """The moving average of each series' squared moves just before each window, shape (windows, series)."""
        first = self.fitted["first_variance"][None]
        history = np.concatenate([first, self._smoothed(first, self.moves(problem)[None], decay)[0]])
        return history[origins - self.window + 1]

    def variances(self, problem: Problem, origins: np.ndarray, moves: np.ndarray, decay: float) -> np.ndarray:
        """That average after each of `moves`."""
        return self._smoothed(self.variance_before(problem, origins, decay), moves, decay)

    def _smoothed(self, before: np.ndarray, moves: np.ndarray, decay: float) -> np.ndarray:
        squares = np.where(np.isnan(moves), self.fitted["first_variance"], moves**2)
        squares = squares + SMALLEST_VARIANCE * self.fitted["usual_variance"]
        return lfilter([1 - decay], [1, -decay], squares, axis=1, zi=decay * before[:, None])[0]

    def garch_channel(self, problem: Problem, origins: np.ndarray, moves: np.ndarray, unit: np.ndarray) -> np.ndarray:
        """The log of GARCH's one-step volatility in `unit`s after each move, or no channel without GARCH."""
        if self.garch is None:
            return np.empty((*moves.shape[:2], 0))
        powers = [self.garch.powers(self.moves(problem)[:, 0])[origins - self.window + 1]]
        for own in moves[:, :, 0].T:
            powers.append(self.garch.next_power(powers[-1], own))
        return np.log(self.garch.volatility(np.column_stack(powers[1:])) / unit[:, None] + 1e-6)[:, :, None]


def variance_scalers(moves: np.ndarray) -> Arrays:
    """Each series' mean squared move, overall and when it starts."""
    squares = [column[np.isfinite(column)] ** 2 for column in moves.T]
    usual = np.array([column.mean() or 1.0 for column in squares])
    first = np.array([column[:FIRST_ROWS].mean() for column in squares])
    return {"usual_variance": usual, "first_variance": np.where(first > 0, first, usual)}


def as_features(*channels: np.ndarray, largest: float = LARGEST_FEATURE) -> np.ndarray:
    """What is not known yet counts as 0: no move, and a level at its mean."""
    return np.nan_to_num(np.concatenate(channels, axis=2).clip(-largest, largest)).astype(np.float32)
