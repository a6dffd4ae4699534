"""Reading synthetic paths that any tool wrote."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..data.reading.columns import Column
from ..data.reading.dates import parse_dates
from ..data.reading.formats import read_grids
from ..data.reading.layout import Table
from ..data.reading.undated import find_any_table
from ..data.reading.values import read_block
from ..data.settings import DataSettings
from ..errors import UserError, listing

STEP_NAMES = {"date", "dates", "time", "datetime", "timestamp", "step", "day", "t", "index", "unnamed: 0"}
SHAPES = "Give a column for each path, or the columns path and return (or price)."
NO_SETTINGS = "Those settings do not apply to paths: write dates as 2024-01-31 and numbers as 1234.5."


def read_paths(path: Path | str) -> dict[str | None, np.ndarray]:
    """Each asset's log returns, shape (paths, days). The key is None if the file names no asset.

    The table is long, as `gantune simulate` writes it, or has a column for each path. Such columns are prices
    if nearly every value is positive, and log returns otherwise.
    """
    path = Path(path)
    try:
        table = find_any_table(max(read_grids(path), key=lambda grid: sum(map(len, grid.columns))))
        columns = {column.heading.lower(): column for column in table.columns if column.kind != "empty"}
        return _from_long(table, columns, path) if "path" in columns else {None: _from_wide(table, path)}
    except UserError as error:
        raise UserError(f"{error} {NO_SETTINGS}" if " data.d" in str(error) else str(error)) from None


def _in_time_order(table: Table, columns: list[Column]) -> tuple[np.ndarray, np.ndarray]:
    """The rows of data, by date and then by any column of steps, and the columns' numbers in them."""
    stamps = parse_dates(table.date.cells, table.style, None, table.grid.name)
    steps = [column for column in table.columns if column.heading.lower() in STEP_NAMES and column.kind == "number"]
    rows, values = read_block(table, table.date, stamps, columns + steps, DataSettings(), [])
    keys = [stamps[rows], *values[len(columns) :]]
    order = np.lexsort(keys[::-1] if table.date.heading else keys)  # an added date only keeps the file's order
    return rows[order], values[: len(columns), order]


def _log_returns(values: np.ndarray, are_prices: bool, path: Path) -> np.ndarray:
    if are_prices:
        if (values <= 0).any():
            raise UserError(f"{path} has prices at or below zero, which have no log return. Drop those paths.")
        values = np.diff(np.log(values), axis=1)
    elif np.isnan(values[:, 0]).all():  # differencing prices leaves the first row empty
        values = values[:, 1:]
    broken = ~np.isfinite(values).all(axis=1)
    if broken.any():
        raise UserError(
            f"{broken.sum()} of the {len(values)} paths in {path} have empty or infinite values. "
            "Give complete paths of one length."
        )
    return values


def _from_long(table: Table, columns: dict[str, Column], path: Path) -> dict[str | None, np.ndarray]:
    kind = next((name for name in ("return", "price") if name in columns), None)
    if kind is None:
        found = listing(filter(None, columns))
        raise UserError(f"{path} has a column path but no return or price, only {found}. {SHAPES}")
    rows, (values,) = _in_time_order(table, [columns[kind]])
    # Numbered as the file has them, so that assets and paths keep their order.
    numbers = pd.factorize(columns["path"].cells.to_pandas(), use_na_sentinel=False)[0][rows]
    if "asset" not in columns:
        return {None: _log_returns(_by_path(values, numbers, path), kind == "price", path)}
    owners, assets = pd.factorize(columns["asset"].cells.to_pandas())
    return {
        # `simulate` puts an apostrophe before a name that a spreadsheet would run.
        str(assets[owner]).removeprefix("'"): _log_returns(
            _by_path(values[own], numbers[own], path), kind == "price", path
        )
        for owner, own in pd.Series(rows).groupby(owners[rows]).indices.items()
    }


def _by_path(values: np.ndarray, numbers: np.ndarray, path: Path) -> np.ndarray:
    lengths = np.unique_counts(numbers).counts
    if np.ptp(lengths):
        raise UserError(f"Paths in {path} have {lengths.min()} to {lengths.max()} rows. Give paths of one length.")
    return values[np.argsort(numbers, kind="stable")].reshape(len(lengths), -1)


def _from_wide(table: Table, path: Path) -> np.ndarray:
    columns = [
        column
        for column in table.columns
        if column.kind in ("number", "percent") and column.heading.lower() not in STEP_NAMES
    ]
    if not columns:
        raise UserError(f"{path} has dates but no paths. {SHAPES}")
    _, values = _in_time_order(table, columns)
    if len(values) > 1 and columns[0].is_whole and (np.diff(values[0]) == 1).all():  # row numbers
        values = values[1:]
    # Returns change sign all the time. Mostly positive values are prices, of which some may have gone wrong.
    are_prices = (values <= 0).sum() < 0.1 * np.isfinite(values).sum()
    return _log_returns(values, bool(are_prices), path)
