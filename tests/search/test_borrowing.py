import random

import numpy as np
from small_runs import experiment_on, garch_prices

from gantune.search.campaign import Campaign
from gantune.search.folder import RunFolder
from gantune.search.jobs import Result
from gantune.search.schedule import Schedule

PRICES = garch_prices("ABC")


def search(path, prices=PRICES, timing=0, slots=3, finished=(), **settings):
    """Each asset's learning rates, in a search whose trials end in a random order. The lowest rate is the best."""
    experiment, folder = experiment_on(prices, models=["lstm"], search={"trials": 6} | settings), RunFolder(path)
    folder.journal.records = dict(enumerate(finished))
    schedule = Schedule(folder, lambda about, result: about | result.record)
    campaign = Campaign(experiment, folder.journal, schedule)
    schedule.slots, campaign.retrain = slots, lambda *winner: None
    campaign.start()
    running, rng = [], random.Random(timing)
    while not schedule.finished:
        while taken := schedule.take():
            running.append(taken[0])
        order = running.pop(-1 if timing == 1 else rng.randrange(len(running)))
        value = order.job.settings["predictor_lr"] if order.about["trial"] else 1.0
        record = {"state": "complete", "value": value, "scores": {"crps": value}, "progress": []}
        schedule.report(order, Result(record, done=True))
    return {study.asset: [each["settings"]["predictor_lr"] for each in study.finished] for study in campaign.studies}


def test_what_won_elsewhere_is_tried_whatever_the_order_in_which_trials_end(tmp_path):
    rates = search(tmp_path)
    assert rates["A"][3] == min(rates["B"][1], rates["C"][1])
    assert search(tmp_path, timing=1) == search(tmp_path, timing=2, slots=1) == rates


def test_nothing_is_borrowed_from_an_asset_whose_validation_reaches_into_the_test_period(tmp_path):
    prices = PRICES.copy()
    prices.iloc[300:, 0] = np.nan
    rates = search(tmp_path, prices)
    assert rates["A"] == search(tmp_path, prices, borrow=False)["A"]
    assert rates["B"][3] in (rates["A"][1], rates["C"][1])


def test_with_slots_to_spare_no_study_waits_and_the_budget_is_exact(tmp_path):
    assert [len(rates) for rates in search(tmp_path, slots=8).values()] == [6, 6, 6]


def test_no_study_waits_for_a_scout_that_a_lowered_budget_rules_out(tmp_path):
    settings = {"predictor_lr": 1e-3, "predictor_units": 8, "predictor_dense_dropout": 0.1}
    failed = {"kind": "trial", "asset": "A", "model": "lstm", "state": "failed", "settings": settings}
    rates = search(tmp_path, finished=[failed | {"trial": number} for number in range(1, 7)])
    assert [len(each) for each in rates.values()] == [6, 6, 6]
