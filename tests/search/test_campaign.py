"""The protocol, through the pipeline's own jobs."""

import shutil
from dataclasses import dataclass

import numpy as np
import pytest
from small_runs import experiment_on, garch_prices, search_here

import gantune
from gantune.errors import UserError
from gantune.models.base import FitFailed
from gantune.models.historical import Historical
from gantune.models.volatility_process import GarchFit
from gantune.search.campaign import Orders
from gantune.search.conclusion import conclude
from gantune.search.jobs import Slot
from gantune.search.scoring import checked_part

PRICES = garch_prices("AB")
SMALL = {"search": {"trials": 2, "epochs": 3}, "final": {"seeds": 1}}
MODELS = {"bilstm": {}, "fingan-lstm": {"batch_size": 32, "window": 4}, "garch-fingan": {}}


@dataclass(frozen=True)
class FaultSettings:
    fault: str = "none"
    knob: float = 0.5


@gantune.register_model("faulty")
class Faulty(Historical):
    Settings = FaultSettings
    steps_per_epoch = 1

    def epochs(self):
        if self.settings.fault == "raises":
            raise RuntimeError("out of luck")
        if self.settings.fault == "stops early":
            return
        while True:
            yield {"loss_generator": np.nan if self.settings.fault == "nan" else 1.0}

    def quantiles(self, context, ranks):
        factors = {"collapses": 1e-3, "overflows": np.inf}
        return super().quantiles(context, ranks) * factors.get(self.settings.fault, 2 + self.settings.knob)


def trial_scores(folder):
    return {
        (trial["asset"], trial["model"], trial["trial"]): (trial["state"], trial["settings"], trial.get("value"))
        for trial in folder.journal.of_kind("trial")
    }


@pytest.mark.slow
def test_changing_only_the_test_period_changes_no_trial_winner_or_recommendation(tmp_path, monkeypatch):
    monkeypatch.setattr("gantune.search.scoring.FREE_STEPS", 200)
    changed = PRICES.copy()
    test_start = experiment_on(PRICES).splits["A"].test
    changed.loc[test_start:] = garch_prices("AB", seed=1).loc[test_start:] ** 3
    one, other = (
        conclude(folder := search_here(prices, tmp_path / name, models=MODELS, **SMALL)) and folder
        for name, prices in (("one", PRICES), ("other", changed))
    )
    assert trial_scores(one) == trial_scores(other)
    one, other = gantune.load(one.path), gantune.load(other.path)
    assert one.validation.equals(other.validation)
    assert one.recommended == other.recommended
    assert (one.results["crps"] != other.results["crps"]).all()


@pytest.mark.slow
def test_the_prices_unit_changes_no_score(tmp_path):
    one, other = (
        trial_scores(search_here(PRICES * unit, tmp_path / str(unit), final_stage=False, models=MODELS, **SMALL))
        for unit in (1, 1000)
    )
    assert [value for *_, value in other.values()] == pytest.approx([value for *_, value in one.values()], rel=1e-4)


def test_the_search_is_given_no_test_row_and_no_target_crosses_a_cut():
    experiment = experiment_on(PRICES)
    split, (fitting, scored) = experiment.splits["A"], experiment.problems("A", "search")
    assert fitting.target_dates[fitting.origins].max() < split.validation
    assert scored.dates.max() < split.test
    assert scored.target_dates[scored.origins[0]] == split.validation
    fitting, scored = experiment.problems("A", "final")
    assert list(scored.target_dates[scored.origins]) == list(PRICES.loc[split.test :].index)
    np.testing.assert_allclose(scored.target[scored.origins], np.log(PRICES["A"]).diff().loc[split.test :])
    assert fitting.dates.max() < split.test


@pytest.mark.parametrize("stage", ["search", "final"])
def test_what_an_asset_borrows_predates_its_own_cut(stage):
    prices = garch_prices("ABC", rows=900)
    prices.iloc[400:, 0] = np.nan
    experiment = experiment_on(prices)
    for asset in "AB":
        pool = experiment.pool(asset, stage)
        assert len(pool) == 3
        assert max(problem.dates.max() for problem in pool) < experiment.cut(asset, stage)


