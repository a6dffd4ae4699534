"""The parts that every network's training loop is made of."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from .base import Arrays, Runtime

Network = TypeVar("Network", bound=nn.Module)
ROWS_AT_ONCE = 1024  # keeps a recurrent layer's activations in the cache


def tensor(array: np.ndarray, runtime: Runtime) -> Tensor:
    return torch.tensor(array, dtype=torch.float32, device=runtime.device)


def mixed_precision(runtime: Runtime) -> torch.autocast:
    """Wraps the recurrent layers in training. Heads, losses and sampled values stay in float32."""
    device = "cuda" if runtime.device.startswith("cuda") else "cpu"
    return torch.autocast(device, torch.bfloat16, enabled=runtime.precision == "bfloat16")


class Updater:
    """One network's optimiser, with gradient clipping."""

    def __init__(self, optimizer: torch.optim.Optimizer, clip: float) -> None:
        self.optimizer = optimizer
        self.parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        self.clip = clip

    @classmethod
    def adam(cls, network: nn.Module, lr: float, clip: float, **options: Any) -> "Updater":
        parameters = list(network.parameters())
        fused = not parameters[0].is_meta
        return cls(torch.optim.Adam(parameters, lr, fused=fused, **options), clip)

    def __call__(self, loss: Tensor) -> Tensor:
        """Take a step down `loss`, leaving other networks' gradients alone."""
        gradients = torch.autograd.grad(loss, self.parameters)
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            # The fused kernel reads gradients as flat memory.
            parameter.grad = gradient.contiguous()
        if self.clip:
            nn.utils.clip_grad_norm_(self.parameters, self.clip, foreach=not loss.is_meta)
        self.optimizer.step()
        return loss.detach()


class Average(Generic[Network]):
    """A moving average of a network's weights, in evaluation mode. A decay of 0 keeps the latest weights."""

    def __init__(self, source: Network, decay: float) -> None:
        self.network = copy.deepcopy(source).eval().requires_grad_(False)
        for module in self.network.modules():
            if isinstance(module, nn.RNNBase):
                module.flatten_parameters()
        self.decay = decay
        self.updates = 0
        self.latest, self.averaged = (
            [value for value in network.state_dict().values() if value.is_floating_point()]
            for network in (source, self.network)
        )

    def update(self) -> None:
        self.updates += 1
        # Early on the average is short, so that the random start is soon forgotten.
        decay = min(self.decay, self.updates / (self.updates + 4))
        torch._foreach_lerp_(self.averaged, self.latest, 1 - decay)


class Batches:
    """Shuffled batches of one size, so that every step has the same shapes."""

    def __init__(self, tensors: Sequence[Tensor], batch_size: int, most_steps: int = 200) -> None:
        self.tensors = tensors
        self.rows = len(tensors[0])
        self.size = min(batch_size, self.rows)
        # On a very long history an epoch is a random part of it, which keeps validation frequent.
        self.steps = min(math.ceil(self.rows / self.size), most_steps)

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        order = torch.randperm(self.rows, device=self.tensors[0].device)
        order = torch.cat([order, order[: self.size]])[: self.steps * self.size]
        return zip(*(tensor[order].split(self.size) for tensor in self.tensors), strict=True)

    def epochs(self, step: Callable[..., dict[str, Tensor]]) -> Iterator[dict[str, Tensor]]:
        """Call `step` on every batch, again and again, yielding its mean losses after each pass."""
        while True:
            losses = [step(*batch) for batch in self]
            yield {name: torch.stack([each[name] for each in losses]).mean() for name in losses[0]}


def infer(function: Callable[..., Tensor], runtime: Runtime, *arrays: np.ndarray) -> np.ndarray:
    """Apply a network to any number of rows."""
    with torch.inference_mode():
        chunks = zip(*(tensor(array, runtime).split(ROWS_AT_ONCE) for array in arrays), strict=True)
        return torch.cat([function(*chunk) for chunk in chunks]).cpu().numpy().astype(np.float64)


def weights_of(network: nn.Module) -> Arrays:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def with_weights(network: Network, weights: Arrays) -> Network:
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return network
