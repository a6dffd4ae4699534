"""Historical simulation: the next return is any past one."""

from collections.abc import Mapping

import numpy as np

from ..data.problem import Problem
from .base import Arrays
from .registry import register_model
from .returns import ReturnsModel, resample


@register_model("historical")
class Historical(ReturnsModel):
    def start(self, problem: Problem, shared: Mapping[str, Arrays]) -> None:
        self.returns = np.sort(problem.series)

    def context(self, problem: Problem, origins: np.ndarray) -> Arrays:
        return {"mean": np.full(len(origins), self.returns.mean())}

    def advance(self, context: Arrays, returns: np.ndarray, next_date: np.datetime64) -> Arrays:
        return context

    def point(self, context: Arrays) -> np.ndarray:
        return context["mean"]

    def quantiles(self, context: Arrays, ranks: np.ndarray) -> np.ndarray:
        return np.broadcast_to(resample(self.returns, ranks), (len(context["mean"]), ranks.shape[1]))

    def state(self) -> Arrays:
        return {"returns": self.returns}

    def restore(self, state: Arrays) -> None:
        self.returns = state["returns"]
