import numpy as np
import pytest
from forecasting_data import dated, forecast, lead_and_lag, problems, rmse, trained
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from small_runs import as_prices, garch_prices

from gantune.data.volatility import VolatilityTarget
from gantune.models.forecasting.arima import stable_polynomial


@given(st.lists(st.floats(-3, 3), min_size=1, max_size=3))
def test_any_numbers_give_a_stable_polynomial(free):
    assert (np.abs(np.roots(stable_polynomial(np.array(free)))) < 1).all()


@pytest.mark.parametrize(("ar", "ma", "order"), [([1, -0.7], [1, 0.4], (1, 0, 1)), ([1, -1], [1, -0.5], (0, 1, 1))])
def test_arima_finds_the_order_and_agrees_with_statsmodels(ar, ma, order):
    from statsmodels.tsa.arima.model import ARIMA

    series = 10 + lfilter(ma, ar, np.random.default_rng(0).standard_normal(1200))
    fitting, scored = problems(dated({"A": series}), "levels", horizon=3)
    model = trained("levels", "arima", fitting)
    np.testing.assert_allclose(np.r_[model.process.ar, model.process.ma], [*ar, *ma], atol=0.06)
    oracle = ARIMA(fitting.series, order=order).fit().apply(series[:-3]).forecast(3)[-1]
    assert forecast(model, scored)[-1] == pytest.approx(oracle, abs=0.05)


def test_arima_of_a_random_walk_is_the_last_value():
    fitting, scored = problems(lead_and_lag(600), "levels", horizon=2)
    np.testing.assert_array_equal(forecast(trained("levels", "arima", fitting), scored), scored.series[scored.origins])


def test_svr_finds_a_leading_series():
    fitting, scored = problems(lead_and_lag(600), "levels")
    assert rmse(trained("levels", "svr", fitting), scored) < 0.8 * rmse(
        trained("levels", "last-value", fitting), scored
    )


@pytest.mark.parametrize(("horizon", "span", "trailing"), [(1, 5, True), (3, 8, True), (6, 4, True), (5, 5, False)])
def test_known_returns_enter_a_forecast_as_they_do_the_expected_target(horizon, span, trailing):
    rng, target = np.random.default_rng(0), VolatilityTarget(horizon, span, trailing)
    past = 1 + rng.standard_normal((1, span))
    futures = np.hstack([past.repeat(50_000, axis=0), 2 * rng.standard_normal((50_000, horizon))])
    assert target.forecast(past, 4.0)[0] ** 2 == pytest.approx(np.mean(target.measure(futures) ** 2), rel=0.02)


def test_garch_agrees_with_archs_own_forecast():
    from arch import arch_model

    fitting, scored = problems(garch_prices(["A"], 800), "volatility")
    fit = arch_model(100 * scored.series, dist="t").fit(last_obs=len(fitting.series), disp="off")
    variance = fit.forecast(horizon=5, start=scored.origins[0]).variance.mean(axis=1)[:-5]
    expected = np.sqrt(variance + fit.params["mu"] ** 2) / 100
    np.testing.assert_allclose(forecast(trained("volatility", "garch", fitting), scored), expected, rtol=0.01)


@pytest.mark.parametrize("name", ["ewma", "har"])
def test_a_fitted_baseline_is_nearly_as_good_as_the_true_garch(name):
    fitting, scored = problems(garch_prices(["A"], 2000), "volatility")
    errors = {each: rmse(trained("volatility", each, fitting), scored) for each in (name, "garch", "last-value")}
    assert errors[name] < min(1.1 * errors["garch"], errors["last-value"])


def test_har_of_independent_returns_is_their_deviation():
    fitting, scored = problems(as_prices({"A": np.random.default_rng(0).normal(0, 0.01, 2000)}), "volatility")
    np.testing.assert_allclose(forecast(trained("volatility", "har", fitting), scored), 0.01, rtol=0.08)
