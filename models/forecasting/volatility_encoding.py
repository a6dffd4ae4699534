"""What networks read in the task `volatility`."""

from typing import Self

import numpy as np

from ...data.problem import Problem
from ...data.volatility import VolatilityTarget
from ..volatility_process import VolatilityProcess
from .encoding import Encoder, Examples, as_features, variance_scalers

DECAYS = (0.8, 0.94, 0.99)
FIRST_GUESS = np.array([0.2, 0.5, 0.3])  # of the variance to come, as a blend of those three averages
LARGEST_OUTPUT = 6.0
LARGEST_LASTING_RETURN = 5.4  # in mean absolute returns, which is about four standard deviations


class VolatilityEncoder(Encoder):
    """Returns and their past volatility at three speeds, relative to a first guess of the volatility to come.

    A network's output is the log of a factor on that guess, so a forecast is always positive. The returns of a
    trailing target that are already known enter it exactly.
    """

    task = "volatility"

    @classmethod
    def fit(cls, problem: Problem, window: int, garch: VolatilityProcess | None = None) -> Self:
        limit = LARGEST_LASTING_RETURN * np.abs(problem.values).mean(axis=0)
        return cls(window, variance_scalers(problem.values.clip(-limit, limit)) | {"limit": limit}, garch)

    def moves(self, problem: Problem) -> np.ndarray:
        return problem.values

    def conditions(self, problem: Problem, origins: np.ndarray) -> np.ndarray:
        variances = np.hstack([self.variance_before(problem, origins, decay) for decay in DECAYS])
        return np.diff(np.log(variances), axis=1, append=np.log(self.fitted["usual_variance"][0]))

    def examples(self, problem: Problem, origins: np.ndarray, moves: np.ndarray) -> Examples:
        variances = np.concatenate([self.variances(problem, origins, moves, decay) for decay in DECAYS], axis=2)
        guess = (variances[:, -1] @ FIRST_GUESS)[:, None, None]
        returns = moves / np.sqrt(guess)
        features = as_features(
            returns,
            np.abs(returns) - np.sqrt(2 / np.pi),
            np.log(variances / guess),
            np.broadcast_to(np.log(self.fitted["usual_variance"] / guess) / 2, moves.shape),
            2 * self.garch_channel(problem, origins, moves, np.sqrt(guess.ravel())),
        )
        known, share = VolatilityTarget.from_options(problem.options).parts(self._path(problem, origins, moves))
        return Examples(features, np.sqrt(known), np.sqrt(share * guess.ravel()))

    def targets(self, problem: Problem, origins: np.ndarray, moves: np.ndarray) -> np.ndarray:
        return VolatilityTarget.from_options(problem.options).measure(self._path(problem, origins, moves))

    def forecast(self, examples: Examples, outputs: np.ndarray) -> np.ndarray:
        return np.hypot(examples.offset, examples.unit * np.exp(outputs.clip(-LARGEST_OUTPUT, LARGEST_OUTPUT)))

    def _smoothed(self, before: np.ndarray, moves: np.ndarray, decay: float) -> np.ndarray:
        """Only the quickest average takes a crash in full. In the slow ones it would linger for a year."""
        limit = self.fitted["limit"] if decay > DECAYS[0] else np.inf
        return super()._smoothed(before, moves.clip(-limit, limit), decay)

    def _path(self, problem: Problem, origins: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """`moves` after the real returns before them, since a trailing target may be longer than a window."""
        before = VolatilityTarget.from_options(problem.options).past(problem.series, origins - self.window)
        return np.hstack([before, moves[:, :, 0]])
