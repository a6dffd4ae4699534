"""Rows into one wide table by date. Identical duplicates are merged, and conflicting ones refused."""

import numpy as np
import pandas as pd
import pyarrow as pa

from ...errors import UserError
from ..calendar import show_date
from .cells import check_cells


def _conflict(where: str, name: str, stamp: pd.Timestamp | np.datetime64, one: float, other: float) -> UserError:
    whose = f" for '{name}'" if name else ""
    return UserError(
        f"{where} has two values{whose} on {show_date(stamp)}: {one:.12g} and {other:.12g}. Remove the wrong one. "
        "If a column tells such rows apart, name it in data.columns.asset or data.columns.time."
    )


def _note_merged(count: int, notes: list[str]) -> None:
    if count:
        notes.append(f"{count:,} duplicate row{'s' * (count > 1)} merged")


def _by_day_if_daily(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the time of day where no series has two values a day, so that closes at different hours line up."""
    stamps = frame.index.to_numpy()
    if (stamps == stamps.astype("datetime64[D]")).all():
        return frame
    if len(frame) > frame.shape[1] * (np.ptp(stamps) // np.timedelta64(1, "D") + 2):
        return frame
    days = frame.index.normalize()
    if days.is_unique:
        return frame.set_axis(days)
    by_day = frame.groupby(days)
    return by_day.first() if by_day.count().to_numpy().max() <= 1 else frame


def merge_rows(blocks: list[pd.DataFrame], where: str, notes: list[str]) -> pd.DataFrame:
    """Frames indexed by date as one. Dates and names may repeat, within a frame or across them."""
    if not blocks:
        return pd.DataFrame(index=pd.DatetimeIndex([], dtype="datetime64[us]"))
    merged = []
    for block in blocks:
        block = block.sort_index()  # first, as a sorted index is known to be unique without a hash table
        if not block.index.is_unique:
            _note_merged(int(block.index.duplicated().sum()), notes)
            block = _agreed(block, where)
        merged.append(_by_day_if_daily(block))
    if len(merged) > 1:
        dates = pd.DatetimeIndex(pd.unique(np.concatenate([block.index for block in merged]))).sort_values()
        check_cells(where, len(dates), sum(block.shape[1] for block in merged))
        values = np.concatenate([block.reindex(dates).to_numpy() for block in merged], axis=1)
        merged = [pd.DataFrame(values, dates, [name for block in merged for name in block.columns], copy=False)]
    frame = merged[0]
    repeated = frame.columns.duplicated()
    distinct = frame.loc[:, ~repeated] if repeated.any() else frame
    for name in frame.columns[repeated].unique():
        copies = pd.concat(values for _, values in frame[name].items())
        distinct[name] = _agreed(copies.to_frame(), where)[name]
    return distinct


def _agreed(block: pd.DataFrame, where: str) -> pd.DataFrame:
    by_date = block.groupby(level=0)
    low, high = by_date.min(), by_date.max()
    for row, column in np.argwhere(low.to_numpy() < high.to_numpy())[:1]:
        raise _conflict(where, low.columns[column], low.index[row], low.iat[row, column], high.iat[row, column])
    return low


def _tickers(names: pa.Array) -> tuple[np.ndarray, list[str]]:
    """Each row's ticker by number, and the tickers. A stray `aapl` is taken for the commoner `AAPL`."""
    encoded = names.dictionary_encode()
    codes = encoded.indices.to_numpy()
    spellings = pd.Series(encoded.dictionary.to_pylist(), dtype=object).str.normalize("NFC")
    tickers = pd.factorize(spellings.str.normalize("NFKC").str.casefold().str.rstrip("."))[0]
    commonest = pd.Series(np.bincount(codes)).groupby(tickers).idxmax()
    return tickers[codes], list(spellings[commonest])


def pivot(
    stamps: np.ndarray,
    names: pa.Array,
    values: np.ndarray,
    wanted: set[str] | None,
    where: str,
    notes: list[str],
) -> tuple[pd.DataFrame, list[str]]:
    """A long table's rows as a wide frame of the `wanted` series, and the names of all its series."""
    codes, offered = _tickers(names)
    is_kept = np.array([bool(name) and (wanted is None or name in wanted) for name in offered])
    kept = [name for name, keep in zip(offered, is_kept, strict=True) if keep]
    rows = is_kept[codes] & ~np.isnan(values)
    series, values = (is_kept.cumsum() - 1)[codes[rows]], values[rows]
    days, dates = pd.factorize(stamps[rows], sort=True)
    check_cells(where, len(dates), len(kept))
    wide = np.full((len(kept), len(dates)), np.nan)
    wide[series, days] = values
    for row in np.flatnonzero(wide[series, days] != values)[:1]:
        raise _conflict(where, kept[series[row]], dates[days[row]], values[row], wide[series[row], days[row]])
    _note_merged(len(values) - int(np.count_nonzero(~np.isnan(wide))), notes)
    frame = pd.DataFrame(wide.T, pd.DatetimeIndex(dates), kept, copy=False)
    return _by_day_if_daily(frame), [name for name in offered if name]
