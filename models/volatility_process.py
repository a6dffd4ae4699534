"""The GARCH family: fitted through `arch`, then filtered and simulated with fixed parameters."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from ..data.problem import Problem
from .base import Arrays, Curves, FitFailed, Runtime, SharedFit

Family = Literal["garch", "gjr-garch", "aparch"]
ARCH_OPTIONS: dict[str, dict[str, Any]] = {
    "garch": {"vol": "GARCH"},
    "gjr-garch": {"vol": "GARCH", "o": 1},
    "aparch": {"vol": "APARCH", "o": 1},
}
# The optimiser stalls on some series at one scale and not at another.
FIT_SCALES = (1.0, 3.0, 0.3)
MOST_SIMULATED_PERSISTENCE = 0.99
VOLATILITY_CEILING = 2.0  # times the highest that was seen
PILOT_SHAPE, PILOT_ROUNDS = (800, 400), 3  # steps and paths


@dataclass(frozen=True)
class VolatilityProcess:
    """power' = omega + (rise if e > 0 else fall)·|e|^delta + beta·power, where power = σ^delta.

    The shock e is (value − mean) / scale. GARCH has rise = fall and delta = 2; GJR-GARCH frees `fall`;
    APARCH frees `delta` too. `nu` is the degrees of freedom of the t errors.
    """

    mean: float
    scale: float
    omega: float
    rise: float
    fall: float
    beta: float
    delta: float
    nu: float
    first_power: float

    def news(self, shocks: np.ndarray) -> np.ndarray:
        return np.where(shocks > 0, self.rise, self.fall) * np.abs(shocks) ** self.delta

    def next_power(self, power: np.ndarray, values: np.ndarray) -> np.ndarray:
        return self.omega + self.news((values - self.mean) / self.scale) + self.beta * power

    def powers(self, values: np.ndarray) -> np.ndarray:
        """Entry t is the power of value t, known before it. The last entry is for the value to come."""
        return decayed_sum(self.next_power(np.zeros(1), values), self.beta, self.first_power)

    def volatility(self, power: np.ndarray) -> np.ndarray:
        return self.scale * power ** (1 / self.delta)

    def residuals(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.volatility(self.powers(values)[:-1])

    def for_simulation(self, values: np.ndarray, errors: np.ndarray) -> "VolatilityProcess":
        """The nearest process that is stationary under `errors`, with the long-run variance of `values`.

        A fit near the unit root says little about its long-run level, and resampled errors can make it explode.
        """
        persistence = self.beta + float(self.news(errors).mean())
        shrink = min(1.0, MOST_SIMULATED_PERSISTENCE / max(persistence, 1e-12))
        powers = self.powers(values)
        process = replace(
            self,
            omega=powers.mean() * (1 - persistence * shrink),
            rise=self.rise * shrink,
            fall=self.fall * shrink,
            beta=self.beta * shrink,
        )
        ceiling = self.ceiling(values)
        # With heavy tails, the formula's variance sits in bursts that no path sees, so a pilot sets the level.
        growth = process.beta + process.news(np.random.default_rng(0).choice(errors, PILOT_SHAPE))
        for _ in range(PILOT_ROUNDS):
            pilot = np.full(PILOT_SHAPE, powers.mean())
            for step in range(1, len(pilot)):
                pilot[step] = np.minimum(process.omega + growth[step] * pilot[step - 1], ceiling)
            variance = np.mean(self.volatility(pilot[len(pilot) // 4 :]) ** 2) * np.mean(errors**2)
            process = replace(process, omega=process.omega * (values.var() / variance) ** (self.delta / 2))
        return process

    def ceiling(self, values: np.ndarray) -> float:
        """The power that a simulation stays below."""
        return float(self.powers(values).max() * VOLATILITY_CEILING**self.delta)

    def as_arrays(self) -> Arrays:
        return {item.name: np.array([getattr(self, item.name)]) for item in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "VolatilityProcess":
        return cls(**{item.name: float(arrays[item.name][0]) for item in fields(cls)})


def decayed_sum(inputs: np.ndarray, decay: float, first: float) -> np.ndarray:
    """y[0] = first and y[t + 1] = inputs[t] + decay·y[t], by doubling the reach in each pass."""
    total = np.concatenate([[first], inputs])
    reach = 1
    while reach < len(total) and decay**reach > 1e-30:
        total[reach:] += decay**reach * total[:-reach]
        reach *= 2
    return total


def fit_process(values: np.ndarray, family: Family = "garch") -> VolatilityProcess:
    """The order (1, 1) fit with a constant mean and t errors. Raises `FitFailed` if it does not converge."""
    from arch import arch_model

    if not values.std():
        raise FitFailed(f"{family} cannot be fitted to values that never change")
    for factor in FIT_SCALES:
        scale = float(values.std()) / factor
        # Rounding keeps the optimiser's path from depending on the last bits, and so on the prices' unit.
        scaled = np.round(values / scale, 9)
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            model = arch_model(scaled, dist="t", rescale=False, **ARCH_OPTIONS[family])
            fit = model.fit(disp="off", show_warning=False, options={"maxiter": 300})
        # The optimiser can report success far from the optimum, where even a constant variance fits better.
        constant_variance = -0.5 * len(values) * (np.log(2 * np.pi * factor**2) + 1)
        if fit.convergence_flag == 0 and fit.loglikelihood > constant_variance - 0.01 * len(values):
            break
    else:
        raise FitFailed(f"the {family} fit did not converge: {fit.optimization_result.message}")
    alpha, gamma = fit.params["alpha[1]"], fit.params.get("gamma[1]", 0.0)
    delta = fit.params.get("delta", 2.0)
    if family == "aparch":
        rise, fall = alpha * (1 - gamma) ** delta, alpha * (1 + gamma) ** delta
    else:
        rise, fall = alpha, max(alpha + gamma, 0.0)
    return VolatilityProcess(
        mean=fit.params["mu"] * scale,
        scale=scale,
        omega=fit.params["omega"],
        rise=rise,
        fall=fall,
        beta=fit.params["beta[1]"],
        delta=delta,
        nu=fit.params["nu"],
        first_power=fit.conditional_volatility[0] ** delta,
    )


@dataclass(frozen=True)
class GarchFit(SharedFit):
    """A volatility process of the asset's own series."""

    family: Family = "garch"

    def run(self, problems: Sequence[Problem], runtime: Runtime) -> tuple[Arrays, Curves]:
        return fit_process(problems[0].series, self.family).as_arrays(), []
