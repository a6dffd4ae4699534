"""The losses of a conditional generator of one value."""

import torch
from torch import Tensor


def ensemble_crps(draws: Tensor, actual: Tensor) -> Tensor:
    """The unbiased CRPS of independent draws, shape (rows, draws ≥ 2), against `actual`, shape (rows, 1)."""
    count = draws.shape[1]
    spread = (draws[:, :, None] - draws[:, None, :]).abs().mean() * count / (count - 1)
    return (draws - actual).abs().mean() - spread / 2


def quantile_crps(quantiles: Tensor, ranks: Tensor, actual: Tensor) -> Tensor:
    """The CRPS as twice the mean quantile loss, for a generator that knows the rank of each draw."""
    miss = actual - quantiles
    return 2 * torch.maximum(ranks * miss, (ranks - 1) * miss).mean()


def least_squares(scores: Tensor, label: float) -> Tensor:
    """LSGAN's loss (Mao and others, 2017): real is 1 and generated is 0."""
    return (scores - label).square().mean()
