"""The shared fit of an augmenting GAN, and drawing windows from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from ...data.problem import Problem
from ..base import Arrays, Curves, FitFailed, Runtime, SharedFit
from ..training import infer, weights_of, with_weights
from .encoders import ENCODERS
from .encoding import Encoder
from .gan import GanSettings, WindowGan, new_generator

SCALE_DECAY = 0.94
SOFTENING = 2.0  # in local standard deviations: moves beyond this are learnt on a log scale
COLLAPSED_SPREAD = 0.05
CHECKED_WINDOWS = 256


class TrainingWindows:
    """A problem's windows with their targets, in the form that a GAN learns.

    Moves are divided by the volatility before their window and their tails are drawn in, which makes calm and
    wild years alike.
    """

    def __init__(self, encoder: Encoder, problem: Problem) -> None:
        self.origins = encoder.training_origins(problem)
        self.moves = encoder.real_moves(problem, self.origins, problem.options["horizon"])
        self.scales = SOFTENING * np.sqrt(encoder.variance_before(problem, self.origins, SCALE_DECAY))[:, None]
        self.windows = SOFTENING * np.arcsinh(np.nan_to_num(self.moves) / self.scales)
        self.conditions = encoder.conditions(problem, self.origins)

    def as_moves(self, rows: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """Generated windows that follow the histories of `rows`. A series that had not started stays unknown."""
        windows = windows.clip(self.windows.min(axis=(0, 1)), self.windows.max(axis=(0, 1)))
        return np.where(np.isnan(self.moves[rows]), np.nan, self.scales[rows] * np.sinh(windows / SOFTENING))


@dataclass(frozen=True)
class Augmenter(GanSettings, SharedFit):
    """Every predictor and every synthetic share with these settings draws from this one GAN."""

    task: str = "levels"
    window: int = 20

    def shortened(self) -> tuple[SharedFit, float]:
        epochs = min(2, self.gan_epochs)
        return replace(self, gan_epochs=epochs), self.gan_epochs / epochs

    def run(self, problems: Sequence[Problem], runtime: Runtime) -> tuple[Arrays, Curves]:
        real = TrainingWindows(ENCODERS[self.task].fit(problems[0], self.window), problems[0])
        gan, curves = WindowGan(real.windows, real.conditions, self, runtime), []
        for epoch, losses in enumerate(gan.epochs(), 1):
            for name, loss in losses.items():
                if not math.isfinite(loss):
                    raise FitFailed(f"the GAN's {name} became {float(loss)} in epoch {epoch}; lower `gan_lr`")
                curves.append((epoch, name, float(loss)))
        weights = weights_of(gan.average.network)
        one_history = self._windows(weights, real, np.zeros(CHECKED_WINDOWS, int), runtime)
        if (spread := one_history.std(axis=0).mean() / real.windows.std()) < COLLAPSED_SPREAD:
            raise FitFailed(f"the generator collapsed: its windows vary {spread:.1%} as much as real ones do")
        return weights, curves

    def generate(self, weights: Arrays, real: TrainingWindows, rows: np.ndarray, runtime: Runtime) -> np.ndarray:
        """New moves in place of those of the windows `rows`."""
        return real.as_moves(rows, self._windows(weights, real, rows, runtime))

    def _windows(self, weights: Arrays, real: TrainingWindows, rows: np.ndarray, runtime: Runtime) -> np.ndarray:
        _, steps, series = real.windows.shape
        # Torch's generator is left alone, so a predictor starts from the same weights with or without a GAN.
        with torch.random.fork_rng(devices=[]):
            generator = new_generator(steps, torch.eye(series), real.conditions.shape[1], self)
        noise = np.random.default_rng(runtime.seed).standard_normal((len(rows), generator.noise_size), np.float32)
        return infer(with_weights(generator, weights).to(runtime.device), runtime, noise, real.conditions[rows])
