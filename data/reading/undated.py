"""A table that need not have dates, such as a column of returns for each simulated path."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..settings import DataSettings
from .cells import Grid, NoTable
from .columns import texts
from .layout import MOST_TITLE_ROWS, Table, find_table, table_from
from .numbers import is_missing, is_number_like

PROBED_COLUMNS = 20


def find_any_table(grid: Grid) -> Table:
    """The grid's table. If it has no dates, a column is added that dates its rows in the order they stand."""
    with suppress(NoTable):
        if (table := find_table(grid, DataSettings())).style == "text":
            return table
    start = _first_row_of_numbers(grid)
    is_blank = np.logical_and.reduce([is_missing(cells).to_numpy(zero_copy_only=False) for cells in grid.columns])
    rows = np.arange(len(is_blank))
    stamps = pa.array(rows.astype("datetime64[s]"), pa.timestamp("s"), mask=is_blank | (rows < start))
    dated = replace(
        grid, columns=[stamps.cast(pa.timestamp("us")), *grid.columns], header=[["", *row] for row in grid.header]
    )
    return table_from(dated, 0, "text", start)


def _first_row_of_numbers(grid: Grid) -> int:
    rows = list(zip(*(texts(cells[:MOST_TITLE_ROWS]) for cells in grid.columns[:PROBED_COLUMNS]), strict=True))
    counts = np.array([sum(map(is_number_like, row)) for row in rows])
    if not counts.any():
        raise NoTable(f"{grid.name} has no rows of numbers. Export it again.")
    if grid.header:
        return 0
    start = int(np.argmax(counts > np.median(counts[counts > 0]) / 2))
    if start and sum(map(bool, rows[start - 1])) >= sum(map(bool, rows[start])):
        return start
    # With no header of words above, one of numbers may come first: 0, 1, 2...
    labels = [cell for cell in rows[start] if is_number_like(cell)]
    return start + (labels in ([str(first + step) for step in range(len(labels))] for first in (0, 1)))
