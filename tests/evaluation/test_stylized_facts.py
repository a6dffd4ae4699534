import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import curve_fit
from synthetic_run import garch

from gantune.evaluation.facts import band, stylized_facts
from gantune.evaluation.memory import autocorrelations, clustering_exponents, decay_exponents, leverage_curves
from gantune.evaluation.outcome import Outcome
from gantune.evaluation.power_law import tail_exponents
from gantune.evaluation.registry import score
from gantune.evaluation.stability import stability


def test_alpha_and_beta_give_the_published_table(reference_data):
    prices = pd.read_csv(reference_data / "fx_yahoo.csv", index_col=0).loc["2020-01-01":"2024-12-30"]
    for asset, known in json.loads((reference_data / "known-answers.json").read_text())["assets"].items():
        returns = np.diff(np.log(prices[asset].dropna().to_numpy()))
        last = returns[-246:]
        outcome = Outcome(last, last, returns.mean(), returns.std(), trajectories=last[None])
        values = score(outcome, ["alpha", "beta"])[0]
        assert values["alpha"] == pytest.approx(known["alpha_last_246"], abs=2e-4), asset
        # ZAR's optimum is so flat that curve_fit stops at the published 3.444. Converged, it gives 3.4446.
        tolerance = 1e-3 if asset == "ZAR" else 2e-4
        assert values["beta"] == pytest.approx(known["beta_last_246"], abs=tolerance), asset


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("decimals", [12, 1])
def test_alpha_matches_the_powerlaw_package(decimals):
    import powerlaw

    values = np.random.default_rng(1).standard_t(4, 200).round(decimals)
    fit = powerlaw.Fit(values[values > 0], parameter_ranges={"alpha": [1, None]}, verbose=0)
    assert tail_exponents(values[None])[0] == pytest.approx(fit.power_law.alpha, abs=1e-3)


def alpha_by_trying_every_xmin(values):
    fits = []
    for xmin in np.unique(values[values > 0])[:-2]:
        tail = np.sort(values[values >= xmin])
        alpha = 1 + len(tail) / np.log(tail / xmin).sum()
        empirical = np.searchsorted(tail, tail) / len(tail)
        fits.append((np.abs(1 - (tail / xmin) ** (1 - alpha) - empirical).max(), alpha))
    return min(fits)[1]


@given(st.integers(0, 10_000), st.integers(60, 300), st.sampled_from([1, 2, 12]))
def test_ruling_out_candidates_loses_no_better_xmin(seed, days, decimals):
    rows = np.random.default_rng(seed).standard_t(3, (3, days)).round(decimals)
    np.testing.assert_allclose(tail_exponents(rows), [alpha_by_trying_every_xmin(row) for row in rows])


def test_alpha_of_a_long_pareto_sample_is_its_density_exponent():
    values = np.random.default_rng(0).pareto(2.5, (2, 100_000)) + 1
    np.testing.assert_allclose(tail_exponents(values), 3.5, atol=0.05)


def test_autocorrelations_match_pandas():
    rows = np.abs(garch(np.random.default_rng(0), 2, 250)[0])
    expected = [[pd.Series(row).autocorr(lag) for lag in range(1, 101)] for row in rows]
    np.testing.assert_allclose(autocorrelations(rows, 100), expected, atol=1e-10)


@given(st.floats(-1, 4))
def test_beta_of_an_exact_power_law(beta):
    correlations = 0.005 * np.arange(1, 101.0) ** -beta
    correlations[10::7] = -0.3
    assert decay_exponents(correlations[None])[0] == pytest.approx(beta, abs=1e-6)


def test_beta_matches_scipys_least_squares():
    rows, lags = garch(np.random.default_rng(0), 5, 1000)[0], np.arange(1, 101.0)
    for beta, heights in zip(clustering_exponents(rows), autocorrelations(np.abs(rows), 100), strict=True):
        fit = curve_fit(lambda k, a, b: a * k**-b, lags[heights > 0], heights[heights > 0], ftol=1e-14)
        assert beta == pytest.approx(fit[0][1], abs=1e-5)


def test_leverage_by_hand():
    # r = 1, -2, 3: E[r³] = 20/3 and E[r²] = 14/3; E[r(t) r(t+1)²] = (4 - 18) / 2 and E[r(t) r(t+2)²] = 9.
    expected = (np.array([-7, 9]) - 20 / 3) / (14 / 3) ** 2
    np.testing.assert_allclose(leverage_curves(np.array([[1.0, -2, 3]]), 2)[0], expected)


def test_facts_match_pandas():
    returns = pd.Series(garch(np.random.default_rng(0), 1, 400)[0][0])
    facts = {name: own[0] for name, own in stylized_facts(returns.to_numpy()[None], 0, 0.01).items()}
    expected = {
        "mean": returns.mean(),
        "std": returns.std(),
        "skew": returns.skew(),
        "kurtosis": returns.kurt(),
        "autocorrelation": returns.autocorr(),
        "clustering": np.mean([returns.abs().autocorr(lag) for lag in range(1, 11)]),
        "var_95": np.quantile(returns, 0.05, method="hazen"),
        "es_99": returns.nsmallest(4).mean(),
    }
    assert {name: facts[name] for name in expected} == pytest.approx(expected)


def test_a_band_skips_missing_values():
    values = np.random.default_rng(0).standard_normal((60, 3))
    values[::3, 1], values[:, 2] = np.nan, np.nan
    expected = np.nanquantile(values[:, :2], [0.025, 0.5, 0.975], axis=0, method="hazen")
    np.testing.assert_allclose(band(values), np.c_[expected, np.full(3, np.nan)])


@pytest.fixture(scope="module")
def long_paths():
    paths = garch(np.random.default_rng(0), 21, 2520)[0]
    return paths[1:], paths[0] - paths[0].mean()


def test_the_true_process_is_stable(long_paths):
    state = stability(*long_paths)
    assert not (state.exploded.any() or state.drifts or state.wrong_volatility)


def test_drift_is_told_from_the_historys_own(long_paths):
    paths, real = long_paths
    assert stability(paths + 0.001, real).drifts
    assert not stability(paths + 0.001, real).drifts_as_history_did
    assert stability(paths + 0.001, real + 0.001).drifts_as_history_did


@pytest.mark.filterwarnings("error")
def test_explosions_are_counted_and_left_out(long_paths):
    paths, real = long_paths[0].copy(), long_paths[1]
    paths[0, 2000:], paths[1, 5], paths[2, -300:] = np.inf, np.nan, paths[2, -300:] * 50
    state = stability(paths, real)
    assert list(np.flatnonzero(state.exploded)) == [0, 1, 2]
    assert state.volatility == pytest.approx(1, abs=0.1)
