import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from synthetic_run import run_of_losses

from gantune.evaluation.augmentation import effects, finding, pairs
from gantune.evaluation.report.augmentation import synthetic_data
from gantune.evaluation.report.views import RunView

DAYS = 400


def run(factors, spaces=None, assets=("A",), seed=0):
    """Each model's daily loss is a shared one, times its factor and a little noise."""
    rng, spaces = np.random.default_rng(seed), spaces or {}
    shared = {asset: 100**place * rng.chisquare(1, DAYS) for place, asset in enumerate(assets)}
    losses = {
        (asset, model): shared[asset] * factor * rng.lognormal(0, 0.1, DAYS)
        for asset in assets
        for model, factor in (factors | {"har": 1.0}).items()
    }
    tables = run_of_losses(losses, baselines=("har",), task="volatility")
    names = {label: spaces.get(label, {}).get("model", label) for label in tables.models}
    return replace(tables, models=names, config={"models": spaces}, results=tables.results.eval("qlike = loss"))


def test_a_real_gain_and_a_real_loss_are_found_across_assets_of_any_scale():
    tables = run({"lstm": 1.0, "lstm-wgan": 0.9, "lstm-gan": 1.1}, assets=("A", "B"))
    table = effects(tables).set_index("model")
    assert table["relative_loss"].to_dict() == pytest.approx({"lstm-wgan": 0.9, "lstm-gan": 1.1}, abs=0.03)
    answer, figures, _ = finding(tables)
    assert answer == "Augmentation helped lstm-wgan and hurt lstm-gan beyond chance."
    assert re.search(r"QLIKE by -\d+\.\d% ± \d\.\d% for lstm-wgan and \+\d+\.\d% ± \d\.\d% for lstm-gan", figures)


def test_a_gain_is_not_put_down_to_augmentation_alone_where_other_settings_differ():
    tables = run({"lstm": 1.0, "lstm-wgan": 0.9}, {"lstm": {"window": 20}, "lstm-wgan": {"window": 60}})
    assert finding(tables)[0] == "Augmentation helped lstm-wgan beyond chance, though other settings differ too."


def test_with_no_plain_result_the_answer_is_that_it_is_unknown():
    tables = run({"lstm": 1.0, "lstm-wgan": 0.9})
    failed = replace(tables, predictions=tables.predictions.query("model != 'lstm'"))
    assert finding(failed)[0].startswith("Whether augmentation helps is unknown")


def test_with_no_effect_the_interval_holds_zero_and_the_report_says_so():
    runs = [run({"ann": 1.0, "ann-wgan": 1.0}, seed=seed) for seed in range(30)]
    table = pd.concat(map(effects, runs))
    assert ((table["relative_loss"] - 1).abs() < 1.96 * table["relative_se"]).mean() >= 0.85
    assert synthetic_data(RunView(runs[0])).intro.startswith("Augmentation did not help beyond chance.")


def test_a_gain_within_the_spread_of_the_seeds_is_no_finding():
    tables = run({"ann": 1.0, "ann-wgan": 0.9})
    steady = tables.predictions
    augmented = steady["model"] == "ann-wgan"
    seeds = [
        steady.assign(seed=seed, loss=steady["loss"].mask(augmented, steady["loss"] * luck))
        for seed, luck in enumerate([0.8, 1.0, 1.2])
    ]
    assert effects(tables)["verdict"].item() == "better"
    assert effects(replace(tables, predictions=pd.concat(seeds)))["verdict"].item() == "inconclusive"


def test_a_variant_is_paired_with_the_plain_model_most_like_it():
    spaces = {
        "lstm": {"window": 20},
        "short": {"model": "lstm-wgan", "window": 5, "synthetic": 0},
        "short-20": {"model": "lstm-wgan", "window": 5, "synthetic": 0.2},
        "long-20": {"model": "lstm-gan", "window": 60, "synthetic": 0.2},
        "garch-lstm-wgan": {},
    }
    tables = run(dict.fromkeys(spaces, 1.0), spaces)
    assert [(one.label, other.label) for one, other in pairs(tables)] == [("short-20", "short"), ("long-20", "lstm")]
    assert list(effects(tables)["matched"]) == [True, False]
    assert finding(tables)[-1] == "To see what augmentation does for garch-lstm, add garch-lstm to `models`."


def test_labelled_variants_fill_the_table_of_predictor_by_augmenter_by_share():
    spaces = {
        "lstm": {},
        "a": {"model": "lstm-wgan", "synthetic": 0.1},
        "b": {"model": "lstm-wgan", "synthetic": 0.2},
        "c": {"model": "lstm-gan", "synthetic": [0.1, 0.2]},
        "d": {"model": "lstm-wgan", "synthetic": 0.2, "window": 5},
    }
    table = synthetic_data(RunView(run(dict.fromkeys(spaces, 1.0), spaces))).blocks[1]
    assert [column.title for column in table.columns[2:]] == ["0%", "10%", "20%", "searched"]
    assert [[row[1].value, *(cell.hint for cell in row[2:])] for row in table.cells()] == [
        ["none", "lstm", "", "", ""],
        ["GAN", "", "", "", "c"],
        ["WGAN", "", "a", "b", ""],
        ["WGAN", "", "", "d", ""],
        ["none", "har", "", "", ""],
    ]


def test_a_run_with_no_gan_says_nothing_of_one():
    assert finding(run({"lstm": 1.0})) == []
