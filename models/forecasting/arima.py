"""The baseline `arima` of the task `levels`."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import lfilter, lfiltic

from ...data.problem import Problem
from ..base import Arrays, Model, Prediction
from ..registry import register_model
from ..volatility_process import decayed_sum
from .encoding import SMALLEST_VARIANCE
from .level_encoding import SCALE_DECAY

MOST_AR, MOST_MA = 3, 2
WARM_UP = 10  # rows whose errors depend on the unknown start


@dataclass(frozen=True)
class Process:
    """ar(L) (y - mean) = ma(L) e. Both polynomials start with 1, and `ar` includes any differencing."""

    ar: np.ndarray
    ma: np.ndarray
    mean: np.ndarray

    def errors(self, series: np.ndarray) -> np.ndarray:
        """The one-step errors, had the series stood at its first value for ever."""
        centred = series - self.mean
        if len(self.ar) == len(self.ma) == 1:
            return centred
        state = lfiltic(self.ar, self.ma, [], np.full(len(self.ar), centred[0]))
        return lfilter(self.ar, self.ma, centred, zi=state)[0]

    def forecast(self, series: np.ndarray, origins: np.ndarray, horizon: int) -> np.ndarray:
        """By the recursion itself, with the errors to come at zero."""
        centred, errors = series - self.mean, self.errors(series)
        values = [centred[origins - lag] for lag in range(len(self.ar) - 1)]
        shocks = [errors[origins - lag] for lag in range(len(self.ma) - 1)]
        for _ in range(horizon):
            ahead = np.zeros(len(origins)) + np.dot(self.ma[1:], shocks) - np.dot(self.ar[1:], values)
            values, shocks = [ahead, *values][: len(values)], [0 * ahead, *shocks][: len(shocks)]
        return self.mean + ahead


def stable_polynomial(free: np.ndarray) -> np.ndarray:
    """Any numbers as partial autocorrelations (Monahan, 1984), so that every root lies outside the unit circle."""
    polynomial = np.ones(1)
    for partial in np.tanh(free):
        polynomial = np.append(polynomial, 0.0)
        polynomial = polynomial - partial * polynomial[::-1]
    return polynomial


def fit_order(series: np.ndarray, rows: np.ndarray, p: int, d: int, q: int) -> tuple[float, Process]:
    """The BIC and the process that conditional least squares gives, counting the errors of `rows`.

    Errors are weighed against the size of the changes up to them, or one crash would choose the order.
    """
    squares = np.diff(series) ** 2
    usual = squares.mean() or 1.0
    scale = np.sqrt(decayed_sum((1 - SCALE_DECAY) * squares, SCALE_DECAY, usual) + SMALLEST_VARIANCE * usual)[rows]

    def process(free: np.ndarray) -> Process:
        ar = np.convolve(stable_polynomial(free[:p]), [1, -1] if d else [1])
        return Process(ar, stable_polynomial(free[p:]), np.array([0.0 if d else series.mean()]))

    def errors(free: np.ndarray) -> np.ndarray:
        return process(free).errors(series)[rows] / scale

    free = np.zeros(p + q)
    if p + q:
        free[0] = 2.0 if p and not d else 0.1  # a level starts near a random walk, and AR apart from MA
        free = least_squares(errors, free, ftol=1e-6, max_nfev=50).x
    criterion = len(rows) * np.log(np.mean(errors(free) ** 2) + 1e-24) + (p + q + 1 - d) * np.log(len(rows))
    return criterion, process(free)


@register_model("arima", task="levels")
class Arima(Model):
    """ARIMA(p, d, q) of the asset's own series, with the order that BIC prefers. A random walk is among them."""

    def start(self, problem: Problem, shared: Mapping[str, Arrays]) -> None:
        rows = problem.origins_with(WARM_UP) + 1
        orders = product(range(MOST_AR + 1), (1, 0), range(MOST_MA + 1))
        self.process = min((fit_order(problem.series, rows, *order) for order in orders), key=lambda fit: fit[0])[1]

    def predict(self, problem: Problem, origins: np.ndarray, seed: int, precise: bool) -> Prediction:
        return Prediction(self.process.forecast(problem.series, origins, problem.options["horizon"]))

    def state(self) -> Arrays:
        return vars(self.process)

    def restore(self, state: Arrays) -> None:
        self.process = Process(**state)
