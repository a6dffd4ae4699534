from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.optimize import approx_fprime
from sklearn import metrics as sklearn
from synthetic_run import garch

from gantune.evaluation import samples
from gantune.evaluation.aparch import aparch_parameters, loss_and_gradient
from gantune.evaluation.losses import daily_loss
from gantune.evaluation.memory import decay_exponents
from gantune.evaluation.outcome import Outcome
from gantune.evaluation.registry import metrics_for, score

pytestmark = pytest.mark.usefixtures("built_in_metrics")


def value(name, outcome):
    return score(outcome, [name])[0][name]


def normal_crps(actual):
    """The closed form for a standard normal forecast (Gneiting and Raftery, 2007)."""
    return actual * (2 * stats.norm.cdf(actual) - 1) + 2 * stats.norm.pdf(actual) - np.pi**-0.5


@pytest.fixture
def outcome():
    rng = np.random.default_rng(0)
    actual, draws = rng.standard_t(5, 200), rng.standard_t(5, (200, 8))
    return Outcome(actual, 0.1 * actual + 0.2, span=4, draws=np.sort(draws), trajectories=draws.T)


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("rmse", sklearn.root_mean_squared_error),
        ("mse", sklearn.mean_squared_error),
        ("mae", sklearn.mean_absolute_error),
        ("r2", sklearn.r2_score),
        ("mape", sklearn.mean_absolute_percentage_error),
        ("mse_scaled", lambda actual, point: sklearn.mean_squared_error(actual / 4, point / 4)),
        ("ks_point", lambda actual, point: stats.ks_2samp(actual, point).statistic),
    ],
)
def test_point_metrics_match_scikit_learn_and_scipy(outcome, name, oracle):
    assert value(name, outcome) == pytest.approx(oracle(outcome.actual, outcome.point))


def test_mape_skips_zero_actuals():
    assert value("mape", Outcome(np.array([0.0, 2.0]), np.array([5.0, 1.0]))) == 0.5


def test_crps_of_few_independent_draws_is_unbiased():
    draws = np.sort(np.random.default_rng(0).standard_normal((100_000, 4)))
    actual = np.full(len(draws), 0.7)
    assert value("crps", Outcome(actual, actual, draws=draws)) == pytest.approx(normal_crps(0.7), rel=0.01)


def test_crps_of_quantiles_is_the_closed_form():
    actual = np.linspace(-2, 2, 9)
    draws = np.tile(stats.norm.ppf((np.arange(1000) + 0.5) / 1000), (9, 1))
    losses = daily_loss("crps", Outcome(actual, actual, draws=draws, stratified=True))
    np.testing.assert_allclose(losses, normal_crps(actual), atol=1e-5)


@given(arrays(float, (3, 6), elements=st.floats(-5, 5)), st.booleans())
def test_crps_equals_the_sum_over_pairs(values, stratified):
    actual, draws = values[:, 0], np.sort(values[:, 1:])
    spread = np.abs(draws[:, :, None] - draws[:, None]).sum(axis=(1, 2)) / (25 if stratified else 20)
    expected = np.abs(draws - actual[:, None]).mean(axis=1) - spread / 2
    losses = daily_loss("crps", Outcome(actual, actual, draws=draws, stratified=stratified))
    np.testing.assert_allclose(losses, expected, atol=1e-12)


def test_tail_is_scikit_learns_pinball_loss(outcome):
    draws = np.sort(np.random.default_rng(1).standard_normal((200, 333)))
    expected = [
        sklearn.mean_pinball_loss(outcome.actual, np.quantile(draws, p, axis=1, method="hazen"), alpha=p)
        for p in (0.01, 0.025, 0.05, 0.95, 0.975, 0.99)
    ]
    assert value("tail", replace(outcome, draws=draws)) == pytest.approx(np.mean(expected))


def test_qlike_is_half_the_gamma_deviance_of_variances():
    actual, point = np.random.default_rng(0).uniform(0.5, 2, (2, 50))
    assert value("qlike", Outcome(actual, point)) == pytest.approx(sklearn.mean_gamma_deviance(actual**2, point**2) / 2)


def test_qlike_copes_with_zeros():
    losses = daily_loss("qlike", Outcome(np.array([0.0, 0.0, 3.0, 1.0]), np.array([0.5, 1.0, 0.0, 1.0])))
    assert np.isfinite(losses).all()
    assert 0 == losses[3] < losses[0] < losses[1] < losses[2]


@given(arrays(int, (2, 9), elements=st.integers(-3, 3)), arrays(int, 7, elements=st.integers(-3, 3)))
def test_ks_matches_scipy_even_with_ties(rows, real):
    expected = [stats.ks_2samp(row, real, method="asymp").statistic for row in rows]
    np.testing.assert_allclose(samples.ks_distances(rows, real), expected, atol=1e-12)


