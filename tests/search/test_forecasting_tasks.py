import numpy as np
import pytest
from forecasting_data import dated, lead_and_lag
from hypothesis import given
from hypothesis import strategies as st
from small_runs import experiment_on, garch_prices

from gantune.errors import UserError
from gantune.search.config_file import read_config
from gantune.search.experiment import MOST_DEFAULT_INPUTS
from gantune.search.preparation import prepare
from gantune.search.tasks import TASKS

PRICES = garch_prices(["A"], 320)
RETURNS = np.log(PRICES["A"]).diff().dropna()
CUT, END = PRICES.index[[200, 260]]


def task(name, inputs=(), filtered=False, **options):
    return TASKS[name](TASKS[name].Options(**options).model_dump(), list(inputs), filtered)


@given(st.integers(1, 25))
def test_a_forward_target_is_the_root_mean_square_of_the_next_returns(horizon):
    problem = task("volatility", horizon=horizon).fitting(PRICES, "A", None)
    expected = np.sqrt((RETURNS**2).rolling(horizon).mean()).shift(-horizon)
    np.testing.assert_allclose(problem.target, expected, rtol=1e-6)


@given(st.integers(1, 12), st.integers(2, 25))
def test_a_trailing_target_is_the_deviation_of_the_returns_that_end_at_the_horizon(horizon, span):
    problem = task("volatility", target="trailing", horizon=horizon, target_window=span).fitting(PRICES, "A", None)
    np.testing.assert_allclose(problem.target, RETURNS.rolling(span).std().shift(-horizon), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "options", "reach"),
    [
        ("levels", {"horizon": 7}, 7),
        ("volatility", {}, 5),
        ("volatility", {"target": "trailing", "target_window": 21}, 21),
        ("volatility", {"target": "trailing", "target_window": 3, "horizon": 8}, 8),
    ],
)
def test_no_target_reaches_across_a_cut(name, options, reach):
    own = task(name, **options)
    fitting, scored = own.fitting(PRICES, "A", CUT), own.scoring(PRICES, "A", CUT, END)
    assert fitting.target_dates[fitting.origins[-1]] == PRICES.index[199]
    assert list(scored.target_dates[scored.origins]) == list(PRICES.index[199 + reach : 260])


def test_an_input_gap_takes_the_last_value_and_a_late_start_stays_unknown():
    prices = dated({"own": [1, 2, np.nan, 4, 5, 6], "other": [np.nan, np.nan, 30, np.nan, np.nan, 60]})
    problem = task("levels", ["other", "own"]).fitting(prices, "own", None)
    np.testing.assert_array_equal(problem.values, [[1, np.nan], [2, np.nan], [4, 30], [5, 30], [6, 60]])
    assert list(problem.target[problem.origins]) == [2, 4, 5, 6]


@pytest.mark.parametrize("name", ["levels", "volatility"])
def test_the_outlier_filter_drops_training_targets_only(name):
    prices = PRICES.copy()
    prices.iloc[[100, 230]] *= 1.5
    plain, filtered = task(name), task(name, filtered=True)
    kept, every = (each.fitting(prices, "A", CUT) for each in (filtered, plain))
    assert prices.index[100] not in kept.target_dates[kept.origins]
    assert len(kept.origins) > 0.85 * len(every.origins)
    np.testing.assert_array_equal(kept.values, every.values)
    assert filtered.scoring(prices, "A", CUT, END).fingerprint == plain.scoring(prices, "A", CUT, END).fingerprint


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("volatility", {"target_window": 10}, "is for `target: trailing`"),
        ("volatility", {"horizon": 0}, "task_options.horizon"),
        ("volatility", {"horizon": 60}, "too short"),
        ("levels", {"predict": "levels"}, "'change' or 'level'"),
        ("levels", {"drop_correlated": 7}, "task_options.drop_correlated"),
        ("levels", {"horizn": 2}, "Did you mean 'horizon'"),
    ],
)
def test_bad_options_are_named(name, options, words):
    with pytest.raises(UserError, match=words):
        experiment_on(PRICES, task=name, task_options=options)


def test_a_forecast_needs_the_whole_of_a_trailing_target():
    with pytest.raises(UserError, match="give it 64 rows, not 40"):
        task("volatility", target="trailing", target_window=63).latest(PRICES[:40], "A")


def test_levels_may_be_zero_or_negative():
    assert experiment_on(lead_and_lag() - 500, task="levels").assets == ["follower", "leader", "bystander"]


def test_a_wide_table_gives_each_asset_a_few_inputs_unless_they_are_named():
    prices = dated(np.random.default_rng(0).standard_normal((200, 40)).cumsum(axis=0)).add_prefix("s")
    prices.iloc[:10, 0] = np.nan
    experiment = experiment_on(prices, task="levels")
    assert experiment.dataset.inputs == [f"s{number}" for number in range(1, MOST_DEFAULT_INPUTS + 1)]
    assert experiment.problems("s39", "search")[0].values.shape[1] == MOST_DEFAULT_INPUTS + 1
    assert "data.inputs" in experiment.dataset.summary
    assert len(experiment_on(prices, task="levels", data={"inputs": list(prices)}).dataset.inputs) == 40


@pytest.mark.parametrize("name", ["levels", "levels-paper", "volatility", "volatility-paper"])
def test_a_built_in_config_needs_one_gan_of_each_kind(name):
    experiment = prepare(read_config(name).config, None)
    points = [(space.spec, space.fixed | space.first_point()) for space in experiment.spaces.values()]
    gans = {spec.shared_fits(point).get("gan") for spec, point in points} - {None}
    assert len(gans) == len({gan.wasserstein for gan in gans}) > 0
