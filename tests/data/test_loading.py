import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from gantune import UserError
from gantune.data.loading import load_prices
from gantune.data.settings import DataSettings

DATES = pd.bdate_range("2024-01-01", periods=60)
RETURNS = pd.DataFrame(np.random.default_rng(0).normal(0, 0.005, (60, 2)), DATES, ["A", "B"])
PRICES = 50 * np.exp(RETURNS.cumsum())
FLAWED = PRICES.assign(empty=np.nan, flat=2.0, short=PRICES["A"][:2], cold=np.linspace(-3, 9, 60))


def load(frame, *, positive=True, min_rows=3, **settings):
    return load_prices(DataSettings(**settings), frame, positive=positive, min_rows=min_rows)


def test_ecb_rates_are_dollars_per_unit():
    # The ECB's rates of 2 January 2024: 1.0956 dollars and 155.68 yen to the euro.
    prices = load(None, source="ecb", start="2024-01-02", end="2024-12-31").prices
    assert prices.iloc[0][["EUR", "JPY"]].tolist() == pytest.approx([1.0956, 1.0956 / 155.68])
    assert {"BRL", "CNY", "KRW", "ZAR"} < set(prices) and not {"USD", "CYP"} & set(prices)
    assert prices.index[-1] == pd.Timestamp("2024-12-31")


@pytest.mark.slow
def test_arch_series_keep_their_own_calendars():
    prices = load(None, source="arch").prices
    assert list(prices) == ["SP500", "NASDAQ", "VIX", "WTI"]
    assert prices.loc["2018-12-31", "SP500"] == pytest.approx(2506.85)
    assert prices["VIX"].first_valid_index() > prices["SP500"].first_valid_index()


def test_the_table_has_one_shape():
    dataset = load(PRICES, assets="B", inputs="A")
    assert (dataset.assets, dataset.inputs, list(dataset.prices)) == (["B"], ["A"], ["B", "A"])
    assert (dataset.prices.index.name, dataset.prices.index.dtype) == ("date", "datetime64[us]")
    assert dataset.summary == "Read the DataFrame: B, A (a column each), 60 rows, 2024-01-01 to 2024-03-22."


def test_unusable_series_are_skipped_unless_named():
    reasons = {"empty": "is empty", "flat": "is constant", "short": "is too short", "cold": "is -3 on 2024-01-01"}
    dataset = load(FLAWED)
    assert dataset.assets == ["A", "B"]
    assert "skipped: empty, flat, short, cold" in dataset.summary
    for name, reason in reasons.items():
        assert dataset.skipped[name].startswith(reason)
        for setting in ("assets", "inputs"):
            with pytest.raises(UserError, match=f"'{name}' in the DataFrame {reason}"):
                load(FLAWED, **{setting: name})
    assert load(FLAWED, positive=False).assets == ["A", "B", "cold"]
    with pytest.raises(UserError, match=r"no usable series.*60 of the 61 rows"):
        load(PRICES, min_rows=61)


def test_an_unknown_asset_gets_the_nearest_name():
    with pytest.raises(UserError, match="Did you mean 'flat'"):
        load(FLAWED, assets=["A", "flta"])


def test_the_end_includes_all_of_its_day():
    hourly = PRICES.set_axis(pd.date_range("2024-01-01", periods=60, freq="h"))
    assert list(load(hourly, start="2024-01-02", end="2024-01-02").prices.index.hour) == list(range(24))
    with pytest.raises(UserError, match="runs from 2024-01-01 to 2024-01-03"):
        load(hourly, start="2025-01-01")


def test_returns_become_prices_with_none_lost():
    returns = RETURNS.copy()
    returns.iloc[[0, 1, 2, 30], 1] = np.nan
    prices = load(returns, values="returns").prices
    assert prices.index[0] == pd.Timestamp("2023-12-29")
    for name in returns:
        found, given = np.log(prices[name].dropna()).diff().dropna(), returns[name].dropna()
        assert list(found.index) == list(given.index)
        np.testing.assert_allclose(found, given, atol=1e-14)


def test_the_return_column_is_read_when_returns_are_asked_for():
    frame = pd.DataFrame({"Close": PRICES["A"], "Log Return": RETURNS["B"]})
    assert load(frame, values="returns").prices.iloc[1, 0] == pytest.approx(100 * np.exp(RETURNS["B"].iloc[0]))


@pytest.mark.parametrize(
    ("frame", "values", "cause"),
    [
        (100 * RETURNS, "returns", "looks like percent"),
        (RETURNS * [100, 10], "returns", "looks like percent"),
        (1 + RETURNS, "returns", "data.values: prices"),
        (PRICES, "returns", "data.values: prices"),
        (RETURNS, "prices", "data.values: returns"),
        (RETURNS["A"].rename("return"), "prices", "data.values: returns"),
    ],
)
def test_the_wrong_kind_of_values_is_noticed(frame, values, cause):
    with pytest.raises(UserError, match=cause):
        load(frame, values=values)


def test_returns_are_noticed_where_negative_values_are_allowed():
    assert "looks like returns" in load(RETURNS, positive=False).summary


def test_factor_files_in_percent_are_refused(read):
    monthly = "".join(
        f"{2000 + row // 12}{row % 12 + 1:02},{value:8.2f}\n" for row, value in enumerate(900 * RETURNS["A"])
    )
    annual = " Annual Factors: January-December\n,Mkt-RF\n  2000,  9.5\n"
    text = f"This file was created in 2024.\n\n,Mkt-RF\n{monthly}\n{annual}"
    with pytest.raises(UserError, match="'Mkt-RF' looks like percent"):
        read(text, values="returns")


def test_a_mistyped_year_shows_as_a_gap():
    dates = DATES[:-1].append(pd.DatetimeIndex(["2042-03-22"]))
    assert "long gap in A (6,575 days after 2024-03-21)" in load(PRICES.set_axis(dates)).summary


@pytest.mark.parametrize(
    "settings",
    [
        {"assets": ["A", "A"]},
        {"assets": []},
        {"start": "2024-02-01", "end": "2024-01-01"},
        {"start": "01/02/2024"},
        {"start": 0},
        {"date_format": "DD/MM/YYYY"},
        {"columns": {"price": "Close"}},
        {"sorce": "ecb"},
    ],
)
def test_settings_that_make_no_sense_are_refused(settings):
    with pytest.raises(ValidationError):
        DataSettings(**settings)
