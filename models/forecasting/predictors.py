"""The predictors, composed of a reader and a head, and their training loop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from ..base import Runtime, setting
from ..training import Average, Batches, Updater, mixed_precision, tensor

FULL_PRECISION = Runtime()
PREDICTORS = ("ann", "lstm", "bilstm", "lstm-ann", "bilstm-ann")
HUBER_DELTA = 3.0
SMALLEST_RATIO = 1e-4  # of squared volatilities, so that a window with no movement has a finite loss

# Outputs, offsets and targets, the last two in each example's own unit.
Loss = Callable[[Tensor, Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class PredictorSettings:
    predictor: str = "bilstm"
    window: int = setting(20, "Past rows that the networks read.", ge=2, le=1000)
    batch_size: int = setting(64, "Real windows in a training step.", ge=2, le=65536)
    predictor_units: int = setting(16, "Width of the predictor's layers.", ge=1, le=2048)
    predictor_layers: int = setting(1, "Recurrent layers in the predictor.", ge=1, le=8)
    predictor_dropout: float = setting(0.2, "Dropout before the predictor's output.", ge=0, lt=1)
    predictor_lr: float = setting(6e-3, "The predictor's learning rate.", gt=0)
    weight_decay: float = setting(0.3, "AdamW's decay of the predictor's weights.", ge=0)
    loss: Literal["auto", "mse"] = setting("auto", "`auto` is Huber's loss for levels and QLIKE for volatility.")
    linear_path: bool = setting(True, "Add a linear function of the window to the network's output.")
    averaging: float = setting(0.98, "Decay of the moving average of weights; 0 turns it off.", ge=0, lt=1)


class Predictor(nn.Module):
    """One number for each window of shape (steps, channels). It is 0 before training: the first guess stands."""

    recency: Tensor

    def __init__(self, channels: int, settings: PredictorSettings) -> None:
        super().__init__()
        s, parts = settings, settings.predictor.split("-")
        width, self.recurrent = s.window * channels, None
        self.linear = nn.Linear(width, 1, bias=False) if s.linear_path else None
        if parts[0] != "ann":
            both = parts[0] == "bilstm"
            self.recurrent = nn.LSTM(channels, s.predictor_units, s.predictor_layers, True, True, bidirectional=both)
            width = s.predictor_units * (1 + both)
        hidden: list[nn.Module] = []
        for _ in range(2 if "ann" in parts else 0):
            hidden += [nn.Linear(width, s.predictor_units), nn.SiLU()]
            width = s.predictor_units
        self.head = nn.Sequential(*hidden, nn.Dropout(s.predictor_dropout), nn.Linear(width, 1))
        for parameter in (*self.head[-1].parameters(), *(self.linear.parameters() if self.linear else ())):
            nn.init.zeros_(parameter)
        # Dense layers see every lag at once. Scaling down old ones makes them learn the recent ones first.
        self.register_buffer("recency", 1 / torch.arange(s.window, 0, -1)[:, None], persistent=False)

    def forward(self, windows: Tensor, runtime: Runtime = FULL_PRECISION) -> Tensor:
        hidden = flat = (windows * self.recency).flatten(1)
        if self.recurrent:
            with mixed_precision(runtime):
                last_states = self.recurrent(windows)[1][0][-1 - self.recurrent.bidirectional :]
            hidden = last_states.transpose(0, 1).flatten(1).float()
        output = self.head(hidden)
        return (output + self.linear(flat) if self.linear else output)[:, 0]


def _variance(outputs: Tensor, offsets: Tensor) -> Tensor:
    return offsets.square() + (2 * outputs).exp()


def _qlike(outputs: Tensor, offsets: Tensor, targets: Tensor) -> Tensor:
    ratio = (targets.square() / _variance(outputs, offsets)).clamp(min=SMALLEST_RATIO)
    return (ratio - ratio.log() - 1).mean()


LOSSES: dict[tuple[str, str], Loss] = {
    ("levels", "auto"): lambda outputs, _, changes: 2 * nn.functional.huber_loss(outputs, changes, delta=HUBER_DELTA),
    ("levels", "mse"): lambda outputs, _, changes: nn.functional.mse_loss(outputs, changes),
    ("volatility", "auto"): _qlike,
    ("volatility", "mse"): lambda outputs, known, sizes: nn.functional.mse_loss(
        _variance(outputs, known).sqrt(), sizes
    ),
}


class PredictorTraining:
    """`columns` are the features, offsets and targets of the real examples, and then of any generated ones.

    Generated examples enlarge the batches, so an epoch has the same steps and real rows with or without them.
    """

    def __init__(
        self, columns: Sequence[np.ndarray], real_rows: int, loss: Loss, settings: PredictorSettings, runtime: Runtime
    ) -> None:
        s, self.loss, self.runtime = settings, loss, runtime
        batch_size = -(-s.batch_size * len(columns[0]) // real_rows)
        self.batches = Batches([tensor(column, runtime) for column in columns], batch_size)
        self.network = Predictor(columns[0].shape[2], s).to(runtime.device)
        self.update = Updater.adam(self.network, s.predictor_lr, clip=1.0, weight_decay=s.weight_decay)
        self.average = Average(self.network, s.averaging)

    def step(self, features: Tensor, offsets: Tensor, targets: Tensor) -> dict[str, Tensor]:
        loss = self.update(self.loss(self.network(features, self.runtime), offsets, targets))
        self.average.update()
        return {"loss_predictor": loss}

    def epochs(self) -> Iterator[dict[str, Tensor]]:
        return self.batches.epochs(self.step)
