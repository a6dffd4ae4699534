"""Files and DataFrames as grids of cells, with nothing yet decided about what the cells mean."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from charset_normalizer import CharsetMatch, from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from ...errors import UserError

MOST_BYTES = 1_000_000_000
MOST_WORKBOOK_BYTES = 100_000_000
MOST_CELLS = 200_000_000
ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_32"),
    *("cp1252", "cp1250", "cp1251", "cp1254", "cp932", "cp949", "gb18030", "cp950"),
]
SEPARATORS = "\t;|,"  # a comma comes last because it also occurs inside numbers
PADDING = ' \t\r\n"\u00a0\u200b\u200e\u200f\u202f\u3000\ufeff'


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


def check_cells(name: str, rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise UserError(
            f"{name} makes a table of {rows:,} rows by {columns:,} columns, over the limit of {MOST_CELLS:,} "
            "cells. Use fewer assets or rows."
        )


def read_grids(path: Path) -> list[Grid]:
    """The file's grid, or one for each sheet. The format is told by content, as extensions often lie."""
    try:
        with path.open("rb") as file:
            signature = file.read(4)
        is_workbook = signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
        size, limit = path.stat().st_size, MOST_WORKBOOK_BYTES if is_workbook else MOST_BYTES
        if size > limit:
            raise UserError(
                f"{path.name} has {size / 1e6:,.0f} MB, over the limit of {limit / 1e6:,.0f} MB. "
                "Keep fewer rows or columns, or save it as Parquet."
            )
        if is_workbook:
            return _sheets(path)
        return [_parquet(path) if signature == b"PAR1" else _delimited(path)]
    except FileNotFoundError:
        raise UserError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be opened: {error.strerror or error}. Check the file.") from None
    except (CalamineError, pa.ArrowException, csv.Error) as error:
        raise UserError(
            f"{path.name} is damaged, locked by a password or an archive ({error}). Unpack it or export it again."
        ) from None


def frame_grid(frame: pd.DataFrame, name: str = "the DataFrame", stem: str = "asset") -> Grid:
    check_cells(name, *frame.shape)
    labels = [label if isinstance(label, tuple) else (label,) for label in frame.columns]
    columns = [_typed(values) for _, values in frame.items()]
    if not isinstance(frame.index, pd.RangeIndex):
        above = ("",) * (frame.columns.nlevels - 1)
        labels = [(*above, label) for label in frame.index.names] + labels
        columns = [_typed(frame.index.get_level_values(i)) for i in range(frame.index.nlevels)] + columns
    header = [[_as_text(label) for label in row] for row in zip(*labels, strict=True)]
    return Grid(name, stem, columns, header)


def transposed(grid: Grid) -> Grid:
    """The grid with its rows as columns, for tables whose dates run along the top."""
    rows = zip(*(map(_as_text, column.to_pylist()) for column in grid.columns), strict=True)
    return Grid(f"{grid.name} (turned on its side)", grid.stem, [pa.array(row) for row in (*grid.header, *rows)])


def _as_text(cell: Any) -> str:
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
        if not ((numbers > 1e8) & (numbers < 1e18) & (numbers == numbers.round())).all():
            return pa.array(numbers, from_pandas=True)
        values = pd.Index(numbers.astype("int64"))  # these may be epoch times
    if values.dtype.kind == "M":
        return pa.array(pd.DatetimeIndex(values).as_unit("us"))
    if values.dtype.kind in "iu" or isinstance(values.dtype, pd.StringDtype):
        return _trimmed(pc.cast(pa.chunked_array(pa.array(values)), pa.string()))
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return pa.array([_as_text(cell) for cell in distinct], pa.string()).take(codes)


def _trimmed(cells: pa.ChunkedArray) -> pa.Array:
    return pc.utf8_trim(cells.fill_null("").combine_chunks(), PADDING)


def _parquet(path: Path) -> Grid:
    with pyarrow.parquet.ParquetFile(path) as file:
        check_cells(path.name, file.metadata.num_rows, file.metadata.num_columns)
        return frame_grid(file.read().to_pandas(), path.name, path.stem)


