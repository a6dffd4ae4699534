from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from small_runs import as_prices, experiment_on
from torch import nn

from gantune.models.calibration import calibrated, fit_calibration
from gantune.models.fingan_networks import Judge, LastStep
from gantune.models.hardware import prepare_runtime
from gantune.models.losses import ensemble_crps, quantile_crps
from gantune.models.registry import find_model
from gantune.models.training import Average, Batches, Updater

STANDARD_NORMAL_CRPS_AT_ZERO = (np.sqrt(2) - 1) / np.sqrt(np.pi)


def test_the_last_step_shortcut_equals_a_full_bidirectional_layer():
    torch.manual_seed(0)
    full, short = nn.LSTM(3, 4, batch_first=True, bidirectional=True), LastStep(3, 4, bidirectional=True)
    short.onward.load_state_dict({name: value for name, value in full.state_dict().items() if "reverse" not in name})
    without_forget_gate = [*range(4), *range(8, 16)]
    short.backward_gates.weight.data = full.weight_ih_l0_reverse.data[without_forget_gate]
    short.backward_gates.bias.data = (full.bias_ih_l0_reverse + full.bias_hh_l0_reverse).data[without_forget_gate]
    sequence = torch.randn(5, 7, 3)
    torch.testing.assert_close(short(sequence), full(sequence)[0][:, -1])


def test_the_closed_form_slope_equals_autograds():
    torch.manual_seed(0)
    candidates = torch.randn(6, 3, requires_grad=True)
    scores, slopes = Judge(4, 8, dropout=0.3)(torch.randn(6, 4), candidates)
    torch.testing.assert_close(slopes, torch.autograd.grad(scores.sum(), candidates)[0])


def test_both_crps_losses_give_the_normal_distributions_closed_form():
    torch.manual_seed(0)
    assert ensemble_crps(torch.randn(200_000, 2), torch.zeros(200_000, 1)) == pytest.approx(
        STANDARD_NORMAL_CRPS_AT_ZERO, abs=0.003
    )
    ranks = (torch.arange(1000)[None] + 0.5) / 1000
    assert quantile_crps(torch.special.ndtri(ranks), ranks, torch.zeros(1, 1)) == pytest.approx(
        STANDARD_NORMAL_CRPS_AT_ZERO, abs=1e-4
    )


def test_an_epoch_shows_every_row_in_batches_of_one_size():
    batches = [batch for (batch,) in Batches([torch.arange(10)], 4)]
    assert [len(batch) for batch in batches] == [4, 4, 4]
    assert set(torch.cat(batches).tolist()) == set(range(10))


def test_the_fused_update_equals_plain_adam_with_clipping():
    torch.manual_seed(0)
    ours, sequence = nn.LSTM(2, 3, batch_first=True), torch.randn(4, 5, 2)
    plain = nn.LSTM(2, 3, batch_first=True)
    plain.load_state_dict(ours.state_dict())
    update, adam = Updater.adam(ours, 0.1, clip=1.0), torch.optim.Adam(plain.parameters(), 0.1)
    latest = Average(ours, decay=0)
    for _ in range(3):
        update(ours(sequence)[0].square().sum())
        latest.update()
        adam.zero_grad()
        plain(sequence)[0].square().sum().backward()
        nn.utils.clip_grad_norm_(plain.parameters(), 1.0)
        adam.step()
    torch.testing.assert_close(latest.network.state_dict(), plain.state_dict(), atol=1e-4, rtol=1e-4)


@pytest.mark.slow
def test_the_generators_spread_follows_a_planted_volatility():
    """With `local_scale` off and a rule that depends on the sign, only the networks can have learnt it."""
    rng, returns = np.random.default_rng(0), [0.01]
    for _ in range(2500):
        returns.append(rng.normal(0, 0.03 if returns[-1] < 0 else 0.01))
    fitting, scored = experiment_on(as_prices({"A": returns})).problems("A", "final")
    settings = {"local_scale": 0.0, "window": 5, "generator_lr": 5e-3}
    model = find_model("returns", "fingan-bilstm").build(settings, prepare_runtime(0))
    model.start(fitting, {})
    list(islice(model.epochs(), 60))
    origins = scored.origins[:100]
    spread = model.predict(scored, origins, 0, precise=True).draws.std(axis=1)
    after_fall = scored.series[origins] < 0
    assert np.median(spread[after_fall]) == pytest.approx(0.03, rel=0.2)
    assert np.median(spread[~after_fall]) == pytest.approx(0.01, rel=0.3)


@given(seed=st.integers(0, 1000), freedom=st.floats(2.5, 30), width=st.floats(0.3, 3))
def test_calibrated_draws_have_the_real_quantiles_and_keep_every_rank(seed, freedom, width):
    rng = np.random.default_rng(seed)
    generated, real = np.sort(width * rng.uniform(-1, 2, 2001)), rng.standard_t(freedom, 1000)
    stretched = calibrated(generated, fit_calibration(generated, real))
    assert (np.diff(stretched) > -1e-12).all()
    np.testing.assert_allclose(np.quantile(stretched, [0.01, 0.5, 0.99]), np.quantile(real, [0.01, 0.5, 0.99]))


def test_calibration_does_not_hide_a_collapse():
    rng = np.random.default_rng(0)
    generated = 0.01 * rng.standard_normal(2000)
    np.testing.assert_array_equal(
        calibrated(generated, fit_calibration(generated, rng.standard_normal(500))), generated
    )
