"""The networks of `garch-fingan`, and their training step: a GAN on GARCH's standardised residuals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from .base import Arrays, Runtime, setting
from .fingan_networks import Judge
from .losses import quantile_crps
from .training import Average, Batches, Updater, tensor, with_weights

SHAPE_TERMS = 4  # shift, scale, skew and tail weight
SCALE_TERM = 1
POOLED_CAUTION = 6
TAIL_START = 1.0
RECENT_LAGS = 5
QUANTILE_TABLE = 512
DRAWS, JUDGED_DRAWS = 16, 4
USUAL_RESIDUAL_SIZE = 0.75  # the mean of |t| with unit variance
# For each shape term, the standard deviation of one row's CRPS gradient when there is nothing to learn.
GRADIENT_NOISE = (0.58, 0.3, 0.3, 0.08)


@dataclass(frozen=True)
class ResidualGanSettings:
    window: int = setting(10, "Past residuals that the generator reads.", ge=1, le=1000)
    generator_units: int = setting(8, "Width of the generator's layers.", ge=1, le=2048)
    generator_lr: float = setting(3e-3, "The generator's learning rate.", gt=0)
    shrinkage: float = setting(2.0, "Standard errors of evidence that a correction needs before it is learnt.", ge=0)
    discriminator_units: int = setting(16, "Width of the discriminator's layer.", ge=1, le=2048)
    discriminator_lr: float = setting(2e-3, "The discriminator's learning rate.", gt=0)
    adversarial_weight: float = setting(0.1, "Weight of the LSGAN loss beside the CRPS.", ge=0)
    batch_size: int = setting(128, "Windows in a training step.", ge=2, le=65536)
    averaging: float = setting(0.98, "Decay of the moving average of weights; 0 turns it off.", ge=0, lt=1)


class ResidualGenerator(nn.Module):
    """Reads the past and says how to bend a resampled residual. It starts by leaving it as it is."""

    def __init__(self, window: int, conditions: int, units: int) -> None:
        super().__init__()
        direct = 2 * min(window, RECENT_LAGS) + conditions
        self.lstm = nn.LSTM(2, units, batch_first=True)
        self.hidden = nn.Linear(units + conditions, units)
        self.out = nn.Linear(units + direct + 1, SHAPE_TERMS, bias=False)
        nn.init.zeros_(self.out.weight)

    def features(self, window: Tensor, conditions: Tensor) -> Tensor:
        sequence = torch.stack([window, window.abs() - USUAL_RESIDUAL_SIZE], dim=2)
        encoded = self.lstm(sequence)[1][0][0]
        hidden = self.hidden(torch.cat([encoded, conditions], dim=1)).tanh()
        return torch.cat([hidden, sequence[:, -RECENT_LAGS:].flatten(1), conditions, torch.ones_like(hidden[:, :1])], 1)

    def forward(self, window: Tensor, conditions: Tensor) -> Tensor:
        """The shape terms for each row. The noise enters later, so any number of draws costs one pass."""
        return self.out(self.features(window, conditions))


def bend(shape: Tensor, noise: Tensor) -> Tensor:
    """Map residuals, shape (rows, draws), through an increasing function, so that each keeps its rank."""
    shift, scale, skew, tail = (2 * (shape / 2).tanh()).split(1, dim=1)
    body = noise.clamp(-TAIL_START, TAIL_START)
    return shift + (scale + skew * noise.sign()).exp() * (body + tail.exp() * (noise - body))


@dataclass(frozen=True)
class Examples:
    """Training rows from one asset or many. `source` says which row of `quantiles` is a row's noise."""

    window: np.ndarray
    conditions: np.ndarray
    target: np.ndarray
    source: np.ndarray
    quantiles: np.ndarray

    @property
    def pooled(self) -> bool:
        return len(self.quantiles) > 1


class ResidualGan:
    def __init__(
        self,
        examples: Examples,
        settings: ResidualGanSettings,
        runtime: Runtime,
        weights: Arrays | None = None,
    ) -> None:
        s = self.settings = settings
        conditions = examples.conditions.shape[1]
        self.generator = ResidualGenerator(s.window, conditions, s.generator_units).to(runtime.device)
        if weights:
            with_weights(self.generator, weights)
        self.average = Average(self.generator, s.averaging)
        self.judge = Judge(s.window + conditions, s.discriminator_units, dropout=0.0).to(runtime.device)
        self.update_generator = Updater.adam(self.generator, s.generator_lr, clip=1.0)
        self.update_judge = Updater.adam(self.judge, s.discriminator_lr, clip=1.0, betas=(0.5, 0.9))
        self.quantiles = tensor(examples.quantiles, runtime)
        window, known, target = (
            tensor(array, runtime) for array in (examples.window, examples.conditions, examples.target[:, None])
        )
        self.starting_weights = self.generator.out.weight.detach().clone()
        thresholds = np.outer(GRADIENT_NOISE, np.ones(self.generator.out.in_features)) / np.sqrt(len(target))
        if examples.pooled:
            # Assets share their days, so a chance pattern repeats across them. Only how the scale follows the
            # conditions carries over well; all else needs far more evidence.
            thresholds *= POOLED_CAUTION
            thresholds[SCALE_TERM, -conditions - 1 :] /= POOLED_CAUTION
        self.thresholds = tensor(s.shrinkage * thresholds, runtime)
        source = torch.tensor(examples.source[:, None], device=runtime.device)
        self.batches = Batches([window, known, target, source], s.batch_size)
        self.strata = torch.arange(DRAWS, device=runtime.device)

    def step(self, window: Tensor, conditions: Tensor, target: Tensor, source: Tensor) -> dict[str, Tensor]:
        s = self.settings
        ranks = (self.strata + torch.rand_like(target)) / DRAWS
        noise = self.quantiles[source, (ranks * QUANTILE_TABLE).long().clamp(max=QUANTILE_TABLE - 1)]
        features = self.generator.features(window, conditions)
        fake = bend(self.generator.out(features), noise)
        loss = quantile_crps(fake, ranks, target) + self.penalty(features)
        losses = {}
        if s.adversarial_weight:
            past = torch.cat([window, conditions], dim=1)
            spaced = torch.randint_like(source, DRAWS) + self.strata[:: DRAWS // JUDGED_DRAWS]
            shuffled = fake.gather(1, spaced % DRAWS)
            judged = self.judge.own_loss(past, target, shuffled.detach(), penalty=1.0, drift=0.0)
            losses["loss_discriminator"] = self.update_judge(judged)
            loss = loss + s.adversarial_weight * self.judge.generator_loss(past, shuffled)
        losses["loss_generator"] = self.update_generator(loss)
        self.average.update()
        return losses

    def penalty(self, features: Tensor) -> Tensor:
        """A lasso on what this training adds. Returns are mostly noise, and it holds chance patterns at zero."""
        sizes = (features.square().mean(0) + 1e-4).sqrt()
        return (self.thresholds * sizes * (self.generator.out.weight - self.starting_weights).abs()).sum()

    def epochs(self) -> Iterator[dict[str, Tensor]]:
        return self.batches.epochs(self.step)
