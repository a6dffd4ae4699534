import pandas as pd
import pytest

from gantune import UserError
from gantune.data.calendar import future_dates

HALF_HOURS = pd.date_range("2024-01-01", "2024-03-01", freq="30min")
HOURS = HALF_HOURS[::2]
HOUR_OF_WEEK = 24 * HOURS.day_of_week + HOURS.hour
CALENDARS = {
    frequency: pd.date_range("2001-01-01", periods=150, freq=frequency)
    for frequency in ("B", "D", "W-FRI", "2W-MON", "ME", "BME", "MS", "BMS", "QE", "YE", "4h", "min")
} | {
    "saturday to wednesday": pd.bdate_range("2021-01-02", periods=150, freq="C", weekmask="Sat Sun Mon Tue Wed"),
    "fifteenth": pd.date_range("2001-01-01", periods=150, freq="MS") + pd.Timedelta(days=14),
    "exchange hours": HALF_HOURS[HALF_HOURS.day_of_week < 5].to_series().between_time("9:30", "15:30").index,
    "sunday night to friday": HOURS[(HOUR_OF_WEEK < 4 * 24 + 22) | (HOUR_OF_WEEK >= 6 * 24 + 22)],
    "minutes over midnight": pd.date_range("2024-01-01 23:00", periods=300, freq="min"),
}


@pytest.mark.parametrize("calendar", CALENDARS)
def test_a_calendar_carries_on(calendar):
    dates = CALENDARS[calendar]
    known = 2 * len(dates) // 3
    assert list(future_dates(dates[:known], len(dates) - known)) == list(dates[known:])


def test_past_holidays_and_stray_weekends_do_not_recur():
    weekdays = pd.bdate_range("2024-01-01", periods=120)
    past = weekdays[:100].delete([3, 40, 45, 98]).union([pd.Timestamp("2024-05-11")])
    assert list(future_dates(past, 20)) == list(weekdays[100:])


def test_far_ahead_works_until_dates_run_out():
    assert future_dates(CALENDARS["B"], 500_000)[-1] == CALENDARS["B"][-1] + pd.Timedelta(days=700_000).as_unit("s")
    for calendar, count in [("ME", 200_000), ("B", 2_500_000), ("D", 10**15)]:
        with pytest.raises(UserError, match="past the year 9999"):
            future_dates(CALENDARS[calendar], count)
