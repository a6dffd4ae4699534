"""The dates that come next on an asset's own calendar. Future holidays are not known."""

import numpy as np
import pandas as pd

from ..errors import UserError

DAY = 86_400_000_000  # all times here are microseconds since 1970
WEEK = 7 * DAY
MONTH = 30.44 * DAY
RECENT_WEEKS = 26
LAST_MOMENT = int(np.datetime64("9999-12-31", "us").astype("int64"))


def show_date(stamp: pd.Timestamp | np.datetime64) -> str:
    return str(pd.Timestamp(stamp)).removesuffix(" 00:00:00")


def future_dates(dates: pd.DatetimeIndex, count: int) -> pd.DatetimeIndex:
    """The next `count` timestamps after the sorted `dates`, keeping to their recent pattern."""
    past = dates.as_unit("us").to_numpy().view("int64")
    step = int(np.median(np.diff(past[-200:]))) if len(past) > 1 else DAY
    if int(past[-1]) + step * count > LAST_MOMENT:
        raise _overflow(count)
    recent = past[past > past[-1] - RECENT_WEEKS * WEEK]
    if step >= 27 * DAY:
        future = _monthly(past[-24:].view("datetime64[us]"), round(step / MONTH), count)
    elif step > 8 * DAY or (step < DAY * 0.9 and (past[-1] - past[0] < DAY // 2 or not np.ptp(np.diff(recent)))):
        future = past[-1] + step * np.arange(1, count + 1)
    else:
        slots = _intraday_slots(recent) if step < DAY * 0.9 else _daily_slots(recent, weekly=step > 5 * DAY)
        # A daily row stamped at another hour than usual still stands for its whole day.
        after = past[-1] if step < DAY * 0.9 else (past[-1] // DAY + 1) * DAY - 1
        turns = np.searchsorted(slots, after % WEEK, side="right") + np.arange(count)
        future = (after // WEEK + turns // len(slots)) * WEEK + slots[turns % len(slots)]
    if count and future[-1] > LAST_MOMENT:
        raise _overflow(count)
    return pd.DatetimeIndex(future.view("datetime64[us]"), name="date")


def _overflow(count: int) -> UserError:
    return UserError(f"{count:,} rows ahead on this calendar is past the year 9999. Ask for fewer.")


def _common(values: np.ndarray, share: float) -> np.ndarray:
    """The distinct values that occur at least `share` times as often as the commonest, in order."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts >= share * counts.max()]


def _open_days(days: np.ndarray) -> np.ndarray:
    """The days of the week that trade, with Thursday as 0."""
    if days[-1] - days[0] >= 6:
        return _common(days % 7, 0.4)
    return np.arange(7) if not np.is_busday(days.view("datetime64[D]")).all() else np.array([0, 1, 4, 5, 6])


def _daily_slots(recent: np.ndarray, *, weekly: bool) -> np.ndarray:
    days = recent // DAY
    weekdays = _common(days % 7, 1)[:1] if weekly else _open_days(days)
    return weekdays * DAY + _common(recent[-5:] % DAY, 1)[-1]


def _intraday_slots(recent: np.ndarray) -> np.ndarray:
    """The moments of the week that have a bar, so that a short Friday or a Sunday evening carries on."""
    recent = recent[recent > recent[-1] - 4 * WEEK]
    if recent[-1] - recent[0] >= 2 * WEEK:
        return _common(recent % WEEK, 0.5)
    weekdays = _open_days(np.unique(recent // DAY))
    return (weekdays[:, None] * DAY + _common(recent % DAY, 0.4)).ravel()


def _monthly(past: np.ndarray, every: int, count: int) -> np.ndarray:
    days, months = past.astype("datetime64[D]"), past.astype("datetime64[M]")
    ahead = months[-1] + every * np.arange(1, count + 1)
    first, last = ahead.astype("datetime64[D]"), (ahead + 1).astype("datetime64[D]") - 1
    since_first, until_last = (days - months).astype(int), ((months + 1) - days).astype(int) - 1
    on_weekdays = np.is_busday(days).all()
    if np.median(until_last) <= 2:
        future = np.busday_offset(last, 0, roll="backward") if on_weekdays and until_last.any() else last
    elif np.median(since_first) <= 3 and on_weekdays and np.ptp(since_first):
        future = np.busday_offset(first, 0, roll="forward")
    else:
        future = np.minimum(first + int(np.median(since_first)), last)
    return (future + (past[-1] - days[-1])).astype("datetime64[us]").view("int64")
