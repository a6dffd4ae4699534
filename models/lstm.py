"""`lstm` and `bilstm`: FINGAN's predictor alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from ..data.problem import Problem, windows
from .base import Arrays, Losses, part, prefixed, setting
from .fingan_networks import Predictor
from .registry import register_model
from .returns import ReturnsModel, resample, shifted
from .training import Average, Batches, Updater, infer, tensor, weights_of, with_weights

MOST_ERRORS_KEPT = 10_000


@dataclass(frozen=True)
class PredictorSettings:
    bidirectional: bool = True
    window: int = setting(15, "Past returns that the networks read.", ge=1, le=1000)
    standardize: bool = setting(True, "Scale returns to mean 0 and variance 1 on the fitted rows.")
    batch_size: int = setting(128, "Windows in a training step.", ge=2, le=65536)
    predictor_units: int = setting(8, "Width of the predictor's layers.", ge=1, le=2048)
    predictor_layers: int = setting(1, "Recurrent layers in the predictor.", ge=1, le=8)
    predictor_dropout: float = setting(0.001, "Dropout on the predictor's recurrent input.", ge=0, lt=1)
    predictor_dense_dropout: float = setting(0.001, "Dropout after the predictor's dense layer.", ge=0, lt=1)
    predictor_lr: float = setting(5e-4, "The predictor's learning rate.", gt=0)
    beta1: float = setting(0.0, "Adam's first moment decay.", ge=0, lt=1)
    beta2: float = setting(0.9, "Adam's second moment decay.", ge=0, lt=1)
    clip: float = setting(1.0, "Largest gradient norm; 0 turns clipping off.", ge=0)
    averaging: float = setting(0.98, "Decay of the moving average of weights; 0 turns it off.", ge=0, lt=1)


class WindowModel(ReturnsModel):
    """A model that reads a window of standardised returns, and has a predictor for its point forecast."""

    center: float
    scale: float

    def new_predictor(self) -> Predictor:
        s = self.settings
        sizes = (s.window, s.predictor_units, s.predictor_layers, s.bidirectional)
        return Predictor(*sizes, s.predictor_dropout, s.predictor_dense_dropout).to(self.runtime.device)

    def updater(self, network: nn.Module, lr: float, **options: Any) -> Updater:
        s = self.settings
        return Updater.adam(network, lr, s.clip, betas=(s.beta1, s.beta2), **options)

    def start(self, problem: Problem, shared: Mapping[str, Arrays]) -> None:
        s = self.settings
        self.center, self.scale = (problem.series.mean(), problem.series.std()) if s.standardize else (0.0, 1.0)
        origins = problem.origins_with(s.window)
        self.fitted, self.targets = self.context(problem, origins), problem.target[origins]
        columns = (self.fitted["window"][:, :, None], self.standardized(self.targets)[:, None])
        self.batches = Batches([tensor(column, self.runtime) for column in columns], s.batch_size)
        self.learning_predictor = self.new_predictor()
        self.update_predictor = self.updater(self.learning_predictor, s.predictor_lr)
        self.predictor_average = Average(self.learning_predictor, s.averaging)
        self.predictor = self.predictor_average.network

    def step(self, window: Tensor, target: Tensor) -> dict[str, Tensor]:
        loss = self.update_predictor((self.learning_predictor(window, self.runtime) - target).abs().mean())
        self.predictor_average.update()
        return {"loss_predictor": loss}

    def epochs(self) -> Iterator[Losses]:
        return self.batches.epochs(self.step)

    @property
    def steps_per_epoch(self) -> int:
        return self.batches.steps

    def standardized(self, returns: np.ndarray) -> np.ndarray:
        return ((returns - self.center) / self.scale).astype(np.float32)

    def context(self, problem: Problem, origins: np.ndarray) -> Arrays:
        return {"window": windows(self.standardized(problem.series), origins, self.settings.window)}

    def advance(self, context: Arrays, returns: np.ndarray, next_date: np.datetime64) -> Arrays:
        return {"window": shifted(context["window"], self.standardized(returns))}

    def point(self, context: Arrays) -> np.ndarray:
        return self.center + self.scale * infer(self.predictor, self.runtime, context["window"][:, :, None])[:, 0]

    def state(self) -> Arrays:
        return {
            "scaler": np.array([self.center, self.scale]),
            **prefixed("predictor", weights_of(self.predictor)),
        }

    def restore(self, state: Arrays) -> None:
        self.center, self.scale = state["scaler"]
        self.predictor = with_weights(self.new_predictor(), part("predictor", state)).eval()


@register_model("lstm", bidirectional=False)
@register_model("bilstm", bidirectional=True)
class Lstm(WindowModel):
    """Trained with the L1 loss. Its distribution is the forecast plus resampled past errors."""

    Settings: ClassVar[type] = PredictorSettings
    space: ClassVar[dict[str, Any]] = {
        "predictor_units": [8, 16, 32],
        "predictor_lr": {"low": 1e-4, "high": 3e-3, "log": True},
        "predictor_dense_dropout": [0.001, 0.1, 0.3],
    }
    grid: ClassVar[dict[str, Any]] = {"predictor_units": [16, 32], "predictor_lr": [5e-4, 2e-3]}

    def settle(self) -> None:
        recent = slice(-MOST_ERRORS_KEPT, None)
        self.errors = np.sort(self.targets[recent] - self.point({"window": self.fitted["window"][recent]}))

    def quantiles(self, context: Arrays, ranks: np.ndarray) -> np.ndarray:
        return self.point(context)[:, None] + resample(self.errors, ranks)

    def state(self) -> Arrays:
        return {"errors": self.errors, **super().state()}

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.errors = state["errors"]