def test_the_interquartile_filter_touches_only_fitted_rows():
    prices = PRICES[["A"]].copy()
    prices.iloc[[50, 380]] *= 1.5
    fitting, scored = experiment_on(prices, data={"outliers": "iqr"}).problems("A", "final")
    assert np.abs(fitting.series).max() < 0.1 < np.abs(scored.target[scored.origins]).max()
    assert len(scored.origins) == 80


def test_a_failed_trial_has_its_reason_cannot_win_and_stops_nothing(tmp_path):
    models = {"faulty": {"fault": ["raises", "nan", "collapses", "overflows", "none"]}}
    folder = search_here(
        PRICES[["A"]], tmp_path, models=models, search={"method": "grid", "epochs": 3}, final={"seeds": 1}
    )
    errors = {trial["settings"]["fault"]: trial["error"] for trial in folder.journal.of_kind("trial")}
    assert errors.pop("none") is None
    assert "collapsed" in errors.pop("collapses")
    assert errors == {
        "raises": "RuntimeError: out of luck",
        "nan": "loss_generator became nan in epoch 1",
        "overflows": "its forecasts are not finite",
    }
    assert folder.journal.find("final", "A", "faulty", 0)["settings"]["fault"] == "none"
    assert gantune.load(tmp_path).status().failures["count"].sum() == 4


def test_a_shared_fit_runs_once_and_its_failure_fails_only_those_that_need_it(tmp_path, monkeypatch):
    calls, fit = [], GarchFit.run

    def run(self, problems, runtime):
        calls.append((self.family, len(problems[0].dates)))
        if self.family == "aparch":
            raise FitFailed("did not converge")
        return fit(self, problems, runtime)

    monkeypatch.setattr(GarchFit, "run", run)
    folder = search_here(PRICES[["A"]], tmp_path, models=["fhs"])
    assert len(calls) == len(set(calls)) == 6
    errors = {record["model"]: record["error"] for record in folder.journal.of_kind("final")}
    assert errors == {"historical": None, "garch": None, "gjr-garch": None, "fhs": None, "aparch": "did not converge"}


def quick(path, prices=PRICES, redo=(), most_jobs=None, knob=0.1, **changes):
    config = {"models": {"faulty": {"knob": {"low": knob, "high": 1}}}, "search": {"trials": 5, "epochs": 3}} | changes
    return search_here(prices, path, redo, most_jobs, final_stage=False, **config)


def ids(folder):
    return {record["id"] for record in folder.journal.records.values()}


def test_a_resumed_run_repeats_nothing_and_ends_as_an_unbroken_one(tmp_path):
    first = ids(quick(tmp_path / "broken", most_jobs=5))
    resumed = quick(tmp_path / "broken")
    assert len(first) == 5
    assert first < ids(resumed)
    assert trial_scores(resumed) == trial_scores(quick(tmp_path / "unbroken"))


def test_more_trials_assets_and_models_extend_a_run(tmp_path):
    first = ids(quick(tmp_path, PRICES[["A"]]))
    models = {"faulty": {"knob": {"low": 0.1, "high": 1}}, "plain": {"model": "faulty"}}
    extended = quick(tmp_path, models=models, search={"trials": 6, "epochs": 3})
    assert first < ids(extended)
    assert len(gantune.load(tmp_path).trials) == 2 * 2 * 6


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prices": PRICES * [1, 2]}, "the data of B has changed"),
        ({"prices": PRICES[["A"]]}, "B are no longer in it"),
        ({"split": {"test": 0.25}}, "`split` of A, B"),
        ({"search": {"epochs": 4}}, "`search.epochs` was 3"),
        ({"search": {"epochs": 3, "objective": "rmse"}}, "`search.objective`"),
        ({"knob": 0.2}, "`models.faulty.knob` was .* --redo faulty"),
        ({"models": ["lstm"]}, "`faulty` is no longer in it"),
        ({"redo": ["fawlty"]}, "Did you mean 'faulty'"),
    ],
)
def test_a_change_that_would_make_results_wrong_is_refused_and_touches_nothing(tmp_path, changes, message):
    quick(tmp_path, most_jobs=2)
    before = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    with pytest.raises(UserError, match=message):
        quick(tmp_path, **changes)
    assert {path: path.read_bytes() for path in before} == before


def test_redo_starts_a_changed_model_afresh(tmp_path):
    first = ids(quick(tmp_path))
    redone = quick(tmp_path, redo=["faulty"], knob=0.9)
    assert not first & ids(redone)
    assert gantune.load(tmp_path).trials["knob"].min() >= 0.9


