from dataclasses import replace

import numpy as np
import pytest
import torch
from forecasting_data import SMALL_GAN, dated, forecast, lead_and_lag, problems, rmse, trained
from small_runs import as_prices, experiment_on, garch_prices, garch_returns

from gantune.models.base import FitFailed, Runtime
from gantune.models.forecasting import encoding, garch_input
from gantune.models.forecasting.encoders import ENCODERS
from gantune.models.forecasting.level_inputs import usable_columns
from gantune.models.forecasting.predictors import LOSSES, PREDICTORS, PredictorSettings, PredictorTraining
from gantune.models.registry import find_model, models_for

PRICES = garch_prices(["A", "B"], 260)
CASES = [
    *(("levels", name, {}) for name in ("last-value", "arima", "svr", "ann", "garch-bilstm-ann-wgan")),
    ("levels", "lstm-gan", {"predict": "level", "horizon": 4}),
    *(("volatility", name, {}) for name in ("last-value", "ewma", "har", "garch", "garch-lstm-ann-gan")),
    ("volatility", "bilstm-wgan", {"target": "trailing", "target_window": 22}),
]


def small(name):
    return SMALL_GAN if name.endswith("gan") else {}


@pytest.mark.parametrize("task", ENCODERS)
def test_every_composed_name_is_registered(task):
    names = {f"{garch}{name}{gan}" for garch in ("", "garch-") for name in PREDICTORS for gan in ("", "-gan", "-wgan")}
    assert len(names) == 30
    assert names < set(models_for(task))


@pytest.mark.parametrize(("task", "name", "options"), CASES)
def test_a_model_restores_ignores_the_future_and_keeps_the_datas_unit(task, name, options):
    fitting, scored = problems(PRICES, task, **options)
    model = trained(task, name, fitting, **small(name))
    expected = forecast(model, scored)

    restored = find_model(task, name).build(small(name), Runtime())
    restored.restore(model.state())
    np.testing.assert_array_equal(forecast(restored, scored), expected)

    last = scored.origins[9]
    past = replace(
        scored, values=scored.values[: last + 1], dates=scored.dates[: last + 1], origins=scored.origins[:10]
    )
    np.testing.assert_allclose(forecast(model, replace(past, target=None)), expected[:10], rtol=1e-6)

    fitting, scored = problems(1000 * PRICES, task, **options)
    unit = 1000 if task == "levels" else 1
    np.testing.assert_allclose(
        forecast(trained(task, name, fitting, **small(name)), scored), unit * expected, rtol=1e-3
    )


@pytest.mark.parametrize(("task", "options"), [("levels", {"horizon": 3}), *((t, o) for t, _, o in CASES[-2:])])
def test_real_moves_give_the_real_targets_by_the_rule_for_generated_ones(task, options):
    problem = problems(PRICES, task, **options)[0]
    encoder, origins = ENCODERS[task].fit(problem, 20), problem.origins_with(20)
    moves = encoder.real_moves(problem, origins, problem.options["horizon"])
    np.testing.assert_allclose(encoder.targets(problem, origins, moves), problem.target[origins])


