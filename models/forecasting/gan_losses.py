"""The terms of an augmenting GAN's losses: the Wasserstein distance, its gradient penalty, and matched moments."""

import torch
from torch import Tensor, nn

from .gan_networks import lagged

MATCHED_LAGS = 6
MOST_MEASURED_WINDOWS = 4096
# Long enough to stand above the rounding of bfloat16 and of cuDNN's TF32, and short beside a window's norm.
DIFFERENCE_STEP = 0.15


def steepest_directions(critic: nn.Module, windows: Tensor, conditions: Tensor) -> Tensor:
    """For each window, the unit vector along which the critic's score rises fastest."""
    windows = windows.detach().requires_grad_()
    (gradient,) = torch.autograd.grad(critic(windows, conditions).sum(), windows)
    return gradient / gradient.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)


def wasserstein_terms(
    critic: nn.Module, real: Tensor, fake: Tensor, mixed: Tensor, conditions: Tensor
) -> tuple[Tensor, Tensor]:
    """The critic's distance between real and fake, and the penalty mean (‖∇ critic(mixed)‖ - 1)².

    The gradient's norm is the slope along its own direction, which a central difference gives. That takes
    first derivatives only: cuDNN's LSTM has no second. All four sets of windows share one pass.
    """
    step = DIFFERENCE_STEP * steepest_directions(critic, mixed, conditions)
    scores = critic(torch.cat([real, fake, mixed + step, mixed - step]), conditions.repeat(4, 1))
    on_real, on_fake, ahead, behind = scores.view(4, -1)
    return (on_real - on_fake).mean(), ((ahead - behind) / (2 * DIFFERENCE_STEP) - 1).square().mean()


def lagged_covariances(windows: Tensor) -> Tensor:
    """Of every series' moves and their sizes with every other's, at the first few lags."""
    both = torch.cat([windows, windows.abs()], dim=2)
    pairs = lagged(both - both.mean(dim=(0, 1)), min(MATCHED_LAGS, both.shape[1])).flatten(0, 1)
    return pairs.T @ pairs[:, -both.shape[2] :] / len(pairs)


class Moments:
    """What a critic takes long to notice, and a predictor would learn at once if it were wrong."""

    def __init__(self, windows: Tensor, batch_size: int) -> None:
        windows = windows[:: -(-len(windows) // MOST_MEASURED_WINDOWS)]
        self.covariances = lagged_covariances(windows)
        ascending, count = windows.flatten(0, 1).T.sort().values, batch_size * windows.shape[1]
        ranks = (2 * torch.arange(count, device=windows.device) + 1) * ascending.shape[1] // (2 * count)
        self.quantiles = ascending[:, ranks]

    def distance(self, batch: Tensor) -> Tensor:
        marginals = (batch.flatten(0, 1).T.sort().values - self.quantiles).square().mean(1).sum()
        return marginals + (lagged_covariances(batch) - self.covariances).square().sum()
