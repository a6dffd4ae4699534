import json

import numpy as np
import pandas as pd
import pytest
from arch.unitroot import ADF, PhillipsPerron
from scipy.signal import lfilter
from scipy.stats import jarque_bera
from statsmodels.tsa.adfvalues import mackinnoncrit

from gantune.evaluation import unit_roots
from gantune.evaluation.describe import STATISTICS, describe
from gantune.evaluation.unit_roots import unit_root_limit


def dated(**columns):
    table = pd.DataFrame(columns)
    return table.set_axis(pd.date_range("2020-01-01", periods=len(table)))


def test_it_gives_the_published_table(reference_data):
    prices = pd.read_csv(reference_data / "fx_yahoo.csv", index_col=0).loc["2020-01-01":"2024-12-30"]
    table = describe(prices)
    tolerances = dict.fromkeys(["max", "min", "std", "skew", "kurtosis"], 2e-4) | {"adf": 0.02, "pp": 0.02}
    for asset, known in json.loads((reference_data / "known-answers.json").read_text())["assets"].items():
        assert table.at[asset, "count"] == 1304
        assert table.at[asset, "jarque_bera"] == pytest.approx(known["jarque_bera"], rel=1e-4)
        for name, tolerance in tolerances.items():
            assert table.at[asset, name] == pytest.approx(known[name], abs=tolerance), (asset, name)


@pytest.mark.parametrize("memory", [[1], [1, -0.5, 0.3, -0.2], [1, -1]], ids=["noise", "AR(3)", "unit root"])
def test_statistics_match_scipy_and_arch(memory, monkeypatch):
    monkeypatch.setattr(unit_roots, "ROWS_AT_ONCE", 128)
    returns = 0.001 * lfilter([1], memory, np.random.default_rng(0).standard_t(5, 500))
    row = describe(dated(x=np.exp(np.r_[0, returns.cumsum()]))).loc["x"]
    assert row["jarque_bera"] == pytest.approx(jarque_bera(returns).statistic)
    assert row["adf"] == pytest.approx(ADF(returns).stat)
    assert row["pp"] == pytest.approx(PhillipsPerron(returns).stat)


def test_each_asset_keeps_its_own_days():
    row = describe(dated(x=[np.nan, 2, np.nan, 4, 2, np.nan])).loc["x"]
    assert (row["count"], row["first_value"], row["last_value"]) == (3, 2, 2)
    assert (row["first_date"].day, row["last_date"].day) == (2, 5)
    assert row["max"] == pytest.approx(np.log(2))


@pytest.mark.filterwarnings("error")
def test_what_is_undefined_is_missing():
    days = np.arange(100.0)
    table = describe(dated(negative=days - 5, empty=days * np.nan, flat=days * 0 + 3, steady=1.01**days))
    assert table.loc[["negative", "empty"], STATISTICS].isna().all(axis=None)
    assert table.at["flat", "std"] == 0
    assert table.loc[["flat", "steady"], "skew":].isna().all(axis=None)


@pytest.mark.parametrize("count", [30, 1000])
def test_the_unit_root_limit_is_statsmodels(count):
    assert unit_root_limit(count) == pytest.approx(mackinnoncrit(nobs=count)[0])
