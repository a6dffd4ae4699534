"""Where a grid's table begins, which column dates it, and what each column is called."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from ...errors import UserError, unknown
from ..settings import DataSettings
from .cells import Grid, NoTable, transposed
from .columns import Column, cell_kind, kind_of, sample_of, texts
from .dates import Style, date_style
from .headings import column_headings
from .numbers import is_missing
from .words import CALENDAR_WORDS, DATE_WORDS, MONTHS, key

MOST_TITLE_ROWS = 1000


@dataclass(frozen=True)
class Table:
    grid: Grid
    columns: list[Column]
    date: Column
    style: Style
    first_row: int  # the number that the user's editor shows

    def column(self, name: str) -> Column:
        """The column that a setting names."""
        by_label = {column.label: column for column in reversed(self.columns)}
        if name in by_label:
            return by_label[name]
        if name.isdecimal() and 1 <= int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        raise unknown("column in data.columns,", name, reversed(by_label))


def find_table(grid: Grid, settings: DataSettings) -> Table:
    if not any(len(cells) for cells in grid.columns):
        raise NoTable(f"{grid.name} is empty. Download or export it again.")
    if _has_dates_on_top(grid):
        grid = transposed(grid)
    found = _date_column(grid, settings)
    if found is None and (joined := _with_joined_date(grid)):
        grid, found = joined, _date_column(joined, settings)
    if found is None:
        raise NoTable(_no_dates(grid))
    position, style = found
    table = table_from(grid, position, style, _first_data_row(grid, position, style, settings.date_format))
    if style == "year" and len({MONTHS.get(key(column.heading)[:3]) for column in table.columns} - {None}) > 10:
        raise UserError(f"{grid.name} has a row for each year and a column for each month. Give a row for each date.")
    return table


def table_from(grid: Grid, position: int, style: Style, start: int) -> Table:
    """The table that is dated by the column at `position`, and whose first row of data is `start`."""
    bodies = [cells[start:] for cells in grid.columns]
    samples = [sample_of(cells) for cells in bodies]
    kinds = [kind_of(cells, sample) for cells, sample in zip(bodies, samples, strict=True)]
    above = [*grid.header, *map(list, zip(*(texts(cells[:start]) for cells in grid.columns), strict=True))]
    above = [row for row in above if date_style(row[position]) != "text"]
    headings = column_headings(above, position, [kind == "number" for kind in kinds])
    columns = [
        Column(index, *headings[index], bodies[index], samples[index], kinds[index]) for index in range(len(bodies))
    ]
    table = Table(grid, columns, columns[position], style, start + 1)
    _refuse_extra_cells(table)
    return table


def _top_cells(grid: Grid, position: int) -> list[str]:
    """The cells that could be the column's heading."""
    return [*(row[position] for row in grid.header), *texts(grid.columns[position][:50])]


