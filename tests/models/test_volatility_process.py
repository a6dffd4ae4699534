import numpy as np
import pytest
from arch import arch_model
from arch.univariate.base import ARCHModelResult
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from small_runs import garch_returns

from gantune.models.base import FitFailed
from gantune.models.volatility_process import ARCH_OPTIONS, decayed_sum, fit_process

RETURNS = garch_returns(np.random.default_rng(0).standard_t(6, 5000) / np.sqrt(1.5), alpha=0.1, beta=0.85)


@given(st.lists(st.floats(0, 100), min_size=1, max_size=80), st.floats(0, 1))
def test_the_decayed_sum_is_a_first_order_filter(values, decay):
    expected = lfilter([1], [1, -decay], values)
    np.testing.assert_allclose(decayed_sum(np.array(values[1:]), decay, values[0]), expected, atol=1e-9)


def test_a_fit_recovers_known_parameters():
    process = fit_process(RETURNS)
    assert (process.rise, process.beta) == pytest.approx((0.1, 0.85), abs=0.03)
    assert process.nu == pytest.approx(6, abs=1.2)


@pytest.mark.parametrize("family", ARCH_OPTIONS)
def test_the_filter_gives_archs_volatility_and_next_day_forecast(family):
    returns = RETURNS[:1000]
    process = fit_process(returns, family)
    fit = arch_model(np.round(returns / process.scale, 9), dist="t", **ARCH_OPTIONS[family]).fit(disp="off")
    expected = np.append(fit.conditional_volatility, np.sqrt(fit.forecast().variance.iloc[-1, 0]))
    np.testing.assert_allclose(process.volatility(process.powers(returns)), expected * process.scale, rtol=1e-6)


def test_a_fit_that_does_not_converge_fails_with_its_reason(monkeypatch):
    monkeypatch.setattr(ARCHModelResult, "convergence_flag", 9)
    with pytest.raises(FitFailed, match="gjr-garch fit did not converge"):
        fit_process(RETURNS[:300], "gjr-garch")
