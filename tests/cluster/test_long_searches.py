import numpy as np
import pytest
from processes import journal
from small_runs import experiment_on, garch_prices, search_here

from gantune.search import study as studies
from gantune.search.study import Study

PRICES = garch_prices(["A"])


def test_raising_the_budget_adds_only_new_trials(tmp_path):
    def trials(budget):
        search = {"trials": budget, "epochs": 1}
        search_here(PRICES, tmp_path, final_stage=False, models={"bilstm": {"window": 5}}, search=search)
        return journal(tmp_path, "trial")

    first, both = trials(10), trials(20)
    assert both[:10] == first
    assert [trial["trial"] for trial in both] == list(range(20))
    assert len({str(trial["settings"]) for trial in both}) == 20


@pytest.mark.parametrize("in_flight", [1, 3])
def test_a_long_study_keeps_a_bounded_history_with_its_best_trial(monkeypatch, in_flight):
    monkeypatch.setattr(studies, "TRIALS_BETWEEN_THINNINGS", 20)
    experiment = experiment_on(PRICES, models=["bilstm"])

    def new_study(finished=()):
        return Study("A", "bilstm", experiment.spaces["bilstm"], experiment.config.search, [1], 1000, finished)

    study, rng = new_study(), np.random.default_rng(0)
    while len(study.finished) < 90:
        for number, settings in [study.ask() for _ in range(in_flight)]:
            study.tell({"trial": number, "settings": settings, "state": "complete", "scores": {"crps": rng.random()}})
    held = [trial.value for trial in study.optuna.trials if trial.value is not None]
    assert 20 < len(held) <= 30
    assert min(held) == study.winner()["scores"]["crps"]
    assert new_study(study.finished).ask() == study.ask(), "a resumed study goes on the same"


@pytest.mark.parametrize("sign", [1, -1])
def test_a_worker_asks_whenever_the_pruner_would_stop_its_trial(sign):
    experiment = experiment_on(PRICES, models=["bilstm"], search={"epochs": 6, "method": "random", "prune": True})
    study = Study("A", "bilstm", experiment.spaces["bilstm"], experiment.config.search, [sign], 40)
    rng, asked, pruned = np.random.default_rng(0), 0, 0
    while study.unasked:
        (number, settings), bar = study.ask(), study.bar()
        record = {"trial": number, "settings": settings, "state": "complete", "progress": []}
        for epoch, score in enumerate(sign * np.minimum.accumulate(rng.random(6)), 1):
            record["progress"].append((epoch, score))
            asked += bar.is_missed_by(record)
            if study.should_prune(number, record["progress"]):
                assert bar.is_missed_by(record)
                record["state"], pruned = "pruned", pruned + 1
                break
        study.tell(record | {"scores": {"crps": score}})
    assert 10 < pruned <= asked < 40 + 10