@pytest.mark.parametrize("count", [7, 8])
def test_ks_is_the_mean_and_its_p_value_the_median(outcome, count):
    outcome = replace(outcome, trajectories=outcome.trajectories[:count])
    tests = [stats.ks_2samp(row, outcome.actual) for row in outcome.trajectories]
    assert value("ks", outcome) == pytest.approx(np.mean([test.statistic for test in tests]))
    assert value("ks_p", outcome) == pytest.approx(np.median([test.pvalue for test in tests]))


def test_windows_give_ks_alpha_and_beta_without_trajectories():
    rng = np.random.default_rng(0)
    real = rng.standard_normal((3000, 20))
    generated = garch(rng, 3000, 120)[0][:, 100:] * 100
    outcome = Outcome(np.ones(3), np.ones(3), real_windows=real, generated_windows=generated)
    assert value("ks", outcome) == pytest.approx(stats.ks_2samp(real.ravel(), generated.ravel()).statistic)
    sizes = np.abs(generated - real.mean())
    within = [np.corrcoef(sizes[:, :-lag].ravel(), sizes[:, lag:].ravel())[0, 1] for lag in range(1, 20)]
    assert value("beta", outcome) == pytest.approx(decay_exponents(np.array([within]))[0])
    pareto = rng.choice([-1, 1], real.shape) * (rng.pareto(2, real.shape) + 1)
    assert value("alpha", replace(outcome, generated_windows=pareto)) == pytest.approx(3, abs=0.1)


def test_leverage_is_negative_where_falls_raise_volatility():
    def leverage(**process):
        paths = garch(np.random.default_rng(0), 100, 2000, **process)[0]
        return value("leverage", Outcome(paths[0], paths[0], scale=0.01, trajectories=paths))

    assert leverage(alpha=0, leverage=0.2) < -0.1
    assert abs(leverage()) < 0.03


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_aparch_finds_the_optimum_that_arch_does(seed):
    from arch import arch_model

    returns = 100 * garch(np.random.default_rng(seed), 1, 1500, 0.05, leverage=0.1)[0][0]
    expected = arch_model(returns, vol="aparch", o=1).fit(disp="off").params[["beta[1]", "gamma[1]"]]
    assert aparch_parameters(returns) == pytest.approx(expected.tolist(), abs=2e-3)


def test_the_aparch_gradient_is_exact():
    returns, at = np.random.default_rng(0).standard_t(5, 200), np.array([0.02, 0.1, 0.1, 0.3, 0.8, 1.4])
    numerical = approx_fprime(at, lambda at: loss_and_gradient(at, returns)[0])
    np.testing.assert_allclose(loss_and_gradient(at, returns)[1], numerical, atol=1e-5)


def test_aparch_recovers_a_known_process():
    # GJR-GARCH with weights 0.03 and 0.03 + 0.12 is APARCH with (1 + γ)² / (1 - γ)² = 5.
    paths = garch(np.random.default_rng(0), 3, 5000, alpha=0.03, leverage=0.12)[0]
    outcome = Outcome(paths[0], paths[0], trajectories=paths)
    assert value("aparch_beta", outcome) == pytest.approx(0.85, abs=0.03)
    assert value("aparch_gamma", outcome) == pytest.approx((5**0.5 - 1) / (5**0.5 + 1), abs=0.1)
    assert np.isnan(aparch_parameters(paths[0, :50])).all()


def test_units_change_only_the_scores_that_have_units(outcome):
    scaled = replace(outcome, **{name: 1000 * own for name, own in vars(outcome).items() if np.any(own)})
    powers = {"rmse": 1, "mae": 1, "crps": 1, "tail": 1, "mse": 2}
    for name in metrics_for("returns").keys() - {"aparch_beta", "aparch_gamma"}:
        assert value(name, scaled) == pytest.approx(value(name, outcome) * 1000 ** powers.get(name, 0)), name


def test_chunks_change_nothing(outcome, monkeypatch):
    names = ["crps", "ks", "alpha", "beta", "leverage"]
    whole = score(outcome, names)[0]
    monkeypatch.setattr(samples, "CELLS_AT_ONCE", 50)
    assert score(outcome, names)[0] == pytest.approx(whole)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("days", [1, 5, 150])
@pytest.mark.parametrize("fill", [0.0, np.nan, np.inf])
def test_a_collapsed_or_broken_generator_has_no_stylized_facts(days, fill):
    draws = np.full((days, 4), fill)
    outcome = Outcome(np.linspace(-1, 1, days), draws[:, 0], draws=draws, trajectories=draws.T)
    values, reasons = score(outcome, metrics_for("returns"))
    assert set(reasons) == set(pd.Series(values).loc[pd.isna].index)
    assert {"alpha", "beta", "leverage", "aparch_beta"} <= set(reasons)
    assert ("ks" in reasons) == ("crps" in reasons) == (fill != 0)
