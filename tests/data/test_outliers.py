import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gantune.data.loading import load_prices
from gantune.data.outliers import drop_bad_ticks, find_suspects, recent_suspect, within_fences
from gantune.data.settings import DataSettings

DATES = pd.bdate_range("2020-01-01", periods=300, unit="us")
WALK = pd.Series(80 * np.exp(np.random.default_rng(0).normal(0, 0.01, 300).cumsum()), DATES, name="A")


def scaled(rows, factor):
    prices = WALK.copy()
    prices.iloc[rows] *= factor
    return prices


@pytest.mark.parametrize("rows", [[0], [3], [150], [150, 151], [150, 160], [298]])
@pytest.mark.parametrize("factor", [1.25, 0.01])
def test_a_spike_is_pointed_out_and_dropped_only_on_request(rows, factor):
    prices = scaled(rows, factor)
    kept, dropped = (load_prices(DataSettings(outliers=choice), prices) for choice in ("keep", "drop"))
    assert list(kept.suspects["date"]) == list(dropped.suspects["date"]) == list(DATES[rows])
    assert list(kept.suspects["value"]) == list(prices.iloc[rows])
    assert list(kept.prices["A"]) == list(prices)
    assert list(dropped.prices.index) == list(DATES.delete(rows))


def test_a_split_is_pointed_out_and_never_dropped():
    prices, suspects = drop_bad_ticks(scaled(slice(200, None), 0.25).to_frame())
    assert len(prices) == 300
    assert list(suspects["date"]) == [DATES[200]]
    assert "split" in suspects["reason"][0] and "divided by about 4" in suspects["reason"][0]


def test_a_fall_by_a_third_is_a_split_only_in_a_calm_market():
    calm = scaled(slice(200, None), 2 / 3)
    wild = WALK**3 * (calm / WALK)
    assert list(find_suspects(pd.DataFrame({"calm": calm, "wild": wild}))["asset"]) == ["calm"]
    assert load_prices(DataSettings(source="arch")).suspects.query("asset == 'WTI' and date == '1991-01-17'").empty


def test_ordinary_prices_and_a_lasting_crash_are_not_suspect():
    suspects = find_suspects(pd.DataFrame({"A": WALK, "B": scaled(slice(200, None), 0.8), "C": WALK.round(-1)}))
    assert suspects.empty and list(suspects) == ["asset", "date", "value", "reason"]


@pytest.mark.slow
@given(st.integers(0, 100), st.floats(-3, 3))
def test_later_rows_do_not_change_what_is_dropped(seed, shift):
    random = np.random.default_rng(seed)
    prices = scaled(random.choice(200, 8, replace=False), random.uniform(1.05, 1.3, 8))
    changed = prices.copy()
    changed.iloc[204:] = 40 * (random.normal(shift, 1, 96))
    first, second = (drop_bad_ticks(each.to_frame())[0][: DATES[200]] for each in (prices, changed))
    pd.testing.assert_frame_equal(first, second, check_freq=False)


def test_recent_suspects_include_the_very_last_row():
    assert recent_suspect(WALK) is None
    assert recent_suspect(scaled([250], 1.3)) is None
    assert f"{DATES[290]:%F} is likely a bad tick" in recent_suspect(scaled([290], 1.3))
    assert f"{DATES[299]:%F} is possibly a bad tick" in recent_suspect(scaled([299], 1.2))


def test_fences_stand_one_and_a_half_ranges_from_the_quartiles():
    values = np.array([-4.1, -4, 2, 3, 4, 5, 6, 12, 12.1])  # quartiles 2 and 6
    assert list(values[~within_fences(values)]) == [-4.1, 12.1]
    assert within_fences(np.array([0, 0, 0, 0, 0, 0.1])).all()


def test_known_bad_ticks_are_found_and_a_real_crash_is_not(reference_data):
    def suspects(name):
        found = load_prices(DataSettings(source=str(reference_data / name))).suspects
        return set(zip(found["asset"], found["date"].dt.strftime("%F"), strict=True))

    assert ("ZAR", "2024-11-15") in suspects("fx_yahoo.csv")
    assert suspects("panel.csv") == {("aluminium", "2021-07-24")}
    assert suspects("brent.csv") == set()