def test_an_interrupted_redo_resumes_under_the_same_command(tmp_path):
    quick(tmp_path)
    begun = ids(quick(tmp_path, redo=["faulty"], knob=0.9, most_jobs=3))
    assert begun < ids(quick(tmp_path, redo=["faulty"], knob=0.9))
    assert not begun & ids(quick(tmp_path, redo=["faulty"], knob=0.8))


def test_a_model_that_ends_its_training_early_is_still_scored(tmp_path):
    folder = quick(tmp_path, models={"faulty": {"fault": "stops early"}})
    assert all(state == "complete" and value > 0 for state, _, value in trial_scores(folder).values())


def test_a_final_model_that_collapses_is_failed():
    order = Orders(experiment_on(PRICES, models=["faulty"])).retrain(
        "A", "faulty", {"settings": {"fault": "collapses"}, "best_epoch": 1, "trial": 0}, "refit"
    )
    *_, result = order.job.run(Slot(), {})
    assert "collapsed" in result.record["error"]
    assert result.weights is None


def test_a_faulty_plug_in_metric_costs_no_model_and_is_scored_once_mended(tmp_path):
    plugin = tmp_path / "mine.py"
    for body in ("outcome.tpyo", "len(outcome.actual)"):
        plugin.write_text(f"import gantune\n@gantune.register_metric('mine')\ndef mine(outcome): return {body}")
        folder = search_here(PRICES[["A"]], tmp_path / "run", models=["fhs"], plugins=[plugin])
        final = folder.journal.find("final", "A", "fhs", 0)
        assert final["state"] == "complete"
        assert "AttributeError" in final["missing"]["mine"] if "tpyo" in body else final["scores"]["mine"] == 80
    assert "mine" not in experiment_on(PRICES).metrics


def test_a_lost_shared_fit_is_made_again(tmp_path):
    search_here(PRICES[["A"]], tmp_path, models=["fhs"], most_jobs=6)
    shutil.rmtree(tmp_path / "fits")
    folder = search_here(PRICES[["A"]], tmp_path, models=["fhs"])
    assert folder.journal.find("final", "A", "fhs", 0)["state"] == "complete"


@pytest.mark.slow
def test_a_new_winner_replaces_the_final_models_and_the_front_is_marked(tmp_path):
    models = {"faulty": {"knob": {"low": -1, "high": 0.5}}}
    for trials in (1, 6):
        search = {"trials": trials, "epochs": 1, "objective": ["crps", "ks"]}
        conclude(search_here(PRICES[["A"]], tmp_path, models=models, search=search, final={"seeds": 2}))
    run = gantune.load(tmp_path)
    winner = run.trials.query("winner")
    assert winner["pareto"].item()
    assert winner["trial"].item() != 0
    assert run.results.query("model == 'faulty'")["trial"].tolist() == [winner["trial"].item()] * 2
    assert len(run.predictions.query("model == 'faulty'")) == 2 * 80


def test_a_trial_is_scored_on_an_even_part_of_a_very_long_validation_period():
    prices = garch_prices("A", rows=12_000)
    _, scored = experiment_on(prices, split={"validation": 0.6}).problems("A", "search")
    origins = checked_part(Historical(None, None), scored).origins
    assert len(set(origins)) == 5000
    assert (origins[0], origins[-1]) == (scored.origins[0], scored.origins[-1])


def test_a_trial_that_has_levelled_off_ends_complete_unless_pruning_is_off():
    for prune, epochs in ((True, 5), (False, 16)):
        experiment = experiment_on(PRICES, models=["faulty"], search={"epochs": 16, "prune": prune})
        *_, result = Orders(experiment).trial("A", "faulty", 0, {}).job.run(Slot(), {})
        assert (result.record["state"], result.record["epochs"]) == ("complete", epochs)


def test_a_run_stored_before_a_setting_existed_resumes_with_the_value_that_it_had(tmp_path):
    def run(**settings):
        return quick(tmp_path, PRICES[["A"]], most_jobs=1, models={"fingan-lstm": {"window": 2} | settings})

    first, config = ids(run(calibrate=False)), tmp_path / "config.yaml"
    config.write_text(config.read_text().replace("    calibrate: false\n", ""))
    with pytest.raises(UserError, match="calibrate` was False"):
        run()
    assert first < ids(run(calibrate=False))
