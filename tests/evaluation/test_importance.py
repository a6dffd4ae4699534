import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway

from gantune.evaluation.importance import effects


@pytest.fixture
def trials():
    rng = np.random.default_rng(0)
    rows = []
    for asset, scale in {"A": 1, "B": 1000}.items():
        for _ in range(30):
            settings = {"lr": rng.random(), "units": int(rng.choice([16, 32])), "layers": [1, 2], "noise": 8}
            value = scale * ((settings["lr"] - 0.5) ** 2 + 0.02 * rng.random())
            rows.append({"asset": asset, "settings": settings, "value": value})
    return pd.DataFrame(rows)


def test_the_planted_setting_leads_and_fixed_ones_are_left_out(trials):
    lr, units = effects(trials)
    assert (lr.setting, units.setting) == ("lr", "units")
    assert lr.explained > 0.4 > 0.1 > units.explained
    low, high = map(float, lr.best.split(" to "))
    assert low < 0.5 < high


def test_the_p_value_is_scipys_anova_of_ranks(trials):
    ranks = trials.groupby("asset")["value"].rank()
    groups = [own for _, own in ranks.groupby(trials["settings"].str["units"])]
    assert effects(trials)[1].p_value == pytest.approx(f_oneway(*groups).pvalue)


def test_too_few_trials_show_nothing(trials):
    assert effects(trials.iloc[:2]) == effects(trials.iloc[:0]) == []
