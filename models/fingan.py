"""`fingan-lstm` and `fingan-bilstm`: a conditional LSGAN of the next return, with a predictor beside it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn

from ..data.problem import Problem
from .base import Arrays, part, prefixed, setting
from .calibration import UNCHANGED, calibrated, fit_calibration
from .fingan_networks import Generator, Judge, WindowEncoder
from .losses import ensemble_crps
from .lstm import PredictorSettings, WindowModel
from .registry import register_model
from .returns import rows_of
from .training import Average, infer, weights_of, with_weights

CALIBRATION_DRAWS = 2048


def even_noise(shape: tuple[int, int, int], rng: np.random.Generator) -> np.ndarray:
    """Normal noise from a Latin hypercube along the middle axis."""
    ranks = (rng.random(shape).argsort(axis=1) + rng.uniform(1e-6, 1 - 1e-6, shape)) / shape[1]
    return torch.special.ndtri(torch.from_numpy(ranks)).numpy()


@dataclass(frozen=True)
class FinganSettings(PredictorSettings):
    local_scale: float = setting(0.6, "How far the GAN's unit follows the window's own volatility.", ge=0, lt=1)
    calibrate: bool = setting(True, "Map the generator's draws to the quantiles of the fitted returns.")
    noise: int = setting(2, "Length of the generator's noise vector.", ge=1, le=1024)
    generator_units: int = setting(16, "Width of the generator's layers.", ge=1, le=2048)
    generator_layers: int = setting(2, "Recurrent layers in the generator.", ge=1, le=8)
    generator_dropout: float = setting(0.1, "Dropout between the generator's recurrent layers.", ge=0, lt=1)
    layer_norm: bool = setting(True, "Normalise the generator's recurrent output.")
    gaussian_noise: float = setting(0.1, "Noise added to that output in training.", ge=0)
    generator_lr: float = setting(1.5e-3, "The generator's learning rate.", gt=0)
    amsgrad: bool = setting(True, "Use AMSGrad for the generator.")
    discriminator_units: int = setting(16, "Width of the discriminator's layers.", ge=1, le=2048)
    discriminator_layers: int = setting(1, "Recurrent layers in the discriminator.", ge=1, le=8)
    discriminator_dropout: float = setting(0.005, "Dropout on its recurrent input.", ge=0, lt=1)
    discriminator_dense_dropout: float = setting(0.01, "Dropout after its dense layer.", ge=0, lt=1)
    discriminator_lr: float = setting(5e-3, "The discriminator's learning rate.", gt=0)
    aux_loss: Literal["crps", "l1"] = setting("crps", "What the generator minimises beside the GAN loss.")
    aux_weight: float = setting(5.0, "Weight of the auxiliary loss.", ge=0)
    aux_draws: int = setting(2, "Draws for each window under the `crps` auxiliary loss.", ge=2, le=64)
    drift: float = setting(1e-5, "Penalty on the size of the discriminator's scores.", ge=0)
    gradient_penalty: float = setting(1.0, "Weight of the one-sided gradient penalty.", ge=0)
    synthetic: float = setting(0.2, "Share of the predictor's targets that the generator supplies.", ge=0, le=1)


@register_model("fingan-lstm", bidirectional=False)
@register_model("fingan-bilstm", bidirectional=True)
class Fingan(WindowModel):
    Settings: ClassVar[type] = FinganSettings
    space: ClassVar[dict[str, Any]] = {
        "generator_units": [8, 16],
        "generator_lr": {"low": 5e-4, "high": 8e-3, "log": True},
        "discriminator_lr": {"low": 1e-3, "high": 2e-2, "log": True},
        "aux_weight": {"low": 0.5, "high": 10.0, "log": True},
    }
    grid: ClassVar[dict[str, Any]] = {
        "generator_units": [8, 16],
        "generator_lr": [1.5e-3, 5e-3],
        "aux_weight": [1.0, 5.0],
    }
    when_absent: ClassVar[dict[str, Any]] = {"calibrate": False}
    takes_ranks: ClassVar[bool] = False
    samples_evenly: ClassVar[bool] = True
    calibration = UNCHANGED

    def new_generator(self) -> Generator:
        s = self.settings
        sizes = (s.noise, s.generator_units, s.generator_layers, s.bidirectional)
        return Generator(*sizes, s.generator_dropout, s.layer_norm, s.gaussian_noise).to(self.runtime.device)

    def start(self, problem: Problem, shared: Mapping[str, Arrays]) -> None:
        super().start(problem, shared)
        s, units = self.settings, self.settings.discriminator_units
        self.usual_size = float(np.abs(self.standardized(problem.series)).mean())
        self.learning_generator = self.new_generator()
        self.update_generator = self.updater(self.learning_generator, s.generator_lr, amsgrad=s.amsgrad)
        self.generator_average = Average(self.learning_generator, s.averaging)
        self.generator = self.generator_average.network
        self.encoder = WindowEncoder(s.window, units, s.discriminator_layers, s.bidirectional, s.discriminator_dropout)
        self.judge = Judge(units, units, s.discriminator_dense_dropout)
        discriminator = nn.ModuleList([self.encoder, self.judge]).to(self.runtime.device)
        self.update_discriminator = self.updater(discriminator, s.discriminator_lr)

    def unit(self, window: Tensor) -> Tensor:
        """The GAN reads and draws in this unit. A thousand days are too few for it to learn volatility alone."""
        share = self.settings.local_scale
        return 1 - share + share / self.usual_size * window.abs().mean(dim=1)

    def step(self, window: Tensor, target: Tensor) -> dict[str, Tensor]:
        """One pass of the generator and of the discriminator's encoder serves all three updates."""
        s = self.settings
        draws = s.aux_draws if s.aux_loss == "crps" else 1
        noise = torch.randn(len(window) * draws, s.noise, device=window.device)
        unit = self.unit(window)
        past, real = window / unit[:, None], target / unit
        fake = self.learning_generator(past.repeat_interleave(draws, 0), noise, self.runtime).view(-1, draws)
        features = self.encoder(past, self.runtime)

        judged = self.judge.own_loss(features, real, fake.detach(), s.gradient_penalty, s.drift)
        losses = {"loss_discriminator": self.update_discriminator(judged)}

        auxiliary = ensemble_crps(fake, real) if s.aux_loss == "crps" else (fake - real).abs().mean()
        fooled = self.judge.generator_loss(features, fake)
        losses["loss_generator"] = self.update_generator(fooled + s.aux_weight * auxiliary)
        self.generator_average.update()

        mixed = torch.where(torch.rand_like(target) < s.synthetic, unit * fake[:, :1].detach(), target)
        return losses | super().step(window, mixed)

    def settle(self) -> None:
        if self.settings.calibrate:
            windows, rng = self.fitted["window"], np.random.default_rng(self.runtime.seed)
            rows = np.linspace(0, len(windows) - 1, CALIBRATION_DRAWS, dtype=int)
            noise = even_noise((1, CALIBRATION_DRAWS, self.settings.noise), rng)[0]
            generated = self.in_local_units(windows[rows], noise)
            self.calibration = fit_calibration(generated, self.standardized(self.targets) / self.units(windows)[:, 0])

    def units(self, windows: np.ndarray) -> np.ndarray:
        return self.unit(torch.tensor(windows[:, :, None])).numpy()

    def in_local_units(self, windows: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return infer(self.generator, self.runtime, (windows / self.units(windows))[:, :, None], noise)

    def generate(self, context: Arrays, noise: np.ndarray) -> np.ndarray:
        """A return for each noise vector. `noise` has shape (rows, count, length)."""
        (rows, count, length), windows = noise.shape, context["window"]
        draws = self.in_local_units(np.repeat(windows, count, axis=0), noise.reshape(-1, length))
        draws = calibrated(draws.reshape(rows, count), self.calibration)
        return self.center + self.scale * self.units(windows) * draws

    def sample(self, context: Arrays, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.generate(context, rng.standard_normal((rows_of(context), count, self.settings.noise), np.float32))

    def sample_evenly(self, context: Arrays, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.generate(context, even_noise((rows_of(context), count, self.settings.noise), rng))

    def state(self) -> Arrays:
        generator = prefixed("generator", weights_of(self.generator))
        return {
            "usual_size": np.array([self.usual_size]),
            "calibration": self.calibration,
            **generator,
            **super().state(),
        }

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.usual_size = float(state["usual_size"][0])
        self.calibration = state.get("calibration", UNCHANGED)
        self.generator = with_weights(self.new_generator(), part("generator", state)).eval()