def _date_column(grid: Grid, settings: DataSettings) -> tuple[int, Style] | None:
    named = settings.columns.get("date")
    positions = list(range(len(grid.columns)))
    if named:
        by_number = [position for position in positions if str(position + 1) == named]
        positions = [position for position in positions if named in _top_cells(grid, position)][:1] or by_number
        if not positions:
            raise unknown("column in data.columns,", named, (_top_cells(grid, i)[0] for i in range(len(grid.columns))))
    found = []
    for position in positions:
        if pa.types.is_floating(grid.columns[position].type):
            continue
        sample = [cell for cell in sample_of(grid.columns[position]) if re.search(r"\d", cell)]
        # The format is slow to try, and a date column is rarely far to the right.
        date_format = settings.date_format if named or position < 10 else None
        if not any(date_style(cell, date_format) for cell in sample[len(sample) // 3 :: 1 + len(sample) // 4]):
            continue
        styles = [date_style(cell, date_format) for cell in sample]
        style, count = Counter(styles).most_common(1)[0]
        if style is None or 2 * count < len(sample):
            continue
        dates = [cell for cell, each in zip(sample, styles, strict=True) if each == style]
        tops = [key(cell) for cell in _top_cells(grid, position)]
        is_headed = bool(named) or any(top in DATE_WORDS or top.endswith(("date", "timestamp")) for top in tops)
        if style == "year" and "year" in map(CALENDAR_WORDS.get, tops) and _with_joined_date(grid):
            continue
        if is_headed or _speaks_for_itself(dates, style, position):
            found.append((position, style, is_headed, len(set(dates))))
    if not found:
        return None
    # A column of expiry or download dates varies far less than the one that dates the rows.
    most = max(distinct for *_, distinct in found)
    best = max(found, key=lambda each: (2 * each[3] > most, each[1] == "text", each[2], -each[0]))
    return best[0], best[1]


def _speaks_for_itself(dates: list[str], style: Style, position: int) -> bool:
    """Whether these are dates even with no heading to say so. Other numbers could as well be prices."""
    if style == "text":
        return True
    in_order = sorted(dates, key=lambda cell: (len(cell), cell)) in (dates, dates[::-1])
    return style in ("epoch", "month") and position <= 1 and in_order and len(set(dates)) > 1


def _with_joined_date(grid: Grid) -> Grid | None:
    """The grid with whole dates in its year column, if year, month and day stand apart."""
    parts: dict[str, int] = {}
    for position in range(min(len(grid.columns), 30)):
        for cell in _top_cells(grid, position):
            parts.setdefault(CALENDAR_WORDS.get(key(cell), ""), position)
    if "year" not in parts or "month" not in parts:
        return None
    cells = [grid.columns[parts[part]].cast(pa.string()) for part in ("year", "month", "day") if part in parts]
    joined = pc.if_else(pc.utf8_is_digit(cells[0]), pc.binary_join_element_wise(*cells, "-"), cells[0])
    columns = list(grid.columns)
    columns[parts["year"]] = joined.fill_null("")
    return replace(grid, columns=columns)


def _has_dates_on_top(grid: Grid) -> bool:
    """Whether one row alone has dates side by side, with nothing but numbers below them."""
    if len(grid.columns) <= 3 or sum(date_style(cell) == "text" for cell in _top_cells(grid, 0)[:20]) > 3:
        return False  # with dates down the side too, those on top are maturities
    tops = [_top_cells(grid, position)[:20] for position in range(len(grid.columns))[-3:]]
    dated = [sum(date_style(cell) == "text" for cell in row) for row in zip(*tops, strict=True)]
    return max(dated) == sum(dated) == 3


def _no_dates(grid: Grid) -> str:
    rows = zip(*(_top_cells(grid, position) for position in range(min(len(grid.columns), 6))), strict=True)
    filled = [", ".join(row)[:100] for row in rows if any(row)]
    if len(filled) < 2:
        return f"{grid.name} has no rows of data, only '{''.join(filled)}'. Download or export it again."
    return (
        f"{grid.name} has no column of dates: it begins '{filled[0]}', then '{filled[1]}'. Add one, or if it has "
        "one, name it in data.columns.date and give its form in data.date_format."
    )


def _first_data_row(grid: Grid, position: int, style: Style, date_format: str | None) -> int:
    """The start of the first run of dates that has a number beside it. A title's date has none."""
    cells = texts(grid.columns[position][:MOST_TITLE_ROWS])
    others = [column for index, column in enumerate(grid.columns) if index != position]

    def is_dated(row: int) -> bool:
        return date_style(cells[row], date_format) == style

    def has_number(row: int) -> bool:
        return any(cell_kind(texts(column[row : row + 1])[0]) == "number" for column in others)

    def is_mistyped(row: int) -> bool:
        """Such a row counts as data, so that it is refused and not taken for a header."""
        return sum(map(str.isdigit, cells[row])) >= 5 and has_number(row)

    first = next(filter(is_dated, range(len(cells))), 0)
    start = next((row for row in range(first, len(cells)) if is_dated(row) and has_number(row)), first)
    while start and (is_dated(start - 1) or is_mistyped(start - 1)):
        start -= 1
    return start


def _refuse_extra_cells(table: Table) -> None:
    """Numbers beyond the last heading mean that a row was cut in the wrong places."""
    headed = [column.position for column in table.columns if column.heading and column is not table.date]
    beyond = table.columns[max([*headed, table.date.position]) + 1 :]
    if not headed or not beyond or not table.grid.separator:
        return
    dated = pc.match_substring_regex(table.date.cells.cast(pa.string()), r"^\d|\d$")
    for column in beyond:
        row = pc.index(pc.and_not(dated, is_missing(column.cells)), True).as_py()
        if column.kind == "number" and row >= 0:
            raise UserError(
                f"{table.grid.name}, row {table.first_row + row} has more cells than the header. Put quotes "
                "around numbers that contain the separator, or give every column a heading."
            )
