"""The baselines `last-value` and `svr` of the task `levels`."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from ...data.problem import Problem
from ..base import Arrays, Model, Prediction, part, prefixed
from ..registry import register_model
from ..training import ROWS_AT_ONCE
from .level_encoding import LevelEncoder

MOST_SVR_ROWS = 3000  # its cost grows with the square of the rows
SVR_LAGS = (1, 4, 20)
SVR_COSTS = (0.01, 0.1, 1.0)
SVR_TUBE = 0.2  # in standard deviations of the target's change
HELD_OUT = 0.25


class Rule(Model):
    """A baseline with nothing to fit."""

    def start(self, problem: Problem, shared: Mapping[str, Arrays]) -> None:
        pass

    def state(self) -> Arrays:
        return {}

    def restore(self, state: Arrays) -> None:
        pass


@register_model("last-value", task="levels")
class LastLevel(Rule):
    def predict(self, problem: Problem, origins: np.ndarray, seed: int, precise: bool) -> Prediction:
        return Prediction(problem.series[origins])


@dataclass(frozen=True)
class SvrSettings:
    window: int = max(SVR_LAGS)


def kernel(windows: np.ndarray, support: np.ndarray) -> np.ndarray:
    """The RBF kernel on as many of the latest rows as `support` has. It is wide, since most of a change is noise."""
    size = support.shape[1] * support.shape[2]
    one, other = (each.reshape(-1, size).astype(float) for each in (windows[:, -support.shape[1] :], support))
    # As a matrix product, which is many times quicker than taking each pair's distance.
    return np.exp((one @ other.T - (one**2).sum(axis=1)[:, None] / 2 - (other**2).sum(axis=1) / 2) / size)


@register_model("svr", task="levels")
class Svr(Model):
    """Support vector regression on what the networks read.

    Its cost and how many rows it reads are chosen on the last quarter of the fitted rows.
    """

    Settings = SvrSettings

    def start(self, problem: Problem, shared: Mapping[str, Arrays]) -> None:
        from sklearn.svm import SVR

        self.encoder = LevelEncoder.fit(problem, self.settings.window)
        origins = problem.origins_with(self.settings.window)[-MOST_SVR_ROWS:]
        examples = self.encoder.real_examples(problem, origins)
        targets = (problem.target[origins] - examples.offset) / examples.unit
        tube = SVR_TUBE * np.std((problem.target - problem.series)[origins] / examples.unit)
        cut = round(len(origins) * (1 - HELD_OUT))
        fit = slice(0, max(2, cut - problem.options["horizon"] + 1))
        kernels = {lags: kernel(examples.features, examples.features[:, -lags:]) for lags in SVR_LAGS}

        def trained(lags: int, cost: float, rows: slice) -> SVR:
            return SVR(kernel="precomputed", C=cost, epsilon=tube).fit(kernels[lags][rows, rows], targets[rows])

        def held_out_error(choice: tuple[int, float]) -> float:
            return float(np.mean((trained(*choice, fit).predict(kernels[choice[0]][cut:, fit]) - targets[cut:]) ** 2))

        lags, cost = min(product(SVR_LAGS, SVR_COSTS), key=held_out_error)
        svr = trained(lags, cost, slice(None))
        support = examples.features[svr.support_, -lags:]
        self.machine = {"support": support, "weights": svr.dual_coef_[0], "intercept": svr.intercept_}

    def outputs(self, features: np.ndarray) -> np.ndarray:
        support, weights, intercept = (self.machine[name] for name in ("support", "weights", "intercept"))
        chunks = np.split(features, range(ROWS_AT_ONCE, len(features), ROWS_AT_ONCE))
        return np.concatenate([kernel(chunk, support) @ weights for chunk in chunks]) + intercept

    def predict(self, problem: Problem, origins: np.ndarray, seed: int, precise: bool) -> Prediction:
        return Prediction(self.encoder.predict(problem, origins, self.outputs))

    def state(self) -> Arrays:
        return prefixed("svr", self.machine) | prefixed("encoder", self.encoder.fitted)

    def restore(self, state: Arrays) -> None:
        self.machine = part("svr", state)
        self.encoder = LevelEncoder(self.settings.window, part("encoder", state))
