"""Log returns given in place of prices."""

import numpy as np
import pandas as pd

INDEX_BASE = 100.0
FEWEST_TO_JUDGE = 10
# The median absolute return, scaled to a year. Bitcoin's is about 0.3; a currency's in percent is about 5.
MOST_YEARLY_MOVE = 2.0


def looks_like_returns(values: np.ndarray) -> bool:
    """Whether a series changes sign as often as returns do. Temperatures and spreads keep theirs for a while."""
    signs = np.sign(values[values != 0])
    return len(signs) >= FEWEST_TO_JUDGE and bool((signs[1:] != signs[:-1]).mean() > 0.3)


def not_log_returns(values: np.ndarray, dates: np.ndarray) -> str | None:
    """Why these are plainly not log returns, if they are not."""
    typical = np.median(np.abs(values[values != 0]))
    if values.min() > 0 and (len(values) >= 3 * FEWEST_TO_JUDGE or typical > 0.5):
        return "is always above zero, as prices are and returns are not; for prices, set data.values: prices"
    days_apart = max(1.0, np.median(np.diff(dates) / np.timedelta64(1, "D")))
    if typical * np.sqrt(365 / days_apart) > MOST_YEARLY_MOVE or np.abs(values).max() > 5:
        return f"looks like percent, with a typical size of {typical:.2g}; give plain log returns (0.01, not 1)"
    if np.abs(values.cumsum()).max() > 600:
        return "adds up to more than any price can hold; give plain log returns"
    return None


def price_index(returns: pd.DataFrame) -> pd.DataFrame:
    """Prices whose log returns are `returns`. Each starts at 100 one row before its first, so that none is lost."""
    returns = returns.reindex(returns.index.insert(0, _date_before(returns.index)))
    prices = (INDEX_BASE * np.exp(returns.cumsum())).to_numpy(copy=True)
    prices[returns.notna().to_numpy().argmax(axis=0) - 1, np.arange(returns.shape[1])] = INDEX_BASE
    return pd.DataFrame(prices, returns.index, returns.columns)


def _date_before(dates: pd.DatetimeIndex) -> pd.Timestamp:
    step = (dates[1:20] - dates[:20][:-1]).min()
    if step >= pd.Timedelta(days=28):
        months = round(step.days / 30.44)
        return dates[0] - (pd.offsets.MonthEnd(months) if dates[0].is_month_end else pd.DateOffset(months=months))
    if step == pd.Timedelta(days=1) and (dates.day_of_week < 5).all():
        return dates[0] - pd.offsets.BDay()
    return dates[0] - step