@pytest.mark.parametrize("task", ENCODERS)
def test_a_generated_window_is_encoded_as_if_it_had_really_happened(task):
    other = PRICES.copy()
    other.iloc[131:] *= np.exp(0.01 * np.random.default_rng(0).standard_normal((129, 2)).cumsum(axis=0))
    real, alternative = problems(PRICES, task)[0], problems(other, task)[0]
    encoder, origins = trained(task, "garch-ann", real, epochs=0).encoder, np.array([149])
    moves = encoder.real_moves(alternative, origins, real.options["horizon"])
    generated, happened = encoder.examples(real, origins, moves[:, :20]), encoder.real_examples(alternative, origins)
    for field in ("features", "offset", "unit"):
        np.testing.assert_allclose(getattr(generated, field), getattr(happened, field), rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(encoder.targets(real, origins, moves), alternative.target[origins])


@pytest.fixture(scope="module")
def led():
    """A follower's rows to fit on and to score, and the lowest RMSE from its own past alone."""
    fitting, scored = problems(lead_and_lag(1200), "levels")
    return fitting, scored, min(rmse(trained("levels", name, fitting), scored) for name in ("last-value", "arima"))


@pytest.mark.slow
@pytest.mark.parametrize("name", [*PREDICTORS, "garch-lstm-ann", "bilstm-wgan", "ann-gan"])
def test_a_predictor_with_default_settings_finds_a_leading_series(led, name):
    fitting, scored, best_baseline = led
    # The slowest fit is cut short. The default one has a test of its own.
    shortened = {"gan_epochs": 8} if name.endswith("wgan") else {}
    ratio = rmse(trained("levels", name, fitting, epochs=20, **shortened), scored) / best_baseline
    assert 0.55 < ratio < 0.72


@pytest.mark.slow
def test_a_volatility_network_finds_that_falls_raise_volatility():
    returns = np.random.default_rng(0).standard_normal(2000)
    for day in range(1, len(returns)):
        returns[day] *= 2 if returns[day - 1] < 0 else 0.7
    fitting, scored = problems(as_prices({"A": 0.01 * returns}), "volatility", horizon=1)
    network = rmse(trained("volatility", "lstm-ann", fitting, epochs=12), scored)
    assert network < 0.93 * min(rmse(trained("volatility", name, fitting), scored) for name in ("har", "garch"))


@pytest.mark.slow
def test_predicting_the_level_learns_a_seasonal_series():
    rng = np.random.default_rng(0)
    fitting, scored = problems(
        dated({"A": np.sin(np.arange(600) / 2) + rng.normal(0, 0.1, 600)}), "levels", predict="level"
    )
    assert rmse(trained("levels", "ann", fitting, epochs=20), scored) < 0.17


def test_a_long_history_is_thinned_for_training_and_forecast_in_parts(monkeypatch):
    fitting, scored = problems(PRICES, "levels")
    model = trained("levels", "ann", fitting)
    at_once = forecast(model, scored)
    monkeypatch.setattr(encoding, "MOST_WINDOWS", 20)
    np.testing.assert_allclose(forecast(model, scored), at_once, rtol=1e-7)
    assert 15 < trained("levels", "ann", fitting).training.batches.rows <= 20


def test_an_untrained_network_repeats_the_last_value_exactly():
    fitting, scored = problems(PRICES, "levels")
    np.testing.assert_array_equal(
        forecast(trained("levels", "bilstm", fitting, 0), scored), scored.series[scored.origins]
    )


def test_synthetic_rows_change_nothing_else_about_training():
    fitting = problems(PRICES, "levels")[0]
    plain, half = (
        trained("levels", "lstm", fitting, 0),
        trained("levels", "lstm-wgan", fitting, 0, synthetic=0.5, **SMALL_GAN),
    )
    assert half.training.batches.rows == 2 * plain.training.batches.rows
    assert half.steps_per_epoch == plain.steps_per_epoch
    np.testing.assert_equal(half.state(), plain.state())


def test_a_share_of_zero_is_the_plain_model_and_needs_no_gan():
    fitting = problems(PRICES, "levels")[0]
    assert find_model("levels", "ann-wgan").shared_fits({"synthetic": 0.0}) == {}
    np.testing.assert_equal(
        trained("levels", "ann-wgan", fitting, synthetic=0.0).state(), trained("levels", "ann", fitting).state()
    )


@pytest.mark.parametrize("name", ["last-value", "ewma", "har", "garch-ann-gan"])
def test_volatility_stays_positive_when_prices_stand_still(name):
    returns = garch_returns(np.random.default_rng(0).standard_normal(300))
    returns[60:110] = returns[250:] = 0
    fitting, scored = problems(as_prices({"A": returns}), "volatility")
    assert (forecast(trained("volatility", name, fitting, **small(name)), scored) > 0).all()


def test_one_crash_does_not_raise_the_volatility_forecast_for_months():
    returns = np.random.default_rng(0).normal(0, 0.01, 500)
    returns[340] = -0.5
    fitting, scored = problems(as_prices({"A": returns}), "volatility")
    assert forecast(trained("volatility", "ann", fitting, epochs=0), scored).mean() < 0.012


def test_inputs_that_start_late_or_never_move_do_no_harm():
    prices = lead_and_lag(260).assign(late=PRICES["A"].to_numpy(), pegged=1.0)
    prices.loc[prices.index[:110], "late"] = np.nan
    prices.loc[prices.index[-1], "pegged"] = 2.0
    experiment = experiment_on(prices, task="levels", data={"assets": ["follower"], "inputs": list(prices)})
    fitting, scored = experiment.problems("follower", "final")
    model = trained("levels", "lstm-wgan", fitting, **SMALL_GAN)
    assert list(model.encoder.fitted["columns"]) == [0, 1, 2, 3]
    assert not model.encoder.real_examples(fitting, np.array([109])).features[:, :, [3, 7]].any()
    assert np.isfinite(forecast(model, scored)).all()


def test_drop_correlated_drops_a_duplicate_but_not_a_leader():
    walk = np.random.default_rng(0).standard_normal((2, 2001)).cumsum(axis=1)
    own, leader, other = walk[0, :-1], walk[0, 1:], walk[1, 1:]
    values = np.column_stack([own, -3 * own + 0.01 * other, leader, other, 2 * other])
    assert np.corrcoef(own, leader)[0, 1] > 0.99
    assert list(usable_columns(values, 0.98)) == [0, 2, 3]
    assert list(usable_columns(values, None)) == [0, 1, 2, 3, 4]


def test_the_garch_input_survives_a_failed_fit(monkeypatch):
    def fail(values):
        raise FitFailed("the garch fit did not converge")

    monkeypatch.setattr(garch_input, "fit_process", fail)
    fitting, scored = problems(lead_and_lag() - 500, "levels")
    assert np.isfinite(forecast(trained("levels", "garch-ann", fitting), scored)).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", PREDICTORS)
@pytest.mark.parametrize("loss", [("levels", "auto"), ("volatility", "auto")])
def test_a_predictor_trains_with_no_host_syncs(name, loss):
    columns = [np.zeros((8, 3, 2)), np.zeros(8), np.ones(8)]
    training = PredictorTraining(columns, 8, LOSSES[loss], PredictorSettings(name, window=3), Runtime("meta"))
    assert next(training.epochs())["loss_predictor"].device == torch.device("meta")
