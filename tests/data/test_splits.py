from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gantune.data.problem import windows
from gantune.data.splits import Split, Unusable, cut_dates, split_at


@given(st.integers(400, 3000), st.floats(0.1, 0.3), st.floats(0.1, 0.3))
def test_shares_count_returns(rows, validation, test):
    dates = pd.bdate_range("2010-01-01", periods=rows)
    split = split_at(dates, *cut_dates(dates, validation, test), horizon=1, window=15)
    assert (dates >= split.test).sum() == round(test * (rows - 1))
    assert ((dates >= split.validation) & (dates < split.test)).sum() == round(validation * (rows - 1))
    assert Split.from_text(split.as_text()) == split


def test_a_cut_date_on_a_weekend_starts_the_period_on_the_next_row():
    dates = pd.bdate_range("2020-01-01", "2021-12-31")
    split = split_at(dates, *cut_dates(dates, date(2021, 1, 2), date(2021, 7, 1)), horizon=1, window=15)
    assert split.as_text() == {
        "start": "2020-01-01",
        "validation": "2021-01-04",
        "test": "2021-07-01",
        "end": "2021-12-31",
    }


@pytest.mark.parametrize(("test", "window", "period"), [(date(2030, 1, 1), 15, "test"), (0.2, 200, "training")])
def test_a_period_with_too_few_rows_is_named(test, window, period):
    dates = pd.bdate_range("2020-01-01", periods=500)
    with pytest.raises(Unusable, match=f"for the {period} period"):
        split_at(dates, *cut_dates(dates, 0.16, test), horizon=1, window=window)


def test_a_window_ends_at_its_origin_and_never_wraps_round():
    assert windows(np.arange(10), np.array([2, 9]), 3).tolist() == [[0, 1, 2], [7, 8, 9]]
    with pytest.raises(ValueError, match="more history"):
        windows(np.arange(10), np.array([1]), 3)
