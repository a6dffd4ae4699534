"""The GARCH-family baselines of the next return."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from ..data.problem import Problem
from .base import Arrays, SharedFit, part, prefixed
from .registry import register_model
from .returns import ReturnsModel, midpoints, resample
from .volatility_process import Family, GarchFit, VolatilityProcess


@dataclass(frozen=True)
class GarchSettings:
    family: Family = "garch"
    errors: Literal["t", "resampled"] = "t"


class FilteredModel(ReturnsModel):
    """return = mean + volatility × error, with the volatility from a fitted process."""

    def start(self, problem: Problem, shared: Mapping[str, Arrays]) -> None:
        self.process = VolatilityProcess.from_arrays(shared["garch"])
        self.returns = problem.series

    @cached_property
    def residuals(self) -> np.ndarray:
        return np.sort(self.process.residuals(self.returns))

    def typical_errors(self) -> np.ndarray:
        """A sample of the errors that a simulation will draw."""
        return self.residuals

    @cached_property
    def simulated_process(self) -> VolatilityProcess:
        return self.process.for_simulation(self.returns, self.typical_errors())

    @cached_property
    def highest_power(self) -> float:
        return self.process.ceiling(self.returns)

    def context(self, problem: Problem, origins: np.ndarray) -> Arrays:
        return {"power": self.process.powers(problem.series)[origins + 1]}

    def advance(self, context: Arrays, returns: np.ndarray, next_date: np.datetime64) -> Arrays:
        power = self.simulated_process.next_power(context["power"], returns)
        return {"power": np.minimum(power, np.maximum(self.highest_power, context["power"]))}

    def state(self) -> Arrays:
        return {"returns": self.returns, **prefixed("garch", self.process.as_arrays())}

    def restore(self, state: Arrays) -> None:
        self.process = VolatilityProcess.from_arrays(part("garch", state))
        self.returns = state["returns"]


@register_model("garch", family="garch", errors="t")
@register_model("gjr-garch", family="gjr-garch", errors="t")
@register_model("aparch", family="aparch", errors="t")
@register_model("fhs", family="garch", errors="resampled")
class Garch(FilteredModel):
    """With resampled errors this is filtered historical simulation (Barone-Adesi and others, 1999)."""

    Settings: ClassVar[type] = GarchSettings

    @classmethod
    def shared_fits(cls, settings: GarchSettings) -> dict[str, SharedFit]:
        return {"garch": GarchFit(settings.family)}

    def errors(self, ranks: np.ndarray) -> np.ndarray:
        if self.settings.errors == "resampled":
            return resample(self.residuals, ranks)
        from scipy.special import stdtrit

        nu = self.process.nu
        return stdtrit(nu, np.maximum(ranks, 1e-12)) * np.sqrt((nu - 2) / nu)

    def typical_errors(self) -> np.ndarray:
        return self.errors(midpoints(20_000))

    def point(self, context: Arrays) -> np.ndarray:
        return np.full(len(context["power"]), self.process.mean)

    def quantiles(self, context: Arrays, ranks: np.ndarray) -> np.ndarray:
        return self.process.mean + self.process.volatility(context["power"])[:, None] * self.errors(ranks)
