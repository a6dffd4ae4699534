"""`garch-fingan`: filtered historical simulation, plus a generator that learns what it misses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch

from ..data.problem import Problem, windows
from .base import Arrays, Curves, FitFailed, Losses, Runtime, SharedFit, part, prefixed, setting
from .garch import FilteredModel
from .registry import register_model
from .residual_gan import QUANTILE_TABLE, Examples, ResidualGan, ResidualGanSettings, ResidualGenerator, bend
from .returns import midpoints, resample, rows_of, shifted
from .training import infer, weights_of, with_weights
from .volatility_process import GarchFit, VolatilityProcess, decayed_sum, fit_process

HALF_TRUSTED_ROWS = 1000
LARGEST_INPUT = 4.0  # in standard deviations, so that one bad tick does not sway the networks
ACTIVITY_DECAYS = np.array([0.85, 0.97])
CALENDAR_TERMS = 12
CONDITIONS = CALENDAR_TERMS + len(ACTIVITY_DECAYS) + 1


def calendar_terms(dates: np.ndarray) -> np.ndarray:
    """The weekday, the turn of the year, and two harmonics of the time of day, which are zero at midnight."""
    days = dates.astype("datetime64[D]")
    angle = 2 * np.pi * ((dates - days) / np.timedelta64(1, "D"))[:, None] * [1, 2]
    year_end = (days - 2).astype("datetime64[Y]") != (days + 9).astype("datetime64[Y]")  # 23 December to 2 January
    return np.hstack([np.eye(7)[days.astype(int) % 7], year_end[:, None], np.sin(angle), 1 - np.cos(angle)])


class ResidualInputs:
    """What the generator reads. A simulation of the asset alone can supply all of it."""

    def __init__(self, process: VolatilityProcess, returns: np.ndarray, window: int) -> None:
        self.process, self.window = process, window
        # A fitted mean and skew are mostly noise, so they count for less the shorter the history is.
        trust, residuals = len(returns) / (len(returns) + HALF_TRUSTED_ROWS), np.sort(process.residuals(returns))
        self.noise = ((1 + trust) * residuals - (1 - trust) * residuals[::-1]) / 2
        self.mean = trust * process.mean
        self.spread = returns.std()
        self.usual_size = self.size(returns).mean()
        self.usual_log_volatility = np.log(process.volatility(process.powers(returns))).mean()

    def size(self, returns: np.ndarray) -> np.ndarray:
        return np.minimum(np.abs(returns - self.process.mean) / self.spread, LARGEST_INPUT)

    def context(self, problem: Problem, origins: np.ndarray) -> Arrays:
        residuals = self.process.residuals(problem.series).clip(-LARGEST_INPUT, LARGEST_INPUT)
        sizes = self.size(problem.series) / self.usual_size
        activity = np.column_stack([decayed_sum((1 - decay) * sizes, decay, 1.0) for decay in ACTIVITY_DECAYS])
        return {
            "power": self.process.powers(problem.series)[origins + 1],
            "window": windows(residuals.astype(np.float32), origins, self.window),
            "activity": activity[origins + 1],
            "calendar": calendar_terms(problem.target_dates[origins]),
        }

    def advance(self, context: Arrays, returns: np.ndarray, next_date: np.datetime64) -> Arrays:
        residual = (returns - self.process.mean) / self.process.volatility(context["power"])
        size = (self.size(returns) / self.usual_size)[:, None]
        return {
            "window": shifted(context["window"], residual.clip(-LARGEST_INPUT, LARGEST_INPUT)),
            "activity": ACTIVITY_DECAYS * context["activity"] + (1 - ACTIVITY_DECAYS) * size,
            "calendar": np.broadcast_to(calendar_terms(np.array([next_date])), context["calendar"].shape),
        }

    def conditions(self, context: Arrays) -> np.ndarray:
        """The calendar, GARCH's level, and how far recent activity stands from that level."""
        level = np.log(self.process.volatility(context["power"]))[:, None] - self.usual_log_volatility
        gaps = np.log(context["activity"] + 1e-6) - level
        return np.hstack([context["calendar"], level.clip(-2, 2), 3 * gaps.clip(-2, 2)])

    def examples(self, problem: Problem) -> Examples:
        origins = problem.origins_with(self.window)
        context = self.context(problem, origins)
        target = (problem.target[origins] - self.mean) / self.process.volatility(context["power"])
        noise = resample(self.noise, midpoints(QUANTILE_TABLE))
        source = np.zeros(len(origins), np.int64)
        return Examples(context["window"], self.conditions(context), target, source, noise[None])


