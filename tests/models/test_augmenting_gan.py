import numpy as np
import pytest
import torch
from forecasting_data import SMALL_GAN, dated, lead_and_lag, problems
from scipy.spatial.distance import cdist
from scipy.stats import ks_2samp

from gantune.models.base import FitFailed, Runtime
from gantune.models.forecasting.augmentation import Augmenter, TrainingWindows
from gantune.models.forecasting.gan import GanSettings, WindowGan, new_generator
from gantune.models.forecasting.gan_losses import wasserstein_terms
from gantune.models.forecasting.gan_networks import CRITICS, GENERATORS
from gantune.models.forecasting.level_encoding import LevelEncoder
from gantune.models.hardware import prepare_runtime


def coupled_changes(rows, seed):
    """a = 0.6 a' + e and b = 0.5 a' - 0.3 b' + 0.5 e + f, with t errors. A prime marks the row before."""
    errors, changes = np.random.default_rng(seed).standard_t(6, (rows, 2)), np.zeros((rows, 2))
    for row in range(1, rows):
        changes[row] = [[0.6, 0], [0.5, -0.3]] @ changes[row - 1] + [[1, 0], [0.5, 1]] @ errors[row]
    return changes


def correlations(windows, lag):
    """Of each series with each one `lag` steps later."""
    early, late = windows[:, : windows.shape[1] - lag].reshape(-1, 2), windows[:, lag:].reshape(-1, 2)
    return np.corrcoef(early.T, late.T)[:2, 2:]


@pytest.mark.slow
def test_a_wgan_with_default_settings_learns_a_known_law_and_copies_nothing():
    problem = problems(dated(coupled_changes(2500, 0).cumsum(axis=0)).add_prefix("s"), "levels")[0]
    real, augmenter, runtime = TrainingWindows(LevelEncoder.fit(problem, 20), problem), Augmenter(), prepare_runtime(0)
    generated = augmenter.generate(augmenter.run([problem], runtime)[0], real, np.arange(len(real.origins)), runtime)
    fresh = coupled_changes(21 * 2000, 1).reshape(2000, 21, 2)
    for series in range(2):
        assert ks_2samp(generated[:, :, series].ravel(), fresh[:, :, series].ravel()).statistic < 0.05
        assert generated[:, :, series].std() == pytest.approx(fresh[:, :, series].std(), rel=0.1)
    for lag in range(4):
        np.testing.assert_allclose(correlations(generated, lag), correlations(fresh, lag), atol=0.08)
    # Generated windows keep as far from the training ones as new real windows do.
    nearest, usual = (cdist(w.reshape(len(w), -1), real.moves.reshape(-1, 42)).min(axis=1) for w in (generated, fresh))
    assert np.median(nearest) == pytest.approx(np.median(usual), rel=0.1)
    assert nearest.min() > 0.7 * usual.min()


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_generator_starts_as_white_noise_with_the_series_covariance(kind):
    torch.manual_seed(0)
    mixing = torch.tensor([[1.0, 0.0], [1.0, 0.5]])
    generator = new_generator(6, mixing, 1, GanSettings(generator=kind))
    windows = generator(torch.randn(5000, generator.noise_size), torch.ones(5000, 1)).detach()
    np.testing.assert_allclose(windows.flatten(1).T.cov(), torch.block_diag(*[mixing @ mixing.T] * 6), atol=0.1)


def critic_and_windows(kind, precision="float32"):
    critic = CRITICS[kind](12, 3, 2, 8, 2, prepare_runtime(0, precision))
    return critic, *torch.randn(3, 32, 12, 3), torch.randn(32, 2)


@pytest.mark.parametrize("kind", CRITICS)
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0.01), ("bfloat16", 0.15)])
def test_the_penalty_and_its_gradient_match_autograds(kind, precision, tolerance):
    def with_gradient(penalty, critic):
        return penalty.item(), torch.cat(
            [each.flatten() for each in torch.autograd.grad(penalty, [*critic.parameters()][:-1])]
        )

    critic, _, _, mixed, conditions = critic_and_windows(kind)
    (slope,) = torch.autograd.grad(critic(mixed.requires_grad_(), conditions).sum(), mixed, create_graph=True)
    exact, exact_gradient = with_gradient((slope.norm(dim=(1, 2)) - 1).square().mean(), critic)
    critic, *inputs = critic_and_windows(kind, precision)
    penalty, gradient = with_gradient(wasserstein_terms(critic, *inputs)[1], critic)
    assert penalty == pytest.approx(exact, rel=tolerance)
    assert (gradient - exact_gradient).norm() < tolerance * exact_gradient.norm()


class FirstDerivativeOnly(torch.autograd.Function):
    """Stands in for cuDNN's LSTM, whose backward pass cannot be differentiated."""

    @staticmethod
    def forward(context, states):
        return states.clone()

    @staticmethod
    def backward(context, gradient):
        if torch.is_grad_enabled():
            raise NotImplementedError("no second derivative")
        return gradient


def test_the_lstm_critic_needs_no_second_derivative():
    windows = np.random.default_rng(0).standard_normal((40, 6, 2))
    gan = WindowGan(windows, np.zeros((40, 1)), GanSettings(**SMALL_GAN), prepare_runtime(0, "float32"))
    gan.critic.lstm.register_forward_hook(
        lambda _, inputs, outputs: (FirstDerivativeOnly.apply(outputs[0]), outputs[1])
    )
    assert gan.step().isfinite().all()
    mixed = gan.windows.clone().requires_grad_()
    with pytest.raises(NotImplementedError):
        torch.autograd.grad(gan.critic(mixed, gan.conditions).sum(), mixed, create_graph=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [{}, {"wasserstein": False}, {"generator": "dense", "critic": "dense", "gan_optimizer": "rmsprop"}],
)
def test_a_gan_trains_with_no_host_syncs(settings):
    windows = np.random.default_rng(0).standard_normal((16, 3, 2))
    gan = WindowGan(windows, np.zeros((16, 1)), GanSettings(critic_steps=1, **settings), Runtime("meta"))
    assert gan.step().is_meta


def test_a_collapsed_generator_fails_with_that_reason(monkeypatch):
    def collapse(gan):
        gan.average.network.filter.weight.zero_()
        return []

    monkeypatch.setattr(WindowGan, "epochs", collapse)
    with pytest.raises(FitFailed, match="collapsed"):
        Augmenter(**SMALL_GAN).run(problems(lead_and_lag(), "levels")[:1], prepare_runtime(0))


def test_a_shortened_fit_says_how_much_longer_the_real_one_is():
    short, times_longer = Augmenter(gan_epochs=50).shortened()
    assert short.gan_epochs * times_longer == 50 > 10 * short.gan_epochs
