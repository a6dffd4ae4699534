from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from synthetic_run import bare_run, garch, run_of_losses

from gantune.evaluation import significance
from gantune.evaluation.pooling import pooled
from gantune.evaluation.recommend import recommended
from gantune.evaluation.summary import summarise
from gantune.evaluation.verdicts import headline

BASELINES = ("fhs", "garch")


def losses(assets=("A",), seed=0, days=250, **means):
    """Daily losses around each model's mean, with noise whose standard error is about 0.01 in a pair."""
    rng = np.random.default_rng(seed)

    def noise():
        values = 0.1 * rng.standard_normal(days)
        return values - values.mean()

    return {(asset, model): mean + noise() for asset in assets for model, mean in means.items()}


def fail(run, model, *stages):
    for stage in stages:
        table = getattr(run, stage)
        table.loc[table["model"] == model, ["state", "error"]] = ["failed", "did not converge"]
    run.predictions = run.predictions[run.predictions["model"] != model]
    return run


def by_model(table, column):
    return {model: None if pd.isna(v) else v for model, v in zip(table["model"], table[column], strict=True)}


def test_verdicts_are_against_the_baseline_that_was_best_on_validation():
    test = losses(good=0.9, same=1.0, poor=1.1, fhs=0.8, garch=1.0)
    summary = summarise(run_of_losses(test, losses(good=1, same=1, poor=1, fhs=1, garch=0.99), BASELINES))
    assert set(summary["reference"]) == {"garch"}
    verdicts = {"good": "better", "same": "inconclusive", "poor": "worse", "fhs": "better", "garch": None}
    assert by_model(summary, "verdict") == verdicts
    assert list(summary["relative_loss"]) == pytest.approx([0.9, 1, 1.1, 0.8, 1])
    assert list(summary["model"][summary["in_confidence_set"]]) == ["fhs"]


def test_holm_corrects_over_the_whole_run():
    edge = losses(gan=0.976, fhs=1)
    alone = summarise(run_of_losses(edge)).iloc[0]
    among_many = summarise(run_of_losses(edge | losses("BCDEFGHIJKLMNOP", gan=1, fhs=1))).iloc[0]
    assert (alone["verdict"], among_many["verdict"]) == ("better", "inconclusive")
    assert among_many["p_holm"] == pytest.approx(16 * alone["p_value"])


def test_seeds_are_averaged_and_their_spread_is_given():
    run, second = (run_of_losses(losses(gan=mean, fhs=1)) for mean in (0.9, 1.1))
    for name in ("results", "predictions"):
        extra = getattr(second, name).query("model == 'gan'").assign(seed=1)
        setattr(run, name, pd.concat([getattr(run, name), extra], ignore_index=True))
    row = summarise(run).iloc[0]
    assert (row["seeds"], row["verdict"]) == (2, "inconclusive")
    assert (row["loss"], row["loss_spread"]) == pytest.approx((1, 0.1 * np.sqrt(2)))


@pytest.mark.parametrize(
    ("means", "tails", "expected"),
    [
        ({"gan": 0.99}, {}, "fhs"),
        ({"gan": 0.95}, {}, "gan"),
        ({"gan": 0.95}, {"gan": 1.01}, "fhs"),
        ({"gan": 0.95, "lstm": 0.9}, {}, "lstm"),
        ({"gan": 0.95, "lstm": 0.9}, {"lstm": 1.01}, "gan"),
    ],
)
def test_the_incumbent_gives_way_only_to_a_clear_win_with_sound_tails(means, tails, expected):
    opposite_test = losses(fhs=1, **{model: 2 - mean for model, mean in means.items()})
    assert recommended(run_of_losses(opposite_test, losses(fhs=1, **means), tails=tails)) == {"A": expected}


def test_tails_play_no_part_in_other_tasks():
    run = run_of_losses(losses(gan=0.9, har=1), baselines=["har"], tails={"gan": np.nan}, task="volatility")
    assert recommended(run) == {"A": "gan"}


@pytest.mark.parametrize("stages", [("validation", "results"), ("results",)])
def test_a_failed_baseline_is_neither_beaten_nor_recommended(stages):
    run = fail(run_of_losses(losses(gan=1, fhs=0.5, garch=1), baselines=BASELINES), "fhs", *stages)
    summary = summarise(run)
    assert set(summary["reference"]) == {"garch"}
    assert recommended(run) == {"A": "garch"}
    assert by_model(summary, "verdict") == {"gan": "inconclusive", "fhs": None, "garch": None}
    assert by_model(summary, "error")["fhs"] == "did not converge"
    assert "failed to fit, and so count as neither beaten nor best: fhs on A." in headline(run)[-1]


def test_with_no_baseline_left_there_is_no_verdict():
    run = fail(run_of_losses(losses(gan=0.5, fhs=1)), "fhs", "validation", "results")
    assert summarise(run)["verdict"].isna().all()
    assert pooled(run)["verdict"].isna().all()
    assert recommended(run) == {"A": "gan"}
    assert "no verdict" in headline(run)[0]


