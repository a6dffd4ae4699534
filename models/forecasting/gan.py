"""Training a GAN or a WGAN-GP on whole windows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from ..base import Runtime, setting
from ..training import Average, Updater, tensor
from .gan_losses import Moments, wasserstein_terms
from .gan_networks import CRITICS, GENERATORS, Generator

STEPS_PER_EPOCH = 10
AVERAGING = 0.98


@dataclass(frozen=True)
class GanSettings:
    wasserstein: bool = True
    gan_epochs: int = setting(24, "The GAN's epochs, of ten generator updates each.", ge=1, le=100_000)
    gan_batch_size: int = setting(64, "Windows in one of the GAN's updates.", ge=2, le=65536)
    gan_optimizer: Literal["adam", "rmsprop"] = setting("adam", "The optimiser of both of the GAN's networks.")
    gan_lr: float = setting(3e-3, "Their learning rate.", gt=0)
    generator: Literal["conv", "dense"] = setting("conv", "The generator's layers.")
    generator_units: int = setting(16, "Width of the generator's layers.", ge=1, le=2048)
    noise: int = setting(4, "Noise values that hold for a whole window.", ge=1, le=2048)
    critic: Literal["lstm", "dense"] = setting("lstm", "The layers of the critic or discriminator.")
    critic_units: int = setting(16, "Width of the critic's layers.", ge=1, le=2048)
    critic_layers: int = setting(1, "The critic's layers before its last two.", ge=1, le=8)
    critic_steps: int = setting(5, "Critic updates for each generator update.", ge=1, le=100)
    penalty: float = setting(10.0, "λ, the weight of the gradient penalty.", ge=0)
    moment_weight: float = setting(3.0, "Weight of matching quantiles and lagged covariances; 0 turns it off.", ge=0)


def new_generator(steps: int, mixing: Tensor, conditions: int, settings: GanSettings) -> Generator:
    return GENERATORS[settings.generator](steps, mixing, conditions, settings.noise, settings.generator_units)


class WindowGan:
    """Learns windows given their conditions. `average.network` is the generator to draw from."""

    def __init__(self, windows: np.ndarray, conditions: np.ndarray, settings: GanSettings, runtime: Runtime) -> None:
        s = self.settings = settings
        _, steps, series = windows.shape
        self.windows, self.conditions = tensor(windows, runtime), tensor(conditions, runtime)
        values = windows.reshape(-1, series)
        mixing = np.linalg.cholesky(np.atleast_2d(np.cov(values.T)) + 1e-4 * np.eye(series))
        self.generator = new_generator(steps, torch.tensor(mixing), conditions.shape[1], s).to(runtime.device)
        self.critic = CRITICS[s.critic](steps, series, conditions.shape[1], s.critic_units, s.critic_layers, runtime)
        self.critic.to(runtime.device)
        self.update_generator, self.update_critic = self._updater(self.generator), self._updater(self.critic)
        self.average = Average(self.generator, AVERAGING)
        self.moments = Moments(self.windows, s.gan_batch_size)

    def _updater(self, network: nn.Module) -> Updater:
        if self.settings.gan_optimizer == "adam":
            return Updater.adam(network, self.settings.gan_lr, clip=0, betas=(0.5, 0.9))
        return Updater.rmsprop(network, self.settings.gan_lr, clip=0, alpha=0.9)

    def _draw(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """Real windows, fake ones that follow the same histories, and the conditions of both."""
        device = self.windows.device
        rows = torch.randint(len(self.windows), (count,), device=device)
        conditions = self.conditions[rows]
        noise = torch.randn(count, self.generator.noise_size, device=device)
        return self.windows[rows], self.generator(noise, conditions), conditions

    def _critic_loss(self, real: Tensor, fake: Tensor, conditions: Tensor) -> Tensor:
        if self.settings.wasserstein:
            mixed = torch.lerp(real, fake, torch.rand_like(real[:, :1, :1]))
            distance, penalty = wasserstein_terms(self.critic, real, fake, mixed, conditions)
            return self.settings.penalty * penalty - distance
        on_real, on_fake = self.critic(torch.cat([real, fake]), conditions.repeat(2, 1)).view(2, -1)
        return (nn.functional.softplus(-on_real) + nn.functional.softplus(on_fake)).mean()

    def step(self) -> Tensor:
        """The critic's updates, then the generator's. Returns the two losses."""
        s = self.settings
        # The generator stands still while the critic learns, so one pass serves all the critic's updates.
        with torch.no_grad():
            batches = [each.split(s.gan_batch_size) for each in self._draw(s.critic_steps * s.gan_batch_size)]
        critic_losses = [self.update_critic(self._critic_loss(*batch)) for batch in zip(*batches, strict=True)]
        _, fake, conditions = self._draw(s.gan_batch_size)
        scores = self.critic(fake, conditions)
        loss = (-scores if s.wasserstein else nn.functional.softplus(-scores)).mean()
        self.update_generator(loss + s.moment_weight * self.moments.distance(fake) if s.moment_weight else loss)
        self.average.update()
        return torch.stack([loss.detach(), torch.stack(critic_losses).mean()])

    def epochs(self) -> Iterator[dict[str, Tensor]]:
        for _ in range(self.settings.gan_epochs):
            generator, critic = torch.stack([self.step() for _ in range(STEPS_PER_EPOCH)]).mean(0)
            yield {"loss_generator": generator, "loss_discriminator": critic}
