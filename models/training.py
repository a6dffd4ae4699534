"""The parts that every network's training loop is made of."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop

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
    """One network's optimiser, with gradient clipping.

    It calls torch's functional optimisers: the classes take a second to import, and longer for each step than a
    small network's update does. All state is on the network's device, so a step can be captured as a CUDA graph.
    """

    def __init__(self, parameters: list[Tensor], apply: Callable[[list[Tensor]], None], clip: float) -> None:
        self.parameters, self.apply, self.clip = parameters, apply, clip

    @classmethod
    def adam(
        cls,
        network: nn.Module,
        lr: float,
        clip: float,
        betas: tuple[float, float] = (0.9, 0.999),
        amsgrad: bool = False,
        weight_decay: float = 0.0,
    ) -> "Updater":
        """Any weight decay is AdamW's."""
        parameters, (means, squares, peaks), steps = _optimizer_state(network, 3)
        # The meta device has no fused kernel, and cannot read a step count.
        meta = parameters[0].is_meta
        counts = [torch.zeros(()) for _ in steps] if meta else steps
        options: dict[str, Any] = {"lr": lr, "beta1": betas[0], "beta2": betas[1], "eps": 1e-8, "maximize": False}
        options |= {"amsgrad": amsgrad, "weight_decay": weight_decay, "decoupled_weight_decay": True}

        def apply(gradients: list[Tensor]) -> None:
            adam(parameters, gradients, means, squares, peaks if amsgrad else [], counts, fused=not meta, **options)

        return cls(parameters, apply, clip)

    @classmethod
    def rmsprop(cls, network: nn.Module, lr: float, clip: float, alpha: float) -> "Updater":
        parameters, (squares,), steps = _optimizer_state(network, 1)
        options: dict[str, Any] = {"lr": lr, "alpha": alpha, "eps": 1e-8, "weight_decay": 0, "momentum": 0}
        options |= {"centered": False, "foreach": not parameters[0].is_meta, "capturable": parameters[0].is_cuda}
        return cls(parameters, lambda each: rmsprop(parameters, each, squares, [], [], steps, **options), clip)

    def __call__(self, loss: Tensor) -> Tensor:
        """Take a step down `loss`, leaving other networks' gradients alone."""
        # The fused kernel reads gradients as flat memory.
        gradients = [gradient.contiguous() for gradient in torch.autograd.grad(loss, self.parameters)]
        with torch.no_grad():
            if self.clip:
                norm = torch.linalg.vector_norm(torch.cat([gradient.view(-1) for gradient in gradients]))
                gradients = list(torch._foreach_div(gradients, (norm / self.clip).clamp(min=1)))
            self.apply(gradients)
        return loss.detach()


def _optimizer_state(network: nn.Module, moments: int) -> tuple[list[Tensor], list[list[Tensor]], list[Tensor]]:
    """The parameters, zeros like them for each moment, and a step count for each."""
    parameters: list[Tensor] = list(network.parameters())
    zeros = [[torch.zeros_like(parameter) for parameter in parameters] for _ in range(moments)]
    return parameters, zeros, [torch.zeros((), device=parameter.device) for parameter in parameters]


class Average(Generic[Network]):
    """A moving average of a network's weights, in evaluation mode. A decay of 0 keeps the latest weights."""

    def __init__(self, source: Network, decay: float) -> None:
        self.network = copy.deepcopy(source).eval().requires_grad_(False)
        for module in self.network.modules():
            if isinstance(module, nn.RNNBase):
                module.flatten_parameters()
        self.decay = decay
        self.latest, self.averaged = (
            [value for value in network.state_dict().values() if value.is_floating_point()]
            for network in (source, self.network)
        )
        self.span = self.latest[0].new_ones(())

    def update(self) -> None:
        # Early on the average is short, so that the random start is soon forgotten.
        share = self.span.add_(0.25).clamp_(max=1 / (1 - self.decay)).reciprocal()
        torch._foreach_lerp_(self.averaged, self.latest, [share] * len(self.latest))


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
