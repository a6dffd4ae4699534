"""The networks of an augmenting GAN. Windows have shape (rows, steps, series), and conditions (rows, count)."""

import torch
from torch import Tensor, nn

from ..base import Runtime
from ..training import mixed_precision

LINEAR_REACH = 8
KERNEL = 3
LEAD_IN = 8  # steps of noise before a window starts, so that its first steps have a past too


def lagged(sequence: Tensor, count: int, spacing: int = 1) -> Tensor:
    """Each step beside the `count` - 1 before it. A linear layer on this is a causal convolution, and quicker."""
    steps = sequence.shape[1] - (count - 1) * spacing
    return torch.cat([sequence[:, lag * spacing : lag * spacing + steps] for lag in range(count)], dim=2)


class ConvolutionalGenerator(nn.Module):
    """Filtered noise, which a dense layer and three causal convolutions shift and scale at each step.

    It starts as white noise with the series' covariance, `mixing` being its Cholesky factor.
    """

    def __init__(self, steps: int, mixing: Tensor, conditions: int, noise: int, units: int) -> None:
        super().__init__()
        self.steps, self.series = steps, len(mixing)
        self.noise_size = noise + (steps + LEAD_IN) * self.series
        self.filter = nn.Linear(LINEAR_REACH * self.series, self.series)
        self.context = nn.Linear(noise + conditions, 2 * units)
        self.first = nn.Linear(KERNEL * self.series, units)
        self.second = nn.Linear(KERNEL * units, units)
        self.third = nn.Linear(units, 2 * self.series)
        self.register_buffer("position", torch.linspace(-1, 1, steps + LEAD_IN - KERNEL + 1)[:, None], False)
        with torch.no_grad():
            for parameter in (*self.filter.parameters(), *self.third.parameters()):
                parameter.zero_()
            self.filter.weight[:, -self.series :] = mixing

    def forward(self, noise: Tensor, conditions: Tensor) -> Tensor:
        lasting = self.noise_size - (self.steps + LEAD_IN) * self.series
        shocks = noise[:, lasting:].unflatten(1, (-1, self.series))
        level, trend = self.context(torch.cat([noise[:, :lasting], conditions], dim=1))[:, None].chunk(2, dim=2)
        hidden = nn.functional.silu(self.first(lagged(shocks, KERNEL)) + level + trend * self.position)
        hidden = nn.functional.silu(self.second(lagged(hidden, KERNEL, spacing=KERNEL)))
        shift, log_scale = self.third(hidden).chunk(2, dim=2)
        return torch.addcmul(shift, self.filter(lagged(shocks[:, 1:], LINEAR_REACH)), (2 * log_scale.tanh()).exp())


class DenseGenerator(nn.Module):
    """Three dense layers from a noise vector to a whole window.

    It starts as white noise with the series' covariance too, and is never too narrow to. From a random start, its
    windows would stay within a few directions.
    """

    def __init__(self, steps: int, mixing: Tensor, conditions: int, noise: int, units: int) -> None:
        super().__init__()
        size = steps * len(mixing)
        self.noise_size, self.steps = max(noise, size), steps
        self.layers = dense_layers(self.noise_size + conditions, max(units, 2 * size), size)
        # SiLU(x) - SiLU(-x) = x, so a pair of units passes a value through unchanged.
        pairs = torch.cat([torch.eye(size), -torch.eye(size)])
        starts = pairs, pairs @ pairs.T, torch.block_diag(*[mixing.float()] * steps) @ pairs.T
        linear = [layer for layer in self.layers if isinstance(layer, nn.Linear)]
        with torch.no_grad():
            for layer, start in zip(linear, starts, strict=True):
                layer.weight[: len(start)] = nn.functional.pad(start, (0, layer.in_features - start.shape[1]))
                layer.bias[: len(start)] = 0

    def forward(self, noise: Tensor, conditions: Tensor) -> Tensor:
        return self.layers(torch.cat([noise, conditions], dim=1)).unflatten(1, (self.steps, -1))


class LstmCritic(nn.Module):
    """Recurrent layers, averaged over the steps, then two dense layers. It reads the moves and their running sum."""

    def __init__(self, steps: int, series: int, conditions: int, units: int, layers: int, runtime: Runtime) -> None:
        super().__init__()
        self.runtime = runtime
        self.lstm = nn.LSTM(2 * series + conditions, units, layers)
        self.head = nn.Sequential(nn.Linear(units, units), nn.SiLU(), nn.Linear(units, 1))

    def forward(self, windows: Tensor, conditions: Tensor) -> Tensor:
        moves = windows.transpose(0, 1)
        root = len(moves) ** 0.5
        inputs = torch.cat([moves, moves.cumsum(0) / root, conditions.expand(len(moves), -1, -1)], dim=2)
        with mixed_precision(self.runtime):
            states = self.lstm(inputs)[0]
        # A sum over √steps gives a slope near 1 from the start, which the penalty asks for.
        return self.head(states.sum(0, dtype=inputs.dtype) / root)[:, 0]


class DenseCritic(nn.Module):
    def __init__(self, steps: int, series: int, conditions: int, units: int, layers: int, runtime: Runtime) -> None:
        super().__init__()
        self.layers = dense_layers(steps * series + conditions, units, 1, hidden=layers + 1)

    def forward(self, windows: Tensor, conditions: Tensor) -> Tensor:
        return self.layers(torch.cat([windows.flatten(1), conditions], dim=1))[:, 0]


def dense_layers(inputs: int, units: int, outputs: int, hidden: int = 2) -> nn.Sequential:
    """The activation is smooth, because a finite difference across a kink misjudges the slope."""
    layers = [each for size in [inputs] + [units] * (hidden - 1) for each in (nn.Linear(size, units), nn.SiLU())]
    return nn.Sequential(*layers, nn.Linear(units, outputs))


Generator = ConvolutionalGenerator | DenseGenerator
GENERATORS: dict[str, type[Generator]] = {"conv": ConvolutionalGenerator, "dense": DenseGenerator}
CRITICS = {"lstm": LstmCritic, "dense": DenseCritic}