def _sheets(path: Path) -> list[Grid]:
    grids = []
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    for sheet in workbook.sheet_names:
        rows = workbook.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)
        columns = [pa.array(map(_as_text, cells), pa.string()) for cells in zip(*rows, strict=True)]
        name = path.name if len(workbook.sheet_names) == 1 else f"{path.name}, sheet '{sheet}'"
        grids.append(Grid(name, sheet, columns))
    return grids


def _unlikelihood(match: CharsetMatch) -> tuple[bool, bool]:
    """Prices have too few words to rank encodings by. Valid UTF-8 is no accident, nor is a £ beside a digit."""
    return "utf_8" not in match.could_be_from_charset, not re.search(r"[€£¥] ?\d|\d ?€", str(match)[:5000])


def _delimited(path: Path) -> Grid:
    matches = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1, preemptive_behaviour=False)
    decoded = min(matches, key=_unlikelihood, default=None)
    if decoded is None or "\0" in str(decoded)[:1000]:
        raise NoTable(f"{path.name} is not text, a workbook or Parquet. Unpack it, or export it as CSV.")
    text = str(decoded)
    del decoded, matches
    opening = text[:2_000_000].lstrip(PADDING)
    if not opening:
        raise NoTable(f"{path.name} is empty. Download or export it again.")
    if re.match(r"(?i)<(!doctype|!--|html|head|body|table|div|meta|title|script|h1|\?xml)\b", opening):
        raise NoTable(
            f"{path.name} is a web page (HTML), not a table: the download probably failed. Download it again."
        )
    if re.match(r'\{\s*"|\[\s*[\[{]', opening):
        raise NoTable(f"{path.name} is JSON, not a table. Download it again as CSV.")
    # Titles and footers have a punctuation of their own, so the sniffer sees that of the commonest data row.
    lines = [line for line in opening.splitlines()[:300] if re.search(r"\d", line)] or [""]
    marks = Counter(re.sub(rf'"[^"]*"|[^"{SEPARATORS}]+', "", line) for line in lines).most_common(1)[0][0]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    separator = sniffer.sniff(marks + ",", SEPARATORS).delimiter
    columns = _split(path.name, text, separator, marks.count(separator) + 1)
    if text.count('"') % 2:
        _refuse_open_quote(path.name, columns)
    return Grid(path.name, path.stem, columns, separator=separator, quoted='"' in lines[len(lines) // 2])


def _refuse_open_quote(name: str, columns: list[pa.Array]) -> None:
    """A quote that is never closed makes one cell of all the rows after it."""
    for column in columns:
        for row in range(max(0, len(column) - 2), len(column)):
            if len(column[row].as_py().splitlines()) > 1:
                raise UserError(f"{name}, row {row + 1} opens a quote and never closes it. Remove the quote.")


def _split(name: str, text: str, separator: str, width: int) -> list[pa.Array]:
    """Cut text into columns. Arrow takes the rows of the usual width; the others are padded and put back."""
    odd_rows: dict[int, list[str]] = {}

    def set_aside(row: Any) -> str:
        cells = csv.reader(row.text.splitlines(keepends=True), delimiter=separator, skipinitialspace=True)
        odd_rows[row.number - 1] = next(cells, [])
        return "skip"

    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.py_buffer((text + "\n").encode()),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 26),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    if not odd_rows:
        return [_trimmed(column) for column in table.columns]
    is_odd = np.zeros(len(table) + len(odd_rows), dtype=bool)
    is_odd[list(odd_rows)] = True
    order = pa.array(np.where(is_odd, len(table) + is_odd.cumsum(), (~is_odd).cumsum()) - 1)
    widest = max(width, *map(len, odd_rows.values()))
    check_cells(name, len(order), widest)
    columns = []
    for position in range(widest):
        usual = table.column(position).chunks if position < width else [pa.nulls(len(table), pa.string())]
        odd = pa.array([row[position] if position < len(row) else "" for row in odd_rows.values()])
        columns.append(_trimmed(pa.chunked_array([*usual, odd]).take(order)))
    return columns
