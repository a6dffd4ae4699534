import numpy as np
import pandas as pd
import pytest

from gantune.data.loading import load_prices
from gantune.data.settings import DataSettings

WEEKDAYS = pd.bdate_range("2017-06-01", "2021-06-01", unit="us")
HOLIDAYS = WEEKDAYS[WEEKDAYS.strftime("%m-%d").isin(["01-01", "05-01", "07-04", "12-25"])]


def walk(dates):
    return pd.Series(50 * np.exp(np.random.default_rng(0).normal(0, 0.01, len(dates)).cumsum()), dates, name="A")


def load(frame, **settings):
    return load_prices(DataSettings(**settings), frame)


TRADED = walk(WEEKDAYS.difference(HOLIDAYS))


@pytest.mark.parametrize("frequency", ["D", "B"], ids=["weekends and holidays", "holidays"])
def test_filled_days_are_left_out_unless_asked_for(frequency):
    filled = TRADED.asfreq(frequency, method="ffill")
    dataset = load(filled)
    assert dataset.prices["A"].to_dict() == TRADED.to_dict()
    assert f"{len(filled) - len(TRADED)} filled-in weekend or holiday values of A left out" in dataset.summary
    assert load(filled, filled="keep").prices["A"].to_dict() == filled.to_dict()


def test_each_asset_has_its_own_weekend():
    every_day = walk(pd.date_range("2024-01-06", periods=201, unit="us"))
    tehran = every_day[~every_day.index.day_of_week.isin([3, 4])]
    prices = load(pd.DataFrame({"coin": every_day, "tehran": tehran}).ffill()).prices
    assert prices["coin"].to_dict() == every_day.to_dict()
    assert prices["tehran"].dropna().to_dict() == tehran.to_dict()


def test_zero_returns_on_filled_days_are_left_out():
    returns = np.log(TRADED).diff().dropna().asfreq("D", fill_value=0)
    assert len(load(returns, values="returns").prices) == len(TRADED)


@pytest.mark.parametrize("places", [0, 1, 2])
def test_a_price_that_stands_still_by_chance_keeps_its_rows(places):
    assert len(load(walk(WEEKDAYS).round(places)).prices) == len(WEEKDAYS)


def test_a_thinly_traded_asset_loses_only_its_weekends():
    thin = (4 * walk(WEEKDAYS)).round()
    assert load(thin.asfreq("D", method="ffill")).prices["A"].to_dict() == thin.to_dict()


def test_the_papers_currencies_keep_all_their_rows(reference_data):
    dataset = load_prices(
        DataSettings(source=str(reference_data / "fx_yahoo.csv"), start="2020-01-01", end="2024-12-30")
    )
    assert set(dataset.prices[["EUR", "JPY", "GBP", "AUD", "CAD", "CHF", "KRW", "MXN", "SGD", "ZAR"]].count()) == {1304}
    assert "filled" not in dataset.summary
