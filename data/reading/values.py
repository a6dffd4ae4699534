"""The numbers in a table's dated rows. A cell or a row that cannot be read is refused, never guessed at."""

import re

import numpy as np
import pyarrow as pa

from ...errors import UserError
from ..settings import DataSettings
from .cells import NoTable
from .columns import Column, texts
from .layout import Table
from .numbers import (
    decimal_by_continuity,
    decimal_votes,
    is_missing,
    is_number_like,
    parse_numbers,
    shows_decimal_point,
)
from .words import key

SHIFTED_MOVES = 10  # in large moves from one row to the next


def read_block(
    table: Table,
    date: Column,
    stamps: np.ndarray,
    columns: list[Column],
    settings: DataSettings,
    notes: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    """The dated rows, and the columns' numbers in them."""
    rows = np.flatnonzero(~np.isnat(stamps))
    if undated := _undated_rows(table, date, stamps, columns, settings):
        notes.append(f"{undated:,} row{'s' * (undated > 1)} without a date left out")
    decimal = decimal_mark(table, columns, settings)
    is_unbroken = rows[-1] - rows[0] + 1 == len(rows)
    cells = [column.cells[rows[0] : rows[-1] + 1] if is_unbroken else column.cells.take(rows) for column in columns]
    values, unreadable = parse_numbers(cells, decimal)
    if unreadable.any():
        row, index = np.argwhere(unreadable.T)[0]
        cell = str(cells[index][row].as_py())
        cure = "Correct it, or leave it empty if the value is missing"
        if "%" in cell:
            cure = "Give plain numbers, never percent"
        elif is_number_like(cell) and re.search("[.,]", cell):
            cure += f". The decimal mark was taken to be '{decimal}'; data.decimal sets it"
        raise UserError(
            f"{table.grid.name}, row {table.first_row + rows[row]}: '{cell[:60]}' under '{columns[index].label}' "
            f"is not a number. {cure}."
        )
    if table.grid.short_rows:
        _refuse_shifted_cells(table, rows, values)
    return rows, values


def _refuse_shifted_cells(table: Table, rows: np.ndarray, values: np.ndarray) -> None:
    """A short row may only lack its last cells. If a number in it is far from its neighbours, it is out of place."""
    is_short = np.isin(rows + table.first_row - 1, table.grid.short_rows)
    for column in values if is_short.any() else ():
        full, short = (np.flatnonzero(~np.isnan(column) & (is_short == wanted)) for wanted in (False, True))
        if len(full) < 10 or not len(short):
            continue
        beside = np.clip(full.searchsorted(short) + np.array([[-1], [0]]), 0, len(full) - 1)
        # Many short rows in a run are a style of writing, and prices wander far along them.
        reach = SHIFTED_MOVES * np.quantile(np.abs(np.diff(column[full])), 0.9) * np.abs(full[beside] - short)
        for row in short[(np.abs(column[full[beside]] - column[short]) > reach).all(axis=0) & reach.all(axis=0)][:1]:
            raise UserError(
                f"{table.grid.name}, row {table.first_row + rows[row]} has fewer cells than the others, and "
                f"{column[row]:.12g} does not fit its column: a cell is lost or cut off. Correct or remove the row."
            )


def _undated_rows(table: Table, date: Column, stamps: np.ndarray, columns: list[Column], settings: DataSettings) -> int:
    """Count the remarks, repeated headers and footers. A row of data that lacks a date is refused."""
    rows, dated = np.flatnonzero(np.isnat(stamps)), np.flatnonzero(~np.isnat(stamps))
    if not len(rows):
        return 0
    labels = texts(date.cells.take(rows))
    has_number = np.zeros(len(rows), dtype=bool)
    for column in columns:
        cells = column.cells.take(rows)
        present = np.flatnonzero(~is_missing(cells).to_numpy(zero_copy_only=False))
        for index, cell in zip(present, map(str, cells.take(present).to_pylist()), strict=True):
            has_number[index] |= is_number_like(cell) and cell != column.heading
            if date.heading and labels[index] == date.heading and key(cell) != key(column.heading):
                raise UserError(
                    f"{table.grid.name}, row {table.first_row + rows[index]} starts a second table, with '{cell}' "
                    f"in place of '{column.heading}'. Save each table as a file of its own."
                )
    last = dated[-1] if len(dated) else len(stamps)
    for index in np.flatnonzero(has_number):
        # Below the table, a row of totals is a footer, but one that goes straight on with a bad date is data.
        if rows[index] < last or (rows[index] == last + 1 and re.match(r"\d|\w+\W+\d+\W+\d", labels[index])):
            form = f"in the form {settings.date_format}" if settings.date_format else "like the others"
            raise UserError(
                f"{table.grid.name}, row {table.first_row + rows[index]}: '{labels[index][:60]}' is not a date and "
                f"time {form}. Correct the row, or give the form in data.date_format."
            )
    if not len(dated):
        raise NoTable(f"{table.grid.name} has no dates under '{date.label}'. Check data.date_format.")
    return int((has_number | (np.array(labels) != "")).sum())


def decimal_mark(table: Table, columns: list[Column], settings: DataSettings) -> str:
    """The decimal mark: as the columns themselves show, else as the rest of the table does."""
    if settings.decimal:
        return settings.decimal
    written = [column for column in columns if pa.types.is_string(column.cells.type)]
    sample = [cell for column in written for cell in column.sample]
    if shows_decimal_point(sample):
        return "."
    for evidence in ([pa.array(sample, pa.string())], [column.cells for column in written]):
        points, commas, doubtful = decimal_votes(evidence)
        if points != commas:
            return "." if points > commas else ","
    if doubtful is None:
        return "."
    others = [column.cells for column in table.columns if column.kind in ("number", "percent")]
    points, commas, _ = decimal_votes(others)
    if min(points, commas) < 0.1 * max(points, commas):
        return "." if points > commas else ","
    mark = "." if "." in doubtful else ","
    if decimal := next(filter(None, (decimal_by_continuity(column.cells, mark) for column in written)), None):
        return decimal
    # A program that writes plain commas between cells, or the year first, does not group thousands with points.
    grid = table.grid
    by_program = (grid.separator == "," and not grid.quoted) or re.match(r"\d{4}", table.date.sample[0])
    if mark == "." and not commas and grid.separator != ";" and by_program:
        return "."
    raise UserError(
        f"{grid.name}: '{doubtful}' could be {doubtful.replace(mark, '')} or {doubtful.replace(mark, '.')}, and "
        "nothing in the table settles it. Set data.decimal to '.' or ','."
    )
