import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from gantune.evaluation.backtests import coverage_p_values
from gantune.evaluation.outcome import Outcome
from gantune.evaluation.risk import distribution_columns, pit, risk_scores

QUANTILES = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)


def normal_forecasts(actual):
    return Outcome(actual, 0 * actual, draws=np.tile(QUANTILES, (len(actual), 1)), stratified=True)


def test_columns_of_a_normal_forecast_are_the_closed_forms():
    columns = distribution_columns(QUANTILES[None], [0.95, 0.975])
    expected = {f"q{percent:02}": stats.norm.ppf(percent / 100) for percent in (1, 5, 25, 50, 75, 95, 99)}
    for name, p in (("95", 0.05), ("97.5", 0.025)):
        expected |= {f"var_{name}": stats.norm.ppf(p), f"es_{name}": -stats.norm.pdf(stats.norm.ppf(p)) / p}
    assert {name: own[0] for name, own in columns.items()} == pytest.approx(expected, abs=0.004)


@given(arrays(float, st.tuples(st.just(2), st.integers(1, 50)), elements=st.floats(-9, 9)))
def test_shortfall_is_never_above_var_nor_var_above_a_lower_levels(draws):
    columns = distribution_columns(np.sort(draws), [0.9, 0.999])
    assert (columns["es_90"] <= columns["var_90"] + 1e-12).all()
    assert (columns["var_99.9"] <= columns["var_90"] + 1e-12).all()


def test_pit_is_the_forecast_cdf_and_never_0_or_1():
    actual = np.array([-9, -1, 0.3, 2, 9])
    values = pit(normal_forecasts(actual))
    np.testing.assert_allclose(values, stats.norm.cdf(actual), atol=1e-3)
    assert values[0] > 0
    assert values[-1] < 1


def test_backtests_match_scipys_g_tests():
    breached = np.random.default_rng(0).random(500) < 0.08
    rate = stats.power_divergence([breached.sum(), (~breached).sum()], [25, 475], lambda_=0)
    transitions = stats.contingency.crosstab(breached[:-1], breached[1:]).count
    runs = stats.chi2_contingency(transitions, correction=False, lambda_=0)
    expected = rate.pvalue, stats.chi2.sf(rate.statistic + runs.statistic, 2)
    assert coverage_p_values(breached, 0.05) == pytest.approx(expected)


def test_no_breach_at_all_is_still_tested():
    expected = stats.chi2.sf(-2 * 250 * np.log(0.99), [1, 2])
    assert coverage_p_values(np.zeros(250, dtype=bool), 0.01) == pytest.approx(tuple(expected))


def test_only_christoffersen_sees_breaches_in_a_run():
    kupiec, christoffersen = coverage_p_values(np.arange(200) // 10 == 4, 0.05)
    assert kupiec == pytest.approx(1)
    assert christoffersen < 1e-6


def test_a_right_forecast_passes_and_a_narrow_one_fails():
    actual = np.random.default_rng(0).standard_normal(2000)
    right, narrow = (risk_scores(normal_forecasts(scale * actual), [0.99]) for scale in (1, 1.5))
    assert right["breach_rate_99"] == np.mean(actual < stats.norm.ppf(0.01))
    assert (right["generated_var_99"], right["generated_es_99"]) == pytest.approx((-2.326, -2.665), abs=0.01)
    for test in ("kupiec_p_99", "christoffersen_p_99", "pit_p"):
        assert narrow[test] < 0.001 < 0.05 < right[test]


def test_a_point_forecast_has_no_risk_scores():
    assert risk_scores(Outcome(np.ones(3), np.ones(3)), [0.99]) == {}