@dataclass(frozen=True)
class Pretraining(SharedFit):
    """A generator trained on many assets at once, which has seen far more days than any one of them has."""

    window: int
    generator_units: int
    steps: int = 400
    pooled: ClassVar[bool] = True

    def shortened(self) -> tuple[SharedFit, float]:
        # The GARCH fits and one whole pass remain, which are about a fifth of the work.
        return replace(self, steps=1), 5.0

    def run(self, problems: Sequence[Problem], runtime: Runtime) -> tuple[Arrays, Curves]:
        parts = []
        for problem in problems:
            try:
                inputs = ResidualInputs(fit_process(problem.series), problem.series, self.window)
            except FitFailed:
                continue
            parts.append(inputs.examples(problem))
        if len(parts) < 2:
            return {}, []
        columns = {name: np.concatenate([vars(each)[name] for each in parts]) for name in vars(parts[0])}
        columns["source"] = np.repeat(np.arange(len(parts)), [len(each.target) for each in parts])
        settings = ResidualGanSettings(self.window, self.generator_units, batch_size=256)
        gan = ResidualGan(Examples(**columns), settings, runtime)
        epochs = zip(range(1, 1 + max(1, self.steps // gan.batches.steps)), gan.epochs(), strict=False)
        curves = [(epoch, name, float(loss)) for epoch, losses in epochs for name, loss in losses.items()]
        return weights_of(gan.average.network), curves


@dataclass(frozen=True)
class GarchFinganSettings(ResidualGanSettings):
    pretrain: bool = setting(True, "Start from a generator trained on all the run's assets.")


@register_model("garch-fingan")
class GarchFingan(FilteredModel):
    Settings: ClassVar[type] = GarchFinganSettings
    space: ClassVar[dict[str, Any]] = {
        "generator_lr": {"low": 1e-3, "high": 1e-2, "log": True},
        "shrinkage": {"low": 1.5, "high": 4.0, "log": True},
    }
    grid: ClassVar[dict[str, Any]] = {"generator_lr": [3e-3, 1e-2], "shrinkage": [1.5, 2.0, 4.0]}

    @classmethod
    def shared_fits(cls, settings: GarchFinganSettings) -> dict[str, SharedFit]:
        fits: dict[str, SharedFit] = {"garch": GarchFit()}
        if settings.pretrain:
            fits["pretraining"] = Pretraining(settings.window, settings.generator_units)
        return fits

    def start(self, problem: Problem, shared: Mapping[str, Arrays]) -> None:
        super().start(problem, shared)
        self.inputs = ResidualInputs(self.process, self.returns, self.settings.window)
        self.gan = ResidualGan(self.inputs.examples(problem), self.settings, self.runtime, shared.get("pretraining"))
        self.generator = self.gan.average.network

    def epochs(self) -> Iterator[Losses]:
        return self.gan.epochs()

    @property
    def steps_per_epoch(self) -> int:
        return self.gan.batches.steps

    @property
    def useful_untrained(self) -> bool:
        return True

    def context(self, problem: Problem, origins: np.ndarray) -> Arrays:
        return self.inputs.context(problem, origins)

    def advance(self, context: Arrays, returns: np.ndarray, next_date: np.datetime64) -> Arrays:
        return super().advance(context, returns, next_date) | self.inputs.advance(context, returns, next_date)

    def quantiles(self, context: Arrays, ranks: np.ndarray) -> np.ndarray:
        def generate(window: torch.Tensor, conditions: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
            return bend(self.generator(window, conditions), noise)

        noise = np.broadcast_to(resample(self.inputs.noise, ranks), (rows_of(context), ranks.shape[1]))
        errors = infer(generate, self.runtime, context["window"], self.inputs.conditions(context), noise)
        return self.inputs.mean + self.process.volatility(context["power"])[:, None] * errors

    def point(self, context: Arrays) -> np.ndarray:
        return self.quantiles(context, midpoints(QUANTILE_TABLE)[None]).mean(axis=1)

    def state(self) -> Arrays:
        return prefixed("generator", weights_of(self.generator)) | super().state()

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        s = self.settings
        self.inputs = ResidualInputs(self.process, self.returns, s.window)
        generator = ResidualGenerator(s.window, CONDITIONS, s.generator_units).to(self.runtime.device)
        self.generator = with_weights(generator, part("generator", state)).eval()
