"""`[garch-]PREDICTOR[-gan|-wgan]`: thirty names for each task, and one model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import partial
from itertools import product
from typing import Any, ClassVar

import numpy as np

from ...data.problem import Problem
from ..base import Arrays, Losses, Model, Prediction, SharedFit, part, prefixed, setting
from ..registry import register_model
from ..training import infer, weights_of, with_weights
from ..volatility_process import VolatilityProcess
from .augmentation import Augmenter, TrainingWindows
from .encoders import ENCODERS
from .encoding import Examples
from .gan import GanSettings
from .garch_input import GarchInput
from .predictors import LOSSES, PREDICTORS, Predictor, PredictorSettings, PredictorTraining

REPORTED_WINDOWS = 256
# What a name decides. A plain GAN takes turns with its discriminator and has no penalty.
AUGMENTERS: dict[str, dict[str, Any]] = {
    "-gan": {"wasserstein": False, "critic_steps": 1, "penalty": 0.0},
    "-wgan": {"wasserstein": True},
}


@dataclass(frozen=True)
class ForecasterSettings(PredictorSettings):
    task_name: str = "levels"
    garch: bool = False


@dataclass(frozen=True)
class AugmentedSettings(ForecasterSettings, GanSettings):
    synthetic: float = setting(0.2, "The share of the predictor's training windows that are generated.", ge=0, le=0.9)


class Forecaster(Model):
    """A predictor trained on real windows."""

    Settings: ClassVar[type] = ForecasterSettings
    space: ClassVar[dict[str, Any]] = {
        "predictor_units": [8, 16, 32],
        "predictor_lr": {"low": 2e-3, "high": 2e-2, "log": True},
        "weight_decay": {"low": 0.03, "high": 1.5, "log": True},
    }
    grid: ClassVar[dict[str, Any]] = {"predictor_units": [16, 32], "weight_decay": [0.1, 1.0]}
    compared_windows: tuple[np.ndarray | None, np.ndarray | None] = (None, None)

    @classmethod
    def shared_fits(cls, settings: Any) -> dict[str, SharedFit]:
        return {"garch": GarchInput(settings.task_name)} if settings.garch else {}

    def start(self, problem: Problem, shared: Mapping[str, Arrays]) -> None:
        s = self.settings
        garch = VolatilityProcess.from_arrays(shared["garch"]) if s.garch else None
        self.encoder = ENCODERS[s.task_name].fit(problem, s.window, garch)
        origins = self.encoder.training_origins(problem)
        sets = [(self.encoder.real_examples(problem, origins), problem.target[origins])]
        sets += self.generated_examples(problem, shared)
        columns = [np.concatenate(column) for column in zip(*(self._columns(*each) for each in sets), strict=True)]
        self.channels = columns[0].shape[2]
        self.training = PredictorTraining(columns, len(origins), LOSSES[s.task_name, s.loss], s, self.runtime)
        self.predictor = self.training.average.network

    def generated_examples(self, problem: Problem, shared: Mapping[str, Arrays]) -> list[tuple[Examples, np.ndarray]]:
        return []

    def _columns(self, examples: Examples, targets: np.ndarray) -> tuple[np.ndarray, ...]:
        # A level far from zero would lose its change in float32, so the offset comes off first.
        if self.settings.task_name == "levels":
            targets = targets - examples.offset
        return examples.features, examples.offset / examples.unit, targets / examples.unit

    def epochs(self) -> Iterator[Losses]:
        return self.training.epochs()

    @property
    def steps_per_epoch(self) -> int:
        return self.training.batches.steps

    @property
    def useful_untrained(self) -> bool:
        return True

    def predict(self, problem: Problem, origins: np.ndarray, seed: int, precise: bool) -> Prediction:
        point = self.encoder.predict(problem, origins, partial(infer, self.predictor, self.runtime))
        real, generated = self.compared_windows
        return Prediction(point, real_windows=real, generated_windows=generated)

    def state(self) -> Arrays:
        garch = self.encoder.garch.as_arrays() if self.encoder.garch else {}
        return {
            "channels": np.array([self.channels]),
            **prefixed("encoder", self.encoder.fitted),
            **prefixed("garch", garch),
            **prefixed("predictor", weights_of(self.predictor)),
        }

    def restore(self, state: Arrays) -> None:
        s = self.settings
        garch = VolatilityProcess.from_arrays(part("garch", state)) if s.garch else None
        self.encoder = ENCODERS[s.task_name](s.window, part("encoder", state), garch)
        self.channels = int(state["channels"][0])
        predictor = Predictor(self.channels, s).to(self.runtime.device)
        self.predictor = with_weights(predictor, part("predictor", state)).eval()


class AugmentedForecaster(Forecaster):
    """The same predictor, trained on generated windows too."""

    Settings: ClassVar[type] = AugmentedSettings
    space: ClassVar[dict[str, Any]] = Forecaster.space | {"synthetic": [0.1, 0.2, 0.5]}
    grid: ClassVar[dict[str, Any]] = Forecaster.grid | {"synthetic": [0.1, 0.2, 0.5]}

    @classmethod
    def shared_fits(cls, settings: Any) -> dict[str, SharedFit]:
        return super().shared_fits(settings) | ({"gan": augmenter_of(settings)} if settings.synthetic else {})

    def generated_examples(self, problem: Problem, shared: Mapping[str, Arrays]) -> list[tuple[Examples, np.ndarray]]:
        s = self.settings
        if not s.synthetic:
            return []
        real = TrainingWindows(self.encoder, problem)
        shown = np.linspace(0, len(real.origins) - 1, REPORTED_WINDOWS).astype(int)
        count = max(1, round(len(real.origins) * s.synthetic / (1 - s.synthetic)))
        rows = np.resize(np.random.default_rng([self.runtime.seed, 1]).permutation(len(real.origins)), count)
        moves = augmenter_of(s).generate(shared["gan"], real, np.r_[shown, rows], self.runtime)
        self.compared_windows = real.moves[shown, :, 0], moves[:REPORTED_WINDOWS, :, 0]
        origins, moves = real.origins[rows], moves[REPORTED_WINDOWS:]
        examples = self.encoder.examples(problem, origins, moves[:, : s.window])
        return [(examples, self.encoder.targets(problem, origins, moves))]


def augmenter_of(settings: AugmentedSettings) -> Augmenter:
    shared = {field.name: getattr(settings, field.name) for field in fields(GanSettings)}
    return Augmenter(**shared, task=settings.task_name, window=settings.window)


def _register() -> None:
    for task, garch, predictor in product(ENCODERS, (False, True), PREDICTORS):
        name = f"garch-{predictor}" if garch else predictor
        fixed: dict[str, Any] = {"task_name": task, "garch": garch, "predictor": predictor}
        register_model(name, task=task, **fixed)(Forecaster)
        for suffix, decided in AUGMENTERS.items():
            register_model(name + suffix, task=task, **fixed, **decided)(AugmentedForecaster)


_register()
