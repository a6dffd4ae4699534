"""Grids of cells, with nothing yet decided about what the cells mean."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import UserError

MOST_CELLS = 200_000_000
PADDING = ' \t\r\n";\u00a0\u200b\u200e\u200f\u202f\u3000\ufeff'


class NoTable(UserError):
    """A file or sheet holds no dated table at all. Among several, it is skipped."""


@dataclass(frozen=True)
class Grid:
    """Columns of equal length. Text is trimmed and never null; a DataFrame's numbers and times keep their type."""

    name: str  # for messages
    stem: str  # for an asset that has no other name
    columns: list[pa.Array]
    header: list[list[str]] = field(default_factory=list)  # where the format stores it apart from the cells
    separator: str = ""
    quoted: bool = False
    short_rows: list[int] = field(default_factory=list)  # those with fewer cells than most, from 0


def check_cells(name: str, rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise UserError(
            f"{name} makes a table of {rows:,} rows by {columns:,} columns, over the limit of {MOST_CELLS:,} "
            "cells. Use fewer assets or rows."
        )


def frame_grid(frame: pd.DataFrame, name: str = "the DataFrame", stem: str = "asset") -> Grid:
    check_cells(name, *frame.shape)
    labels = [label if isinstance(label, tuple) else (label,) for label in frame.columns]
    columns = [_typed(values) for _, values in frame.items()]
    if not isinstance(frame.index, pd.RangeIndex):
        above = ("",) * (frame.columns.nlevels - 1)
        labels = [(*above, label) for label in frame.index.names] + labels
        columns = [_typed(frame.index.get_level_values(i)) for i in range(frame.index.nlevels)] + columns
    header = [[as_text(label) for label in row] for row in zip(*labels, strict=True)]
    return Grid(name, stem, columns, header)


def transposed(grid: Grid) -> Grid:
    """The grid with its rows as columns, for tables whose dates run along the top."""
    rows = zip(*(map(as_text, column.to_pylist()) for column in grid.columns), strict=True)
    return Grid(f"{grid.name} (turned on its side)", grid.stem, [pa.array(row) for row in (*grid.header, *rows)])


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip(PADDING)
    if isinstance(cell, float | np.floating) and np.isfinite(cell):
        # The exponent marks the point as a decimal point, whatever the table's text cells use.
        return str(int(cell)) if cell.is_integer() else str(cell) + ("" if "e" in str(cell) else "e0")
    if isinstance(cell, timedelta):
        return str(cell).removeprefix("0 days ")
    return "" if cell is None or pd.isna(cell) is True else str(cell)


def _typed(values: pd.Series | pd.Index) -> pa.Array:
    if values.dtype.kind == "f":
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        if not ((numbers > 1e7) & (numbers < 1e18) & (numbers == numbers.round())).all():
            return pa.array(numbers, from_pandas=True)
        values = pd.Index(numbers.astype("int64"))  # these may be epoch times, or dates such as 20240131
    if values.dtype.kind == "M":
        return pa.array(pd.DatetimeIndex(values).as_unit("us"))
    if values.dtype.kind in "iu" or isinstance(values.dtype, pd.StringDtype):
        return trimmed(pc.cast(pa.chunked_array(pa.array(values)), pa.string()))
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return pa.array([as_text(cell) for cell in distinct], pa.string()).take(codes)


def trimmed(cells: pa.ChunkedArray) -> pa.Array:
    texts = pc.utf8_trim((cells.fill_null("") if cells.null_count else cells).combine_chunks(), PADDING)
    # Exports write ="0700" to stop a spreadsheet from converting it, and some quote with apostrophes.
    middle = texts[len(texts) // 2].as_py() if len(texts) else ""
    if middle.startswith('="') or (middle.startswith("'") and middle.endswith("'")):
        return pc.replace_substring_regex(texts, """^="|^'(.*)'$""", r"\1")
    return texts
