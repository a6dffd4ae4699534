"""Using a finished run's models."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from small_runs import as_prices, garch_returns, search_here
from typer.testing import CliRunner

import gantune
from gantune.cli import app
from gantune.errors import UserError
from gantune.search.conclusion import conclude
from gantune.search.folder import RunFolder
from gantune.search.trained import TrainedModels

pytestmark = pytest.mark.slow

ASSETS = ["=1+1", "BRK/B", "NA"]
CORRELATIONS = np.array([[1, 0.8, -0.4], [0.8, 1, -0.3], [-0.4, -0.3, 1]])


def correlated_prices(rows):
    rng = np.random.default_rng(3)
    errors = rng.multivariate_normal(np.zeros(3), CORRELATIONS, rows) / np.sqrt(rng.chisquare(6, (rows, 1)) / 4)
    return as_prices({asset: 0.002 + garch_returns(column) for asset, column in zip(ASSETS, errors.T, strict=True)})


LATER = correlated_prices(620)
PRICES = LATER.iloc[:600]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A run folder that has been moved since it was written."""
    folder = tmp_path_factory.mktemp("trained")
    models = {"lstm": {}, "fingan-lstm": {"window": 3, "batch_size": 32}, "garch-fingan": {}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gantune.search.scoring.FREE_STEPS", 200)
        conclude(
            search_here(PRICES, folder / "old", models=models, search={"trials": 1, "epochs": 3}, final={"seeds": 2})
        )
    return gantune.load(shutil.move(folder / "old", folder / "moved"))


@pytest.mark.parametrize("model", ["lstm", "fingan-lstm", "garch-fingan", "historical", "gjr-garch", "fhs"])
def test_a_saved_model_reproduces_its_predictions(run, model):
    stored = run.predictions.query("model == @model and asset == 'NA'").drop(columns=["asset", "model"])
    for day in (-100, -1):
        expected = stored[stored["date"] == PRICES.index[day]].mean(numeric_only=True)
        forecast = run.forecast("NA", model, PRICES.iloc[:day]).iloc[0]
        assert forecast["date"] == PRICES.index[day]
        shared = expected.index.intersection(forecast.index)
        assert {"forecast", "q01", "q99", "var_99", "es_95"} <= set(shared)
        np.testing.assert_allclose(forecast[shared].astype(float), expected[shared], atol=1e-7)


def test_a_forecast_says_what_it_rests_on(run):
    table = run.forecast()
    assert table["asset"].tolist() == ASSETS
    assert table["model"].tolist() == list(run.recommended.values())
    assert (table["last_date"] == PRICES.index[-1]).all()
    assert (table["trained_through"] == PRICES.index[-121]).all()
    assert (table["es_99"] < table["var_99"]).all()
    assert (table["flag"] == "").all()


def test_a_bad_last_tick_is_flagged(run):
    ticked = LATER.copy()
    ticked.iloc[-1, 0] *= 10
    assert (run.forecast(data=ticked)["flag"] != "").tolist() == [True, False, False]


@pytest.mark.parametrize("newer", [LATER.iloc[600:], LATER.iloc[580:] / 2], ids=["only new rows", "restated"])
def test_newer_prices_continue_the_stored_history(run, newer):
    expected = run.forecast(model="fhs", data=LATER)
    assert (expected["last_date"] == LATER.index[-1]).all()
    np.testing.assert_allclose(run.forecast(model="fhs", data=newer)["var_99"], expected["var_99"])


def test_one_new_row_or_a_series_is_enough(run):
    assert (run.forecast(data=LATER.iloc[600:601])["last_date"] == LATER.index[600]).all()
    assert run.forecast("NA", data=LATER["NA"])["last_price"].item() == LATER["NA"].iloc[-1]


def test_an_update_brings_in_no_filled_weekend_and_no_row_from_before_the_start(run):
    models = TrainedModels(RunFolder(run.folder))
    older = LATER.iloc[:5].set_axis(pd.bdate_range(end="2014-12-31", periods=5, name="date"))
    for newer in (LATER.iloc[597:].resample("D").ffill(), pd.concat([older, LATER])):
        assert list(models.prices(ASSETS, newer).index) == list(LATER.index)


def test_paths_continue_from_the_last_price_on_the_assets_calendar_and_repeat_by_seed(run):
    paths = run.simulate("NA", "garch-fingan", days=7, paths=5, seed=1)
    assert list(paths) == ["asset", "path", "date", "return", "price"]
    assert paths["date"].tolist() == list(LATER.index[600:607]) * 5
    last = paths.query("path == 4")
    np.testing.assert_allclose(last["price"], PRICES["NA"].iloc[-1] * np.exp(last["return"].cumsum()))
    assert paths["return"].nunique() > 30
    assert paths.equals(run.simulate("NA", "garch-fingan", days=7, paths=5, seed=1))
    assert not paths.equals(run.simulate("NA", "garch-fingan", days=7, paths=5, seed=2))


def by_asset(paths):
    return paths.pivot(index=["path", "date"], columns="asset", values="return")[ASSETS]


@pytest.mark.parametrize("model", ["fhs", "garch", "garch-fingan", "fingan-lstm"])
def test_joint_paths_have_the_real_rank_correlations(run, model):
    simulated = by_asset(run.simulate(model=model, days=20, paths=200, drift=True)).corr("spearman")
    np.testing.assert_allclose(simulated, np.log(PRICES).diff().corr("spearman"), atol=0.1)


@pytest.mark.parametrize("model", ["historical", "garch", "lstm", "garch-fingan"])
def test_there_is_no_drift_unless_asked(run, model):
    means = [run.simulate("NA", model, days=100, paths=500, drift=drift)["return"].mean() for drift in (False, True)]
    assert abs(means[0]) < 2e-4 < 5e-4 < means[1]


def test_long_paths_keep_the_level_the_tails_and_the_clustering(run):
    returns = run.simulate("NA", "garch-fingan", days=2520, paths=200)["return"].to_numpy().reshape(200, -1)
    assert returns.std() == pytest.approx(np.log(PRICES["NA"]).diff().std(), rel=0.25)
    assert pd.DataFrame(returns.T).kurt().median() > 1
    assert np.corrcoef(np.abs(returns[:, 1:]).ravel(), np.abs(returns[:, :-1]).ravel())[0, 1] > 0.05


@pytest.mark.parametrize("name", ["paths.csv", "paths.parquet"])
def test_streamed_blocks_make_one_file_that_evaluate_reads(run, tmp_path, monkeypatch, name):
    monkeypatch.setattr("gantune.search.scenarios.ROWS_IN_A_BLOCK", 700)
    command = ["simulate", str(run.folder), "--days", "100", "--paths", "20", "--out", str(tmp_path / name)]
    assert CliRunner().invoke(app, command).exit_code == 0
    stored = pd.read_csv(tmp_path / name, keep_default_na=False) if "csv" in name else pd.read_parquet(tmp_path / name)
    assert stored["asset"][0] == ("'=1+1" if "csv" in name else "=1+1")
    np.testing.assert_allclose(stored["price"], run.simulate(days=100, paths=20)["price"])
    assert stored.groupby(["asset", "path"])["return"].sum().nunique() == 60
    assert set(gantune.evaluate(PRICES, tmp_path / name)["asset"]) == set(ASSETS)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda run: run.forecast("BRK.B"), "Did you mean 'BRK/B'"),
        (lambda run: run.forecast(model="garh"), "Did you mean 'garch'"),
        (lambda run: run.forecast(data=LATER.iloc[-5:]), "Too short a history"),
        (lambda run: run.forecast(data=LATER.iloc[:10]), "Too short a history"),
        (lambda run: run.forecast(data=1 / LATER), "quoted the same way round"),
        (lambda run: run.forecast(data=1 / LATER.iloc[595:]), "quoted the same way round"),
        (lambda run: run.refit(LATER.iloc[:500], out=run.folder.parent / "new"), "lose stored rows"),
        (lambda run: run.forecast(data=LATER[ASSETS[:2]]), "lack NA"),
        (lambda run: run.forecast("NA", data=LATER[["BRK/B"]].iloc[600:]), "lack NA"),
        (lambda run: run.simulate(days=10**7, paths=1), "over the limit"),
        (lambda run: run.simulate(days=250, paths=10**9, out="paths.csv"), "over the limit"),
        (lambda run: run.simulate(days=0, paths=1), "at least 1"),
        (lambda run: run.simulate(days=1, paths=1, out="paths.xlsx"), "csv or .parquet"),
        (lambda run: run.simulate(days=1, paths=1, out=run.folder / "data.parquet"), "belongs to the run"),
        (lambda run: run.refit(out=run.folder), "new folder"),
        (lambda run: gantune.load(run.folder / "models"), "not a run folder"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(run, ask, message):
    with pytest.raises(UserError, match=message):
        ask(run)


def test_an_unfinished_run_is_refused(tmp_path):
    search_here(PRICES, tmp_path, most_jobs=1, models=["fhs"])
    with pytest.raises(UserError, match="not finished"):
        gantune.load(tmp_path).forecast()


def test_a_fresh_process_forecasts_and_simulates_without_ray(run):
    script = (
        "import sys, gantune; run = gantune.load(sys.argv[1]); run.simulate(days=2, paths=2);"
        "print(len(run.forecast(model='garch-fingan')), {'ray', 'mlflow', 'optuna'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, run.folder], text=True) == "3 set()\n"


def test_a_refit_trains_the_same_winners_through_the_newest_price(run, tmp_path):
    refitted = run.refit(LATER.iloc[590:], out=tmp_path / "february", quiet=True)
    assert refitted.recommended == run.recommended
    pd.testing.assert_frame_equal(refitted.prices, LATER, check_freq=False, check_index_type=False)
    before, after = run.forecast(model="garch-fingan", data=LATER), refitted.forecast(model="garch-fingan")
    assert (after["trained_through"] == LATER.index[-1]).all()
    assert (after["var_99"] != before["var_99"]).all()
    assert refitted.simulate(days=1, paths=2)["date"].min() > LATER.index[-1]
    assert refitted.status().state == "complete"
