"""A table's dated series, whether it is wide, long or made of bars."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import UserError, listing
from ..settings import DataSettings
from .cells import Grid, NoTable
from .choosing import choose_assets, priced_field
from .columns import Column
from .dates import parse_dates, parse_times
from .layout import Table, find_table
from .merging import merge_rows, pivot
from .numbers import parse_numbers
from .tickers import ticker_column
from .values import decimal_mark, read_block
from .words import CALENDAR_WORDS, key

PEEK_ROWS = 2000


@dataclass
class Reading:
    """What was read from a source, before any series is judged fit for use."""

    name: str
    values: pd.DataFrame  # wide, by sorted unique date; holds at least the series that the settings name
    assets: list[str]  # all that the source offers, read or not
    how: str = ""  # the column that the values came from
    notes: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    has_tickers: bool = False  # the names were given as tickers, not as mere headings


def read_series(grid: Grid, settings: DataSettings) -> Reading:
    """The grid's series. One that has no name in the table is named ''."""
    table = find_table(grid, settings)
    stamps = parse_dates(table.date.cells, table.style, settings.date_format, grid.name)
    clock = _clock_columns(table, settings)
    if clock and _all_at_midnight(stamps):
        stamps = stamps + _times(clock)
    tickers = ticker_column(table, stamps, settings)
    others = [column for column in table.columns if column not in (table.date, tickers, *clock)]
    numeric = [column for column in others if column.kind in ("number", "empty")]
    chosen = _choose(table, numeric, stamps, tickers, settings)
    if tickers:
        reading = _read_long(table, stamps, tickers, chosen, settings)
    else:
        reading = _read_wide(table, stamps, others, chosen, settings)

    if table.style == "epoch":
        reading.notes.append("times are UTC")
    used = {column for _, column in chosen}
    unused = [
        column.heading or column.label
        for column in others
        if column.kind in ("number", "percent", "text") and column not in used and column.label not in reading.values
    ]
    if unused:
        reading.notes.append(f"not used: {listing(dict.fromkeys(unused))}")
    return reading


def _named(settings: DataSettings) -> set[str]:
    return {*(settings.assets or []), *(settings.inputs or [])}


def _quoted(column: Column) -> str:
    return f"'{column.heading}'" if column.heading else column.label


def _read_long(
    table: Table, stamps: np.ndarray, tickers: Column, chosen: list[tuple[str, Column]], settings: DataSettings
) -> Reading:
    where, column = table.grid.name, chosen[0][1]
    if len(chosen) > 1:
        raise UserError(
            f"{where} has several columns of numbers for each {_quoted(tickers)}. Name the one to use in "
            f"data.columns.value: {listing(column.label for _, column in chosen)}."
        )
    notes: list[str] = []
    rows, (values,) = read_block(table, table.date, stamps, [column], settings, notes)
    names = tickers.cells.take(rows).cast(pa.string()).fill_null("")
    nameless = rows[pc.equal(names, "").to_numpy(zero_copy_only=False) & ~np.isnan(values)]
    if len(nameless):
        raise UserError(f"{where}, row {table.first_row + nameless[0]} has no {_quoted(tickers)}. Fill it in.")
    price = priced_field(names.unique().to_pylist())
    wanted = {price} if price else _named(settings) if settings.assets else None
    frame, assets = pivot(stamps[rows], names, values, wanted, where, notes)
    if price:
        return Reading(where, frame.set_axis([""], axis=1), [""], f"from the rows of '{price}'", notes)
    return Reading(where, frame, assets, f"from {_quoted(column)} by {_quoted(tickers)}", notes, has_tickers=True)


def _read_wide(
    table: Table, stamps: np.ndarray, others: list[Column], chosen: list[tuple[str, Column]], settings: DataSettings
) -> Reading:
    """Only the series that are wanted are parsed, so a flaw in another column does not matter."""
    where, named = table.grid.name, _named(settings)
    assets = list(dict.fromkeys(name for name, _ in chosen))
    wanted = [each for each in chosen if not settings.assets or each[0] in named or len(assets) == 1]
    by_heading = named.difference(assets)
    wanted += [(column.label, column) for column in others if column.label in by_heading]
    notes: list[str] = []
    blocks = []
    for date, members in _by_date_column(table, wanted, is_wide=len(assets) > 1).items():
        own = stamps if date is table.date else parse_dates(date.cells, "text", settings.date_format, where)
        rows, values = read_block(table, date, own, [column for _, column in members], settings, notes)
        blocks.append(pd.DataFrame(values.T, own[rows], [name for name, _ in members], copy=False))
    fields = dict.fromkeys(_quoted(column) for name, column in chosen if name != column.label)
    how = f"from {listing(fields)}" if fields else "a column each" if len(assets) > 1 else "its own column"
    has_tickers = any(name not in ("", column.label) for name, column in chosen)
    return Reading(where, merge_rows(blocks, where, notes), assets, how, notes, has_tickers=has_tickers)


