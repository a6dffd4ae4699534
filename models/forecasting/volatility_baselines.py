"""The baselines of the task `volatility`. All but `last-value` use the returns of a target that are known."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from ...data.problem import Problem
from ...data.volatility import VolatilityTarget
from ..base import Arrays, Model, Prediction, SharedFit
from ..registry import register_model
from ..volatility_process import GarchFit, VolatilityProcess, decayed_sum
from .encoding import SMALLEST_VARIANCE, variance_scalers
from .level_baselines import Rule

HAR_SPANS = (1, 5, 22)
EWMA_DECAYS = (0.7, 0.999)


@register_model("last-value", task="volatility")
class LastVolatility(Rule):
    """The target's own latest value. After returns that are all zero, it is a hundredth of the usual one."""

    def predict(self, problem: Problem, origins: np.ndarray, seed: int, precise: bool) -> Prediction:
        target = VolatilityTarget.from_options(problem.options)
        usual = np.cumsum(problem.series**2)[origins] / (origins + 1)
        latest = target.measure(target.past(problem.series, origins))
        return Prediction(np.where(latest > 0, latest, np.sqrt(SMALLEST_VARIANCE * usual)))


class VarianceModel(Model):
    """Forecasts the mean square of the target's returns that are still to come. `fitted` is all its state."""

    fitted: Arrays

    @abstractmethod
    def variance(self, problem: Problem, origins: np.ndarray) -> np.ndarray: ...

    def predict(self, problem: Problem, origins: np.ndarray, seed: int, precise: bool) -> Prediction:
        target = VolatilityTarget.from_options(problem.options)
        return Prediction(target.forecast(target.past(problem.series, origins), self.variance(problem, origins)))

    def qlike_with(self, problem: Problem, **parameters: Any) -> float:
        """Set parameters, and give the fitted rows' QLIKE, less the part that no forecast changes."""
        self.fitted |= {name: np.atleast_1d(value) for name, value in parameters.items()}
        origins = problem.origins_with(max(HAR_SPANS))
        forecast = self.predict(problem, origins, 0, False).point ** 2 / self.fitted["usual_variance"]
        return float(
            np.mean(problem.target[origins] ** 2 / self.fitted["usual_variance"] / forecast + np.log(forecast))
        )

    def state(self) -> Arrays:
        return self.fitted

    def restore(self, state: Arrays) -> None:
        self.fitted = state


@register_model("ewma", task="volatility")
class Ewma(VarianceModel):
    """RiskMetrics' moving average of squared returns, with the decay that fits best by QLIKE."""

    def start(self, problem: Problem, shared: Mapping[str, Arrays]) -> None:
        self.fitted = variance_scalers(problem.values)
        best = minimize_scalar(lambda decay: self.qlike_with(problem, decay=decay), bounds=EWMA_DECAYS)
        self.fitted["decay"] = np.array([best.x])

    def variance(self, problem: Problem, origins: np.ndarray) -> np.ndarray:
        decay, first = self.fitted["decay"][0], self.fitted["first_variance"][0]
        squares = problem.series**2 + SMALLEST_VARIANCE * self.fitted["usual_variance"]
        return decayed_sum((1 - decay) * squares, decay, first)[origins + 1]


@register_model("har", task="volatility")
class Har(VarianceModel):
    """Corsi's (2009) blend of a constant and the last day's, week's and month's mean squared return.

    The weights are positive and fitted by QLIKE. Least squares would let one crash decide them.
    """

    def start(self, problem: Problem, shared: Mapping[str, Arrays]) -> None:
        self.fitted = variance_scalers(problem.values)
        bounds = [(SMALLEST_VARIANCE, None)] + [(0, None)] * len(HAR_SPANS)
        first = np.full(len(bounds), 1 / len(bounds))
        best = minimize(lambda weights: self.qlike_with(problem, weights=weights), first, bounds=bounds)
        self.fitted["weights"] = best.x

    def variance(self, problem: Problem, origins: np.ndarray) -> np.ndarray:
        usual, weights = self.fitted["usual_variance"], self.fitted["weights"]
        means = [np.convolve(problem.series**2, np.full(span, 1 / span))[origins] for span in HAR_SPANS]
        return weights[0] * usual + weights[1:] @ means


@register_model("garch", task="volatility")
class GarchVolatility(VarianceModel):
    """GARCH(1,1) with t errors: the mean of its variance forecasts over the target's days."""

    @classmethod
    def shared_fits(cls, settings: Any) -> dict[str, SharedFit]:
        return {"garch": GarchFit()}

    def start(self, problem: Problem, shared: Mapping[str, Arrays]) -> None:
        self.fitted = shared["garch"]

    def variance(self, problem: Problem, origins: np.ndarray) -> np.ndarray:
        process, target = VolatilityProcess.from_arrays(self.fitted), VolatilityTarget.from_options(problem.options)
        powers = [process.powers(problem.series)[origins + 1]]
        for _ in range(target.horizon - 1):
            powers.append(process.omega + (process.rise + process.beta) * powers[-1])
        return process.scale**2 * np.mean(powers[-target.unseen :], axis=0) + process.mean**2
