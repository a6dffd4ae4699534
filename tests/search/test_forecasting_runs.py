"""The tasks `levels` and `volatility` through the whole pipeline."""

import re

import numpy as np
import pandas as pd
import pytest
from forecasting_data import SMALL_GAN, dated
from small_runs import as_prices, garch_prices, search_here

import gantune
from gantune.search.conclusion import conclude
from gantune.search.views import run_tables

pytestmark = pytest.mark.slow

PRICES = garch_prices(["A", "B"], 300)
MODELS = {
    "garch-lstm": {},
    "garch-lstm-wgan": SMALL_GAN,
    "half": {"model": "ann-wgan", "synthetic": 0.5} | SMALL_GAN,
    "none": {"model": "ann-gan", "synthetic": 0},
}
SETUPS = {
    "levels": {"task": "levels", "task_options": {"horizon": 3, "drop_correlated": True}},
    "forward": {"task": "volatility"},
    "trailing": {"task": "volatility", "task_options": {"target": "trailing"}},
}
REPEATABLE = ["asset", "model", "trial", "state", "value", "rmse", "ks", "alpha", "beta", "best_epoch", "settings"]


def config(setup):
    small = {"search": {"trials": 2, "epochs": 2}, "final": {"seeds": 1}, "models": MODELS}
    return SETUPS[setup] | small | {"data": {"assets": ["A"], "inputs": ["A", "B"] if setup == "levels" else None}}


@pytest.fixture(scope="module", params=SETUPS)
def run(request, tmp_path_factory):
    folder = search_here(PRICES, tmp_path_factory.mktemp("run"), **config(request.param))
    return request.param, folder, conclude(folder)


def test_changing_the_test_period_changes_no_trial(run, tmp_path):
    setup, _, tables = run
    changed = PRICES.copy()
    in_test = changed.index >= tables.info["splits"]["A"]["test"]
    changed[in_test] *= np.random.default_rng(1).uniform(1, 3, (in_test.sum(), 2))
    again = run_tables(search_here(changed, tmp_path, **config(setup)))
    pd.testing.assert_frame_equal(again.trials[REPEATABLE], tables.trials[REPEATABLE], check_exact=True)
    pd.testing.assert_frame_equal(again.validation, tables.validation, check_exact=True)
    assert not np.isclose(again.results["loss"], tables.results["loss"]).any()


def test_every_model_is_scored_on_the_same_real_rows_and_no_generated_one(run):
    setup, _, tables = run
    returns, split = np.log(PRICES["A"]).diff(), tables.info["splits"]["A"]
    real, reach = {
        "levels": (PRICES["A"], 3),
        "forward": (np.sqrt((returns**2).rolling(5).mean()), 5),
        "trailing": (returns.rolling(5).std(), 5),
    }[setup]
    test, validation = real[split["test"] :][reach - 1 :], real[split["validation"] : split["test"]][reach - 1 : -1]
    for model in tables.models:
        scored = tables.predictions[tables.predictions["model"] == model]
        assert list(scored["date"]) == list(test.index)
        np.testing.assert_allclose(scored["actual"], test, rtol=1e-6)
        validated = tables.validation_losses[tables.validation_losses["model"] == model]
        assert list(validated["date"]) == list(validation.index)


def test_trials_share_one_gan_and_report_on_its_windows(run):
    _, folder, tables = run
    gans = [record["stage"] for record in folder.journal.of_kind("fit") if record["model"] == "Augmenter"]
    assert sorted(gans) == ["final", "search"]
    trials = tables.trials.set_index("model")
    assert trials["rmse"].notna().all()
    assert trials.loc[["garch-lstm-wgan", "half"], ["ks", "alpha", "beta"]].notna().all(axis=None)
    assert trials.loc[["garch-lstm", "none"], ["ks", "alpha", "beta"]].isna().all(axis=None)
    assert set(tables.curves["model"][tables.curves["stage"] == "shared"]) == {"garch-lstm-wgan", "half"}


def test_a_stored_model_repeats_its_test_forecast(run, tmp_path):
    _, folder, tables = run
    stored = gantune.load(folder.path)
    for model, own in tables.predictions.groupby("model"):
        # A history of its own, which ends on the last day that was forecast from.
        row = stored.forecast(data=PRICES[: -tables.horizon], model=model).iloc[0]
        assert (row["date"], row["forecast"]) == (own["date"].iloc[-1], pytest.approx(own["forecast"].iloc[-1], 1e-5))


@pytest.mark.parametrize("run", ["levels"], indirect=True)
def test_a_resumed_run_ends_the_same(run, tmp_path):
    setup, _, tables = run
    search_here(PRICES, tmp_path, most_jobs=7, **config(setup))
    resumed = run_tables(search_here(PRICES, tmp_path, **config(setup)))
    pd.testing.assert_frame_equal(resumed.predictions, tables.predictions, check_exact=True)


def test_the_report_has_the_tasks_sections(run):
    _, folder, _ = run
    page = (folder.path / "report.html").read_text()
    for title in (
        "Does synthetic data help?",
        "Forecast against actual",
        "Real and generated windows",
        "Generator and critic losses",
        "PACF of",
        "Augmented Dickey-Fuller test",
        "GARCH(1,1)",
    ):
        assert title in page
    assert re.search("<h1>[^<]*Augmentation ", page)
    for name in ("augmentation-effect", "predictor-augmenter-share", "scores-with-augmentation"):
        assert len(pd.read_csv(folder.path / "tables" / f"{name}.csv")) >= 2


@pytest.mark.parametrize("task", ["levels", "volatility"])
def test_r2_on_independent_noise_is_about_zero(task, tmp_path):
    noise = np.random.default_rng(0).standard_normal(1500)
    prices = dated({"A": noise}) if task == "levels" else as_prices({"A": 0.01 * noise})
    models = {"garch-ann": {}, "ann-wgan": {"gan_epochs": 2}}
    folder = search_here(
        prices, tmp_path, task=task, models=models, search={"trials": 1, "epochs": 16}, final={"seeds": 1}
    )
    r2 = run_tables(folder).results.set_index("model")["r2"]
    assert r2.max() < 0.02
    assert r2[list(models)].min() > -0.12