def _all_at_midnight(stamps: np.ndarray) -> bool:
    return bool(((stamps == stamps.astype("datetime64[D]")) | np.isnat(stamps)).all())


def _clock_columns(table: Table, settings: DataSettings) -> list[Column]:
    """The column with the time of day, or those with the hour and the minute."""
    if "time" in settings.columns:
        return [table.column(settings.columns["time"])]
    others = [column for column in table.columns if column is not table.date]
    parts = {
        CALENDAR_WORDS[key(column.heading)]: column
        for column in others
        if key(column.heading) in CALENDAR_WORDS and column.is_whole and max(map(len, column.sample)) <= 6
    }
    clocks = [column for column in others if column.kind == "clock"] + ([parts["time"]] if "time" in parts else [])
    return clocks[:1] or [parts[part] for part in ("hour", "minute") if part in parts and "hour" in parts]


def _times(clock: list[Column]) -> np.ndarray:
    cells = [column.cells.cast(pa.string()).fill_null("") for column in clock]
    if len(cells) == 2:
        return parse_times(pc.binary_join_element_wise(cells[0], pc.utf8_lpad(cells[1], 2, "0"), ":"))
    return parse_times(pc.if_else(pc.equal(cells[0], ""), "0:00", cells[0]))


def _choose(
    table: Table, numeric: list[Column], stamps: np.ndarray, tickers: Column | None, settings: DataSettings
) -> list[tuple[str, Column]]:
    if "value" in settings.columns:
        name = settings.columns["value"]
        under_tickers = [(column.owner, column) for column in numeric if column.owner and column.heading == name]
        return under_tickers or [("", table.column(name))]

    def peek(columns: list[Column]) -> np.ndarray:
        rows = np.flatnonzero(~np.isnat(stamps))
        if tickers and len(rows):
            rows = rows[pc.equal(tickers.cells.take(rows), tickers.cells[rows[0]]).to_numpy(zero_copy_only=False)]
        rows = rows[:PEEK_ROWS][np.argsort(stamps[rows[:PEEK_ROWS]])]
        return parse_numbers([column.cells.take(rows) for column in columns], decimal_mark(table, columns, settings))[0]

    chosen = choose_assets(numeric, table.grid.name, returns=settings.values == "returns", peek=peek)
    if chosen:
        return chosen
    if percents := [column.label for column in table.columns if column.kind == "percent"]:
        raise UserError(
            f"{table.grid.name} holds percentages ({listing(percents)}). Give prices, or plain log returns "
            "(0.01, not 1%) with data.values: returns."
        )
    raise NoTable(
        f"{table.grid.name} has dates but no column of prices; its columns are "
        f"{listing(column.label for column in table.columns)}. Name the one to use in data.columns.value, "
        "and set data.values: returns if it holds returns."
    )


def _by_date_column(
    table: Table, chosen: list[tuple[str, Column]], *, is_wide: bool
) -> dict[Column, list[tuple[str, Column]]]:
    """Terminals export each asset with a date column of its own, to its left."""
    starts = [table.date]
    for left, column in zip(table.columns, table.columns[1:], strict=False) if is_wide else ():
        if column.kind == "date" and left.kind != "date" and not column.repeats_dates:
            starts.append(column)
    if table.columns[0].kind == "date" and len(starts) > 1:
        starts.append(table.columns[0])
    starts.sort(key=lambda column: column.position)
    positions = np.array([column.position for column in starts])
    blocks: dict[Column, list[tuple[str, Column]]] = {}
    for name, column in chosen:
        blocks.setdefault(starts[max(0, int(positions.searchsorted(column.position)) - 1)], []).append((name, column))
    return blocks