def test_a_model_whose_trials_all_failed_keeps_its_row():
    trials = pd.DataFrame([{"asset": "A", "model": "gan", "state": "failed", "error": "collapsed"}])
    run = run_of_losses(losses(fhs=1), trials=trials)
    run.models = {"gan": "gan", "late": "late", "fhs": "fhs"}
    summary = summarise(run)
    assert by_model(summary, "state") == {"gan": "failed", "late": "unfinished", "fhs": "complete"}
    assert by_model(summary, "error")["gan"] == "every trial failed: collapsed"
    assert headline(run)[-2:] == [
        "Models that failed: gan on A.",
        "The run is unfinished: 1 of its 3 results are still to come.",
    ]


def test_an_empty_run_says_so():
    run = bare_run(["A"], ["gan"], ["fhs"])
    assert recommended(run) == {}
    assert list(pooled(run)["assets"]) == [0, 0]
    assert headline(run)[0] == "No model has a test result, so there is no verdict."


def test_the_headline_says_who_won_where():
    run = run_of_losses(losses("A", gan=0.8, lstm=1.2, fhs=1) | losses("BC", gan=1, lstm=1.2, fhs=1))
    assert headline(run) == [
        "A searched model beat the best GARCH baseline on 1 of 3 assets.",
        "Better beyond chance: gan on A.",
        "Worse beyond chance: lstm on all 3 assets.",
        "Pooled over all assets, the best searched model is gan: against the best baselines its test CRPS is "
        "6.7% lower, which is more than chance.",
        "Recommended, from validation alone: fhs on B and C; gan on A.",
    ]


def test_the_headline_owns_up_when_a_baseline_wins_by_as_much():
    test = losses("AB", gan=0.9, fhs=0.89, historical=1)
    run = run_of_losses(test, losses("AB", gan=1, fhs=1, historical=0.99), ["historical", "fhs"])
    first, _, caveat, over_assets, _ = headline(run)
    assert first == "A searched model beat the best baseline, historical, on 2 of 2 assets."
    assert caveat == "But another baseline did about as well or better on test: fhs on A and B."
    assert over_assets.endswith("That of the baseline fhs is 11.0% lower.")


def test_pooling_finds_an_edge_too_small_for_any_one_asset():
    run = run_of_losses(losses("ABCDEFGHIJKL", gan=0.99, fhs=1))
    assert set(summarise(run)["verdict"].dropna()) == {"inconclusive"}
    assert pooled(run).iloc[0]["verdict"] == "better"
    assert headline(run)[0] == "No searched model beat the best GARCH baseline on any of the 12 assets taken alone."


def test_copies_of_an_asset_on_any_scale_add_no_proof():
    one = losses(gan=0.99, fhs=1)
    copies = {(f"x{scale}", model): scale * own for scale in (1, 10, 1000) for (_, model), own in one.items()}
    alone, together = (pooled(run_of_losses(own)).iloc[0] for own in (one, copies))
    for column in ("relative_loss", "p_value"):
        assert together[column] == pytest.approx(alone[column])


def test_copies_of_an_asset_add_no_proof_against_its_var():
    def backtest(assets):
        run = run_of_losses(losses(assets, fhs=1), config={"risk": {"levels": [0.95]}})
        actual = np.tile(np.random.default_rng(0).standard_normal(250), len(assets))
        run = replace(run, predictions=run.predictions.assign(actual=actual, var_95=-1.4))
        return list(pooled(run).iloc[0][["breach_rate_95", "kupiec_p_95", "christoffersen_p_95"]])

    assert backtest("ABCD") == pytest.approx(backtest("A"))


def garch_run(rng, baseline_error):
    """Correlated GARCH assets. Each forecaster knows the volatility but for its own random error."""
    returns, volatility = garch(rng, 3, 260)
    shocks = np.sqrt(0.5) * (returns / volatility + rng.standard_normal(260))
    crps = {}
    for model, error in {"a": 0.1, "b": 0.1, "fhs": baseline_error}.items():
        spread = np.exp(error * rng.standard_normal(260))
        z = shocks / spread
        daily = volatility * spread * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - np.pi**-0.5)
        crps |= {(asset, model): own for asset, own in zip("XYZ", daily, strict=True)}
    return run_of_losses(crps)


@pytest.mark.slow
def test_verdicts_are_calibrated(monkeypatch):
    monkeypatch.setattr(significance, "BOOTSTRAP_SAMPLES", 10)
    rng = np.random.default_rng(0)

    def share_with_a_win(runs, baseline_error):
        wins = []
        for _ in range(runs):
            run = garch_run(rng, baseline_error)
            wins.append([(judge(run)["verdict"] == "better").any() for judge in (summarise, pooled)])
        return np.mean(wins, axis=0)

    assert (share_with_a_win(150, baseline_error=0.1) <= 0.05).all()
    assert (share_with_a_win(20, baseline_error=0.5) >= 0.9).all()


def test_two_standard_errors_are_too_few_on_a_short_period():
    def choice(days):
        wobble = np.random.default_rng(0).standard_normal(days)
        wobble -= wobble.mean()
        edge = 2.1 * significance.diebold_mariano(wobble).standard_error
        return recommended(run_of_losses({("A", "gan"): 10 + wobble - edge, ("A", "fhs"): np.full(days, 10.0)}))["A"]

    assert (choice(20), choice(1000)) == ("fhs", "gan")
