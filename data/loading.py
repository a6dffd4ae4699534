"""From any source to the dated prices that everything else relies on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import UserError, listing, unknown
from .calendar import show_date
from .embedded import arch_prices, ecb_rates
from .filled import filled_rows
from .outliers import drop_bad_ticks, find_suspects
from .reading.series import Reading
from .reading.sources import read_frame, read_path
from .returns import looks_like_returns, not_log_returns, price_index
from .settings import DataSettings
from .yahoo import fetch_closes

LONG_GAP = np.timedelta64(90, "D")
LOOKS_LIKE_RETURNS = "looks like returns, not prices; if so, set data.values: returns"


@dataclass(frozen=True)
class Dataset:
    """Prices that are fit for use, and an account of how they were read."""

    prices: pd.DataFrame  # float64, by sorted unique naive `date`; NaN where a series has no observation
    assets: list[str]
    inputs: list[str]
    summary: str
    skipped: dict[str, str]  # series -> reason
    suspects: pd.DataFrame  # asset, date, value, reason


def load_prices(
    settings: DataSettings, frame: pd.DataFrame | None = None, *, positive: bool = True, min_rows: int = 3
) -> Dataset:
    """Read the source, or `frame` in its place.

    A series is unusable if it is constant, has fewer than `min_rows` prices or, with `positive`, is ever at or
    below zero. Such a series is refused if the settings name it, and skipped if not.
    """
    named = list(dict.fromkeys([*(settings.assets or []), *(settings.inputs or [])]))
    reading = _read(settings, frame, named)
    for name in named:
        if name in reading.skipped:
            raise UserError(reading.skipped[name])
        if name not in reading.values:
            raise unknown("asset" if name in (settings.assets or []) else "input", name, reading.assets)
    offered = settings.assets or reading.assets
    values = _in_period(reading.values[list(dict.fromkeys([*offered, *named]))], settings, reading.name)
    filled = filled_rows(values, are_returns=settings.values == "returns")
    if settings.filled == "drop" and filled.any():
        values = values.mask(filled)

    flaws = _flaws(values, settings, positive=positive, min_rows=min_rows)
    for name in named:
        if name in flaws:
            raise UserError(f"'{name}' in {reading.name} {flaws[name]}. Correct that, or leave the series out.")
    assets = [name for name in offered if name not in flaws]
    # Where most series are in percent, the calm ones that pass for plain returns are in percent too.
    in_percent = {name: flaw for name, flaw in flaws.items() if flaw.startswith("looks like percent")}
    if not assets or len(in_percent) >= len(assets):
        reasons = "; ".join(f"'{name}' {flaw}" for name, flaw in list((in_percent or flaws).items())[:3])
        raise UserError(f"{reading.name} has no usable series: {reasons}.")
    inputs = settings.inputs or assets
    prices = values[list(dict.fromkeys([*assets, *inputs]))].dropna(how="all")

    notes = [*reading.notes, *_warnings(prices, settings)]
    if filled.any():
        fate = "left out (data.filled: keep keeps them)" if settings.filled == "drop" else "kept"
        names = listing(values.columns[filled.any(axis=0)])
        notes.append(f"{filled.sum():,} filled-in weekend or holiday values of {names} {fate}")
    if settings.values == "returns":
        prices = price_index(prices)
        notes.append("returns made into prices that start at 100")
    prices = prices.set_axis(pd.DatetimeIndex(prices.index, freq=None, name="date").as_unit("us"))
    if settings.outliers == "drop":
        before = int(prices.count().sum())
        prices, suspects = drop_bad_ticks(prices)
        notes.append(f"likely bad ticks dropped: {before - int(prices.count().sum())}")
    else:
        suspects = find_suspects(prices)
    skipped = reading.skipped | flaws
    return Dataset(prices, assets, inputs, _summary(reading, prices, notes, skipped), skipped, suspects)


def as_frame(source: object) -> pd.DataFrame | None:
    """The prices themselves if the caller gave them, and None if `source` only says where they are."""
    return source.to_frame() if isinstance(source, pd.Series) else source if isinstance(source, pd.DataFrame) else None


def _read(settings: DataSettings, frame: pd.DataFrame | None, named: list[str]) -> Reading:
    if frame is not None:
        return read_frame(frame, settings)
    match settings.source:
        case None | "":
            raise UserError("No data was given. Set data.source to ecb, arch, yahoo or a file, or pass --data.")
        case "ecb":
            values, how = ecb_rates(), "reference rates in US dollars per unit"
        case "arch":
            values, how = arch_prices(), "daily closes"
        case "yahoo":
            if not settings.assets:
                raise UserError("The source yahoo needs tickers. List them in data.assets, such as [EURUSD=X, SPY].")
            values, how = fetch_closes(named, settings.start, settings.end), "adjusted closes"
        case path:
            return read_path(Path(path).expanduser(), settings)
    return Reading(settings.source, values, list(values.columns), how)


def _in_period(values: pd.DataFrame, settings: DataSettings, where: str) -> pd.DataFrame:
    days = values.index.to_numpy().astype("datetime64[D]")
    first = days.searchsorted(np.datetime64(settings.start)) if settings.start else 0
    last = days.searchsorted(np.datetime64(settings.end), side="right") if settings.end else len(days)
    if len(days) and first >= last:
        raise UserError(
            f"{where} runs from {days[0]} to {days[-1]}, and has no rows from {settings.start or 'its start'} to "
            f"{settings.end or 'its end'}. Change data.start or data.end."
        )
    return values.iloc[first:last]


def _flaws(values: pd.DataFrame, settings: DataSettings, *, positive: bool, min_rows: int) -> dict[str, str]:
    """Why each unusable series is so, as words that follow its name."""
    flaws = {}
    is_returns = settings.values == "returns"
    fewest = max(1, min_rows - is_returns)
    period = " in the chosen period" if settings.start or settings.end else ""
    dates = values.index.to_numpy()
    for name, column in zip(values.columns, values.to_numpy().T, strict=True):
        present = ~np.isnan(column)
        series = column[present]
        if not len(series):
            flaws[name] = f"is empty{period}"
        elif len(series) < fewest:
            flaws[name] = f"is too short{period}: it has {len(series):,} of the {fewest:,} rows needed"
        elif min_rows > 1 and series.min() == series.max():
            flaws[name] = f"is constant at {series[0]:g}{period}"
        elif is_returns:
            if flaw := not_log_returns(series, dates[present]):
                flaws[name] = flaw
        elif positive and series.min() <= 0:
            row = np.argmax(column <= 0)
            at_zero = f"is {column[row]:g} on {show_date(dates[row])}, and log returns need prices above zero"
            flaws[name] = LOOKS_LIKE_RETURNS if looks_like_returns(series) else at_zero
    return flaws


def _warnings(values: pd.DataFrame, settings: DataSettings) -> list[str]:
    """What is odd about series that are used all the same."""
    returns, broken = [], []
    dates = values.index.to_numpy()
    for name, column in zip(values.columns, values.to_numpy().T, strict=True):
        present = ~np.isnan(column)
        series, gaps = column[present], np.diff(dates[present])
        if settings.values == "prices" and series.min() < 0 and looks_like_returns(series):
            returns.append(name)
        if len(gaps) and gaps.max() > LONG_GAP and gaps.max() > 10 * np.median(gaps):
            days = gaps.max() // np.timedelta64(1, "D")
            broken.append(f"{name} ({days:,} days after {show_date(dates[present][gaps.argmax()])})")
    warnings = {
        f"{listing(returns)} {LOOKS_LIKE_RETURNS}": returns,
        f"one return spans a long gap in {listing(broken)}": broken,
    }
    return [warning for warning, names in warnings.items() if names]


def _summary(reading: Reading, prices: pd.DataFrame, notes: list[str], skipped: dict[str, str]) -> str:
    names = listing(prices.columns) if prices.shape[1] <= 4 else f"{prices.shape[1]:,} series"
    first, last = show_date(prices.index[0]), show_date(prices.index[-1])
    parts = [f"Read {reading.name}: {names} ({reading.how}), {len(prices):,} rows, {first} to {last}", *notes]
    if skipped:
        parts.append(f"skipped: {listing(skipped)}")
    return "; ".join(parts) + "."
