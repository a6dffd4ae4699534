import numpy as np
import pytest
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests

from gantune.evaluation.significance import confidence_set, diebold_mariano, hac_lags, holm


@pytest.mark.parametrize("horizon", [1, 5])
def test_the_variance_is_statsmodels_newey_west_with_a_small_sample_correction(horizon):
    differences = np.convolve(np.random.default_rng(0).normal(0.1, 1, 300), np.ones(3), "valid")
    days, lags = len(differences), hac_lags(len(differences), horizon)
    fit = OLS(differences, np.ones(days)).fit(cov_type="HAC", cov_kwds={"maxlags": lags})
    overlaps = np.arange(1 - horizon, horizon)
    kept = np.average(1 - np.abs(overlaps) / (lags + 1), weights=horizon - np.abs(overlaps))
    error = fit.bse[0] * np.sqrt(days / (days - lags - 1) / kept)
    test = diebold_mariano(differences, horizon)
    assert lags >= horizon - 1
    assert test.standard_error == pytest.approx(error)
    assert test.p_value == pytest.approx(2 * stats.t.sf(abs(fit.params[0]) / error, 1.5 * days / (lags + 1)))


@pytest.mark.parametrize("horizon", [1, 5, 21])
def test_overlapping_targets_give_few_false_wins(horizon):
    sums = np.random.default_rng(0).standard_normal((2000, 260 + horizon)).cumsum(axis=1)
    tests = [diebold_mariano(row, horizon) for row in sums[:, horizon:] - sums[:, :-horizon]]
    assert 0.01 < np.mean([test.p_value < 0.05 and test.mean < 0 for test in tests]) < 0.035


def test_equal_losses_and_short_samples_prove_nothing():
    assert diebold_mariano(np.zeros(100)).p_value == 1
    assert np.isnan(diebold_mariano(np.arange(5.0)).p_value)


@pytest.mark.parametrize("p_values", [[0.04], [0.03, 0.6, 0.001, 0.03, 0.7, 0.012]])
def test_holm_matches_statsmodels_and_skips_what_was_not_tested(p_values):
    expected = multipletests(p_values, method="holm")[1]
    np.testing.assert_allclose(holm(np.array([np.nan, *p_values])), [np.nan, *expected])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_confidence_set_is_archs_away_from_the_border(seed):
    from arch.bootstrap import MCS

    losses = np.random.default_rng(seed).standard_t(5, (400, 8)) + np.linspace(0, 0.5, 8)
    expected = MCS(losses, 0.05, reps=1000, block_size=hac_lags(400, 1) + 1, bootstrap="circular", seed=0)
    expected.compute()
    p_values = expected.pvalues.sort_index()["Pvalue"].to_numpy()
    clear = np.abs(p_values - 0.05) > 0.025
    assert list(confidence_set(losses)[clear]) == list(p_values[clear] > 0.05)


def test_the_confidence_set_drops_only_the_clearly_worse_and_copes_with_twins():
    noise = np.random.default_rng(0).standard_normal((300, 3))
    losses = noise - noise.mean(axis=0) + np.array([0, 0.05, 1])
    assert list(confidence_set(losses[:, [2, 0, 0, 1, 2]])) == [False, True, True, True, False]
    assert confidence_set(losses[:, [0, 0]]).all()
    assert list(confidence_set(np.tile([2.0, 1.0, 3.0], (50, 1)))) == [False, True, False]
