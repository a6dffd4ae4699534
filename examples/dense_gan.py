"""A plug-in model: a small conditional GAN with dense layers and the cross-entropy loss."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

import gantune
from gantune.data.problem import Problem, windows
from gantune.models.base import Arrays
from gantune.models.returns import shifted
from gantune.models.training import Batches, Updater, infer, tensor, weights_of, with_weights


@dataclass(frozen=True)
class DenseSettings:
    window: int = gantune.setting(5, "Past returns that the networks read.", ge=1)
    units: int = gantune.setting(16, "Width of the hidden layers.", ge=1)
    lr: float = gantune.setting(2e-3, "Both networks' learning rate.", gt=0)


@gantune.register_model("dense-gan")
class DenseGan(gantune.ReturnsModel):
    Settings: ClassVar[type] = DenseSettings
    space: ClassVar[dict[str, Any]] = {"units": [8, 16], "lr": {"low": 5e-4, "high": 5e-3, "log": True}}
    grid: ClassVar[dict[str, Any]] = {"units": [8, 16]}
    takes_ranks: ClassVar[bool] = False

    def network(self) -> nn.Module:
        s = self.settings
        return nn.Sequential(nn.Linear(s.window + 1, s.units), nn.Tanh(), nn.Linear(s.units, 1)).to(self.runtime.device)

    def start(self, problem: Problem, shared: Mapping[str, Arrays]) -> None:
        self.scale = problem.series.std()
        origins = problem.origins_with(self.settings.window)
        columns = self.context(problem, origins)["window"], problem.target[origins, None] / self.scale
        self.batches = Batches([tensor(column, self.runtime) for column in columns], batch_size=64)
        self.generator, self.critic = self.network(), self.network()
        self.update_generator = Updater.adam(self.generator, self.settings.lr, clip=1.0)
        self.update_critic = Updater.adam(self.critic, self.settings.lr, clip=1.0)

    def generate(self, window: Tensor, noise: Tensor) -> Tensor:
        return noise + self.generator(torch.cat([window, noise], dim=1))

    def step(self, window: Tensor, real: Tensor) -> dict[str, Tensor]:
        def judge(candidate: Tensor) -> Tensor:
            return self.critic(torch.cat([window, candidate], dim=1))

        fake = self.generate(window, torch.randn_like(real))
        judged = self.update_critic((softplus(-judge(real)) + softplus(judge(fake.detach()))).mean())
        return {"loss_discriminator": judged, "loss_generator": self.update_generator(softplus(-judge(fake)).mean())}

    def epochs(self) -> Iterator[dict[str, Tensor]]:
        return self.batches.epochs(self.step)

    @property
    def steps_per_epoch(self) -> int:
        return self.batches.steps

    def context(self, problem: Problem, origins: np.ndarray) -> Arrays:
        return {"window": windows(problem.series / self.scale, origins, self.settings.window)}

    def advance(self, context: Arrays, returns: np.ndarray, next_date: np.datetime64) -> Arrays:
        return {"window": shifted(context["window"], returns / self.scale)}

    def point(self, context: Arrays) -> np.ndarray:
        return np.zeros(len(context["window"]))

    def sample(self, context: Arrays, count: int, rng: np.random.Generator) -> np.ndarray:
        window = np.repeat(context["window"], count, axis=0)
        noise = rng.standard_normal((len(window), 1))
        return self.scale * infer(self.generate, self.runtime, window, noise).reshape(-1, count)

    def state(self) -> Arrays:
        return {"scale": np.array([self.scale]), **weights_of(self.generator)}

    def restore(self, state: Arrays) -> None:
        self.scale = state.pop("scale")[0]
        self.generator = with_weights(self.network(), state)
