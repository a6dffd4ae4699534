"""Joining newer prices onto the history that a run stored."""

import os
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..data.calendar import future_dates
from ..data.loading import as_frame, load_prices
from ..data.settings import BUILT_IN_SOURCES
from ..data.splits import FEWEST_ROWS
from ..errors import UserError, listing
from .config import Config
from .config_file import Changes, data_settings

PriceSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame
LONGEST_BRIDGED_GAP = 3  # missing rows, as over a holiday
LONG_WEEKEND = pd.Timedelta(days=4)
FEWEST_COMPARED_CHANGES = 10
LOWEST_AGREEMENT = 0.2


def continue_prices(
    everything: pd.DataFrame, names: list[str], source: PriceSource, config: Config, changes: Changes, positive: bool
) -> pd.DataFrame:
    """The named series of a run's prices, each carried on by the same series in `source`."""
    frame = as_frame(source)
    location = None if frame is not None else os.fspath(source)
    data = config.data.model_dump(include={"values", "outliers", "filled"}) | {"source": location}
    if location in BUILT_IN_SOURCES:
        data["assets"] = names
    elif location and Path(location).suffix == Path(config.data.source or "").suffix:
        data |= config.data.model_dump(include={"columns", "date_format", "decimal"})
    reading = data_settings(data, changes)
    dataset = load_prices(reading, frame, positive=positive, min_rows=1)
    newer = dataset.prices
    if len(names) == len(newer.columns) == 1 and newer.columns[0] not in everything and not dataset.skipped:
        # A file of one series is often named after its download, not its asset.
        newer = newer.set_axis(names, axis=1)
    for name in names:
        if name in dataset.skipped:
            raise UserError(f"The newer prices of '{name}' cannot be used: {dataset.skipped[name]}.")
    if absent := [name for name in names if name not in newer]:
        raise UserError(f"The newer prices lack {listing(absent)}; they have {listing(newer.columns)}.")
    joined = {}
    for name in names:
        stored = everything[name].dropna()
        series = join_series(stored, newer[name].dropna(), positive, reading.values == "returns")
        if reading.filled == "drop":
            # A short update holds too few closed days for the reader to tell, but the history knows them.
            series = series[(series.diff() != 0) | series.index.day_of_week.isin(stored.index.day_of_week)]
        # Rows from before the run's own start were left out on purpose.
        joined[name] = series[series.index >= stored.index[0]]
    return pd.concat(joined, axis=1, sort=True).rename_axis("date")


def join_series(stored: pd.Series, newer: pd.Series, positive: bool, is_index: bool = False) -> pd.Series:
    """`newer` wins where they overlap. `is_index` says that it was built from returns, on a base of its own."""
    if is_index and len(earlier := stored[stored.index < newer.index[1]]):
        _check_gap(earlier, newer.iloc[1:])
        newer = (newer * earlier.iloc[-1] / newer.iloc[0]).rename({newer.index[0]: earlier.index[-1]})
    common = stored.index.intersection(newer.index)
    _check_same_series(stored, newer[common], positive)
    earlier = stored[stored.index < newer.index[0]]
    if len(common):
        # Adjusted prices are restated after each dividend or split.
        earlier = earlier * (newer[common[0]] / stored[common[0]] if positive else 1)
    elif len(earlier) and len(newer) >= FEWEST_ROWS and _missing_rows(earlier, newer) > LONGEST_BRIDGED_GAP:
        earlier = earlier.iloc[:0]
    elif len(earlier):
        _check_gap(earlier, newer)
    return pd.concat([earlier, newer])


def _missing_rows(earlier: pd.Series, newer: pd.Series) -> int:
    if newer.index[0] - earlier.index[-1] <= LONG_WEEKEND:
        return 0
    return int((future_dates(earlier.index, LONGEST_BRIDGED_GAP + 1) < newer.index[0]).sum())


def _check_gap(earlier: pd.Series, newer: pd.Series) -> None:
    if _missing_rows(earlier, newer) > LONGEST_BRIDGED_GAP:
        raise UserError(
            f"Too short a history for '{newer.name}': its {len(newer)} newer rows start on {newer.index[0]:%F}, "
            f"but the stored ones end on {earlier.index[-1]:%F}. Give prices that reach back to that day."
        )


def _check_same_series(stored: pd.Series, newer: pd.Series, positive: bool) -> None:
    """`newer` holds only the common dates."""
    overlap = stored[newer.index]
    if len(newer) > FEWEST_COMPARED_CHANGES:
        with np.errstate(all="ignore"):
            differs = overlap.diff().rank().corr(newer.diff().rank()) < LOWEST_AGREEMENT
    elif len(newer) and positive:
        # On so few rows, prices must be about the same, or have been restated by one exact factor.
        gap, usual_move = np.log(newer / overlap), np.log(stored).diff().std()
        differs = gap.abs().median() > 3 * usual_move and not (len(gap) > 2 and gap.std() < 0.1 * usual_move)
    else:
        return
    if differs:
        raise UserError(
            f"The newer prices of '{stored.name}' do not move with the stored ones on their {len(newer)} common "
            "dates. Check that it is the same asset, quoted the same way round. After a split, give more overlap."
        )
