import re
import subprocess
import sys

import numpy as np
import pytest
from small_runs import experiment_on, garch_prices

from gantune.configs import built_in_configs
from gantune.errors import UserError
from gantune.search.config_file import read_config
from gantune.search.resolution import resolve


def from_text(tmp_path, text, *changes, encoding="utf-8"):
    path = tmp_path / "mine.yaml"
    path.write_text(text, encoding=encoding)
    return read_config(path, changes).config


@pytest.mark.parametrize("name", built_in_configs())
def test_a_built_in_config_is_valid_and_survives_being_written_out(name):
    config, _ = resolve(read_config(name).config)
    assert resolve(read_config(config.as_dict()).config)[0] == config


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_keeps_tickers_and_exponents(tmp_path, encoding):
    text = "data: {source: p.csv, assets: [NO, 0700, 1e3, 金]}\r\nmodels:\r\n  lstm: {predictor_lr: 1e-4}\r\n"
    config, spaces = resolve(from_text(tmp_path, text, encoding=encoding))
    assert config.data.assets == ["NO", "0700", "1e3", "金"]
    assert config.data.source == str(tmp_path / "p.csv")
    assert config.name == "mine"
    assert spaces["lstm"].fixed == {"predictor_lr": 1e-4}


def test_a_change_to_an_aliased_model_leaves_the_other_alone(tmp_path):
    text = "models:\n  lstm: &a {window: 5}\n  bilstm: *a\n  wide: {<<: *a, model: lstm, window: 9}"
    _, spaces = resolve(from_text(tmp_path, text, "models.bilstm.window=[6, 7]"))
    assert [space.axes["window"] for space in spaces.values()] == [5, [6, 7], 9]


def test_own_data_drops_a_built_in_configs_assets_and_dates_and_says_so():
    request = read_config("fx", ["data.start=2021-01-01"], data="some/my prices.csv")
    assert (request.config.data.assets, request.config.data.end) == (None, None)
    assert str(request.config.data.start) == "2021-01-01"
    assert request.folder.as_posix() == "runs/fx-my_prices"
    assert "not the assets and dates" in request.notes[0]


def test_a_name_cannot_lead_out_of_the_runs_folder():
    assert read_config({"name": "../../x"}).folder.as_posix() == "runs/_x"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("serch: {}", "Did you mean 'search'?"),
        ("search: {trails: 3}", "Did you mean 'trials'?"),
        ("data: {asets: [A]}", "Did you mean 'assets'?"),
        ("tracking: {registr: true}", "Did you mean 'register'?"),
        ("search: {trials: many}", "`search.trials` (it is 'many')"),
        ("search: {trials: 3, trials: 4}", "`trials` is given twice"),
        ("search: [", "is not valid YAML"),
        ("just words", "holds no config"),
        ("search: {objective: crsp}", "Did you mean 'crps'?"),
        ("search: {objective: ks_point}", "cannot be an objective"),
        ("search: {objective: [rmse, ks], prune: true}", "cannot prune"),
        ("split: {test: 20}", "a share between 0 and 1"),
        ("split: {test: 0.9}", "no rows for training"),
        ("models: {bilstn: {}}", "Did you mean 'bilstm'?"),
        ("models: {../x: {model: lstm}}", "cannot be a label"),
        ("models: {garch: {model: lstm}}", "baselines always run"),
        ("models: {lstm: {windw: 3}}", "Did you mean 'window'?"),
        ("models: {lstm: {window: 0}}", "`models.lstm.window` (it is '0')"),
        ("models: {lstm: {window: []}}", "empty list"),
        ("models: {lstm: {predictor_lr: nan}}", "`models.lstm.predictor_lr`"),
        ("models: {lstm: {window: {low: 9, high: 3}}}", "`low` must be below `high`"),
        ("models: {lstm: {window: {low: 1, hi: 3}}}", "high"),
        ("models: {lstm: {window: {low: 1, high: 3}}}\nsearch: {method: grid}", "a grid needs a list"),
        ("task_options: {horizon: 2}", "task_options"),
        ("name: " + "x" * 1_100_000, "over the 1 MB limit"),
    ],
    ids=lambda text: text[:40],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        resolve(from_text(tmp_path, text))


def test_a_short_series_is_skipped_if_it_came_with_the_file_and_refused_if_named():
    prices = garch_prices("AB")
    prices.iloc[:250, 1] = np.nan
    experiment = experiment_on(prices)
    assert experiment.assets == ["A"]
    assert "too short" in experiment.skipped["B"]
    with pytest.raises(UserError, match="'B' is too short"):
        experiment_on(prices, data={"assets": ["A", "B"]})


@pytest.mark.parametrize(("rows", "period"), [(slice(260), "training"), (slice(-90, None), "test")])
def test_a_series_that_is_pegged_or_delisted_for_a_whole_period_is_skipped(rows, period):
    prices = garch_prices("AB")
    prices.iloc[rows, 1] = 100.0
    assert experiment_on(prices, data={"filled": "keep"}).skipped == {
        "B": f"constant at 100 through its {period} period"
    }


@pytest.mark.slow
@pytest.mark.parametrize("change", ["search.trails=2", "data.assets=[EURO]", "models.fingan={}", "data.end=2020-02-01"])
def test_a_mistake_exits_with_2_before_ray_is_imported_or_anything_is_stored(tmp_path, change):
    script = "import atexit, sys, gantune.cli; atexit.register(lambda: print('ray' in sys.modules)); gantune.cli.main()"
    command = [sys.executable, "-c", script, "run", "demo", "--set", change]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout.strip(), len(ended.stderr.splitlines())) == (2, "False", 1)
    assert not list(tmp_path.iterdir())
