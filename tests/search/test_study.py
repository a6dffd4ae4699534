from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gantune.models.registry import find_model
from gantune.search.config import SearchSettings
from gantune.search.space import build_space
from gantune.search.study import Study
from gantune.search.winners import choose_winner, pareto_front


def new_study(budget, finished=(), given=None, **search):
    settings = SearchSettings(objective=["crps"], epochs=12, **{"prune": True} | search)
    space = build_space(find_model("returns", "lstm"), given or {}, settings.method == "grid", "lstm")
    return Study("A", "lstm", space, settings, [1], budget or space.size, finished)


def work(study, trials):
    for _ in range(trials):
        number, settings = study.ask()
        value = abs(settings["predictor_lr"] - 1e-3) + settings["predictor_units"] * 1e-5
        progress = [(5, value), (6, value)]
        state = "pruned" if study.bar().is_missed_by({"progress": progress}) else "complete"
        study.tell(
            {"trial": number, "state": state, "settings": settings, "scores": {"crps": value}, "progress": progress}
        )
    return study.finished


def test_a_grid_visits_each_combination_once_across_a_resume():
    given = {"predictor_units": [4, 8], "predictor_lr": 0.01, "window": {"low": 5, "high": 16, "step": 5}}
    first = work(new_study(None, given=given, method="grid", prune=False), 4)
    study = new_study(None, [first[0], first[3]], given, method="grid", prune=False)
    visited = [
        (trial["settings"]["predictor_units"], trial["settings"]["window"]) for trial in work(study, study.unasked)
    ]
    assert sorted(visited) == list(product([4, 8], [5, 10, 15]))


def test_a_resumed_study_goes_on_as_an_unbroken_one_would():
    unbroken = work(new_study(14), 14)
    assert work(new_study(14, unbroken[:7]), 7) == unbroken
    assert {trial["state"] for trial in unbroken} == {"complete", "pruned"}


def test_trial_0_is_the_models_defaults():
    study = new_study(5)
    assert study.ask()[1].items() <= study.space.defaults.items()


def test_trial_0_takes_the_choice_nearest_a_default():
    settings = new_study(5, given={"predictor_lr": [1e-2, 7e-4, 1e-5], "predictor_units": [64, 12]}).ask()[1]
    assert (settings["predictor_lr"], settings["predictor_units"]) == (7e-4, 12)


def test_a_raised_budget_repeats_no_point_while_new_ones_remain():
    given = {"predictor_lr": [1e-4, 5e-4, 1e-3, 2e-3]}
    trials = work(new_study(20, work(new_study(10, given=given), 10), given), 10)
    assert len({tuple(trial["settings"].values()) for trial in trials}) == 20


@pytest.mark.parametrize("in_flight", [1, 3])
def test_a_long_study_keeps_a_bounded_history_with_its_best_trial(monkeypatch, in_flight):
    monkeypatch.setattr("gantune.search.study.TRIALS_BETWEEN_THINNINGS", 20)
    study, rng = new_study(1000), np.random.default_rng(0)
    while len(study.finished) < 90:
        for number, settings in [study.ask() for _ in range(in_flight)]:
            outcome = {"state": "complete", "scores": {"crps": rng.random()}, "progress": []}
            study.tell({"trial": number, "settings": settings} | outcome)
    held = [trial.value for trial in study.optuna.trials if trial.value is not None]
    assert 20 < len(held) <= 30
    assert min(held) == study.winner()["scores"]["crps"]
    assert new_study(1000, study.finished).ask() == study.ask(), "a resumed study goes on the same"


def as_trials(points, state="complete"):
    return [{"trial": number, "state": state, "scores": {"a": a, "b": b}} for number, (a, b) in enumerate(points)]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=12))
def test_the_front_is_every_point_that_no_other_beats(points):
    unbeaten = {n for n, p in enumerate(points) if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in points)}
    assert {trial["trial"] for trial in pareto_front(as_trials(points), "ab", [1, -1])} == unbeaten


@pytest.mark.parametrize(("points", "winner"), [([(0, 900), (1, 200), (9, 0)], 1), ([(5, 0), (0, 5)], 1)])
def test_the_winner_is_nearest_the_ideal_point_and_a_tie_goes_to_the_first_objective(points, winner):
    assert choose_winner(as_trials(points), "ab", [1, 1])["trial"] == winner


@pytest.mark.parametrize("state", ["failed", "pruned"])
def test_only_a_complete_trial_can_win(state):
    assert choose_winner(as_trials([(0, 0)], state), "a", [1]) is None
