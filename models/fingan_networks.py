"""FINGAN's generator, discriminator and predictor. Windows have shape (rows, steps, 1)."""

import torch
from torch import Tensor, nn

from .base import Runtime
from .losses import least_squares
from .training import mixed_precision

FULL_PRECISION = Runtime()


def drop_features(sequence: Tensor, rate: float, training: bool) -> Tensor:
    """Recurrent dropout: each sequence loses the same features at every step."""
    if not training or rate == 0:
        return sequence
    return sequence * nn.functional.dropout(torch.ones_like(sequence[:, :1]), rate)


class LastStep(nn.Module):
    """What a top LSTM layer gives at the last step. There its backward direction has seen only that step."""

    def __init__(self, inputs: int, units: int, bidirectional: bool) -> None:
        super().__init__()
        self.onward = nn.LSTM(inputs, units, batch_first=True)
        # From a zero state, the recurrent weights and the forget gate have no effect.
        self.backward_gates = nn.Linear(inputs, 3 * units) if bidirectional else None

    def forward(self, sequence: Tensor) -> Tensor:
        onward = self.onward(sequence)[1][0][0]
        if self.backward_gates is None:
            return onward
        admit, candidate, emit = self.backward_gates(sequence[:, -1]).chunk(3, dim=1)
        return torch.cat([onward, emit.sigmoid() * (admit.sigmoid() * candidate.tanh()).tanh()], dim=1)


class Generator(nn.Module):
    """Recurrent layers, layer norm, Gaussian noise, a residual connection, then dense, tanh and batch norm."""

    def __init__(
        self,
        noise: int,
        units: int,
        layers: int,
        bidirectional: bool,
        dropout: float,
        layer_norm: bool,
        gaussian_noise: float,
    ) -> None:
        super().__init__()
        width = units * (1 + bidirectional)
        inputs = [1 + noise] + [width] * (layers - 1)
        self.lower = nn.ModuleList(
            nn.LSTM(size, units, batch_first=True, bidirectional=bidirectional) for size in inputs[:-1]
        )
        self.top = LastStep(inputs[-1], units, bidirectional)
        self.norm = nn.LayerNorm(width) if layer_norm else nn.Identity()
        self.skip = nn.Linear(1 + noise, width)
        self.head = nn.Sequential(nn.Linear(width, units), nn.Tanh(), nn.BatchNorm1d(units), nn.Linear(units, 1))
        self.dropout = dropout
        self.gaussian_noise = gaussian_noise

    def forward(self, window: Tensor, noise: Tensor, runtime: Runtime = FULL_PRECISION) -> Tensor:
        """One return for each row of `noise`, shape (rows, 1)."""
        inputs = torch.cat([window, noise[:, None].expand(-1, window.shape[1], -1)], dim=2)
        hidden = inputs
        with mixed_precision(runtime):
            for layer in self.lower:
                hidden = drop_features(layer(hidden)[0], self.dropout, self.training)
            hidden = self.top(hidden)
        hidden = self.norm(hidden.float())
        if self.training:
            hidden = torch.add(hidden, torch.randn_like(hidden), alpha=self.gaussian_noise)
        return self.head(hidden + self.skip(inputs[:, -1]))


class WindowEncoder(nn.Module):
    """Recurrent layers, flattened into a dense tanh layer."""

    def __init__(self, window: int, units: int, layers: int, bidirectional: bool, dropout: float) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, units, layers, batch_first=True, bidirectional=bidirectional)
        self.dense = nn.Linear(window * units * (1 + bidirectional), units)
        self.dropout = dropout

    def forward(self, window: Tensor, runtime: Runtime = FULL_PRECISION) -> Tensor:
        with mixed_precision(runtime):
            hidden = self.lstm(drop_features(window, self.dropout, self.training))[0]
            return self.dense(hidden.flatten(1)).float().tanh()


class Judge(nn.Module):
    """The discriminator's head: it scores any number of candidate returns against one encoded past."""

    def __init__(self, features: int, units: int, dropout: float) -> None:
        super().__init__()
        self.past = nn.Linear(features, units)
        self.candidate = nn.Parameter(torch.empty(units).uniform_(-1, 1))
        self.out = nn.Linear(units, 1)
        self.dropout = dropout

    def forward(self, features: Tensor, candidates: Tensor) -> tuple[Tensor, Tensor]:
        """The scores of `candidates`, shape (rows, count), and their slopes with respect to the candidates.

        The slope is in closed form, so the gradient penalty needs no second derivative from autograd.
        """
        past = self.past(features)[:, None]
        hidden = torch.addcmul(past, candidates[:, :, None], self.candidate).tanh()
        weights = nn.functional.dropout(self.out.weight.expand_as(past), self.dropout, self.training)
        scores = (hidden * weights).sum(2) + self.out.bias
        return scores, ((1 - hidden.square()) * (weights * self.candidate)).sum(2)

    def own_loss(self, features: Tensor, real: Tensor, fake: Tensor, penalty: float, drift: float) -> Tensor:
        """LSGAN with drift and a gradient penalty. A two-sided penalty collapses a generator of one value."""
        mixed = torch.lerp(real, fake[:, :1], torch.rand_like(real))
        scores, slopes = self(features, torch.cat([real, mixed, fake], dim=1))
        on_real, on_fake = scores[:, 0], scores[:, 2:]
        steepness = (slopes[:, 1].abs() - 1).relu().square().mean()
        fit = least_squares(on_real, 1) + on_fake.square().mean()
        return fit + penalty * steepness + drift * on_real.square().mean()

    def generator_loss(self, features: Tensor, fake: Tensor) -> Tensor:
        return least_squares(self(features.detach(), fake)[0], 1)


class Predictor(nn.Module):
    """The point forecast, shape (rows, 1)."""

    def __init__(
        self, window: int, units: int, layers: int, bidirectional: bool, dropout: float, dense_dropout: float
    ) -> None:
        super().__init__()
        self.encoder = WindowEncoder(window, units, layers, bidirectional, dropout)
        self.head = nn.Sequential(nn.Dropout(dense_dropout), nn.Linear(units, 1))

    def forward(self, window: Tensor, runtime: Runtime = FULL_PRECISION) -> Tensor:
        return self.head(self.encoder(window, runtime))
