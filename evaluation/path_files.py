"""Reading synthetic paths that any tool wrote."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import UserError, listing
from ..files import read_csv

TIME_NAMES = {"date", "dates", "time", "datetime", "timestamp", "step", "day", "t", "index", "unnamed: 0"}
SHAPES = "Give a column for each path, or the columns path and return (or price)."
SNIFFED_BYTES = 1 << 20


def read_paths(path: Path | str) -> dict[str | None, np.ndarray]:
    """Each asset's log returns, shape (paths, days). The key is None if the file names no asset.

    The file is CSV or Parquet: long, as `gantune simulate` writes it, or with a column for each path. Such
    columns are prices if every value is positive, and log returns otherwise.
    """
    path = Path(path)
    table = _read_table(path)
    if table.empty:
        raise UserError(f"{path} has no rows. {SHAPES}")
    table.columns = [str(name).strip().lower() for name in table.columns]
    if "path" not in table:
        return {None: _from_wide(table, path)}
    if "asset" not in table:
        return {None: _from_long(table, path)}
    return {str(asset): _from_long(rows, path) for asset, rows in table.groupby("asset", sort=False)}


def _read_table(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise UserError(f"There is no file {path}. Give a CSV or Parquet file of synthetic paths.")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            table = pd.read_parquet(path)
            return table.reset_index(drop=table.index.names == [None])
        with path.open(encoding="utf-8-sig") as file:
            first_line = file.readline(SNIFFED_BYTES)
        separator = max(",;\t", key=first_line.count)
        if separator not in first_line and pd.to_numeric(pd.Series(first_line.split()), "coerce").notna().all():
            separator = " "
        names = next(csv.reader([first_line], delimiter=separator))
        if separator == "," and "asset" in names:
            return read_csv(path)
        return pd.read_csv(
            path,
            sep=r"\s+" if separator == " " else separator,
            header=0 if _is_header(names) else None,
            dtype={"asset": "str"},
        )
    except (ValueError, OSError, csv.Error) as error:
        raise UserError(f"{path} cannot be read as CSV or Parquet ({error}). {SHAPES}") from error


def _is_header(cells: list[str]) -> bool:
    """Words are a header, and so are paths numbered 0, 1, 2... A first cell may be a row's date."""
    numbers = pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(dtype=float)
    if len(cells) < 2:
        return bool(np.isnan(numbers).all()) or cells == ["0"]
    named_first = np.isnan(numbers[0]) and not cells[0][:1].isdigit()
    numbered = all(cell.strip().isdigit() for cell in cells) and (np.diff(numbers) == 1).all()
    return bool(named_first or numbered or np.isnan(numbers[1:]).any())


def _numbers(table: pd.DataFrame, path: Path) -> np.ndarray:
    text = table.select_dtypes(exclude="number")
    for name, column in text.items():
        bad = column[pd.to_numeric(column, errors="coerce").isna() & column.notna()]
        if len(bad):
            raise UserError(f"In {path}, '{bad.iloc[0]}' in column '{name}' is not a number. {SHAPES}")
    return table.to_numpy(dtype=float, na_value=np.nan)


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


def _from_long(rows: pd.DataFrame, path: Path) -> np.ndarray:
    column = next((name for name in ("return", "price") if name in rows), None)
    if column is None:
        raise UserError(f"{path} has a column path but no return or price, only {listing(rows)}. {SHAPES}")
    number = pd.factorize(rows["path"], use_na_sentinel=False)[0]
    lengths = np.bincount(number)
    if np.ptp(lengths):
        raise UserError(f"Paths in {path} have {lengths.min()} to {lengths.max()} rows. Give paths of one length.")
    time = next((_times(rows[name]) for name in rows if name in TIME_NAMES), None)
    order = np.argsort(number, kind="stable") if time is None else np.lexsort((time, number))
    return _log_returns(_numbers(rows[[column]], path)[order].reshape(len(lengths), -1), column == "price", path)


def _times(column: pd.Series) -> np.ndarray | None:
    """Numbers that sort the rows by time, or None where only the file's order can be trusted."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy()
    dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
    return None if dates.isna().any() else dates.astype("int64").to_numpy()


def _from_wide(table: pd.DataFrame, path: Path) -> np.ndarray:
    first = table.iloc[:, 0]
    is_time = table.columns.isin(TIME_NAMES)
    if table.shape[1] > 1:
        is_time[0] |= not pd.api.types.is_numeric_dtype(first) or bool((first.diff().iloc[1:] == 1).all())
    if is_time.all():
        raise UserError(f"{path} has dates but no paths. {SHAPES}")
    values = _numbers(table.loc[:, ~is_time], path)
    if is_time.any() and (time := _times(table.iloc[:, is_time.argmax()])) is not None:
        values = values[np.argsort(time, kind="stable")]
    # Returns change sign all the time. Mostly positive values are prices, of which some may have gone wrong.
    are_prices = (values <= 0).sum() < 0.1 * np.isfinite(values).sum()
    return _log_returns(values.T, bool(are_prices), path)
