"""A file's grids. The format is told by content, as extensions often lie."""

import bz2
import csv
import gzip
import lzma
import unicodedata
import zlib
from collections.abc import Callable
from io import BytesIO
from pathlib import Path, PurePath
from typing import Any
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from ...errors import UserError
from .cells import Grid, NoTable, as_text, check_cells, frame_grid
from .delimited import text_grid

MOST_BYTES = 1_000_000_000
MOST_WORKBOOK_BYTES = 100_000_000
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq")
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")
_UNPACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}
_DAMAGE = (CalamineError, pa.ArrowException, csv.Error, BadZipFile, EOFError, zlib.error, lzma.LZMAError, RuntimeError)


def is_table_file(path: PurePath) -> bool:
    # Dot files and ~$ files are what macOS and Office leave behind.
    return path.suffix.lower() in TABLE_SUFFIXES + PACKED_SUFFIXES and not path.name.startswith((".", "~$"))


def stem_of(path: PurePath) -> str:
    """AAPL for AAPL.csv and for AAPL.csv.gz."""
    stem = PurePath(path.stem).stem if PurePath(path.stem).suffix.lower() in TABLE_SUFFIXES else path.stem
    return unicodedata.normalize("NFC", stem)  # macOS stores accents apart, and configs do not


def check_size(name: str, size: int, limit: int | None = None) -> None:
    limit = limit or MOST_BYTES
    if size > limit:
        raise UserError(
            f"{name} is over the limit of {limit / 1e6:,.0f} MB. Use fewer assets or rows, or save it as Parquet."
        )


def read_grids(path: Path) -> list[Grid]:
    """The file's grid, or one for each sheet of a workbook or each file of an archive."""
    try:
        check_size(path.name, path.stat().st_size)
        content = path.read_bytes()
        if unpack := _UNPACKERS.get(content[:3]):
            content = unpack(BytesIO(content)).read(MOST_BYTES + 1)
            check_size(f"{path.name}, unpacked,", len(content))
        return _grids(content, path.name, stem_of(path), may_be_archive=True)
    except FileNotFoundError:
        raise UserError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be opened: {error.strerror or error}. Check the file.") from None
    except _DAMAGE as error:
        raise UserError(
            f"{path.name} is damaged or locked by a password ({error}). Download or export it again."
        ) from None


def _grids(content: bytes, name: str, stem: str, *, may_be_archive: bool) -> list[Grid]:
    if content.startswith(b"PAR1"):
        with pyarrow.parquet.ParquetFile(pa.py_buffer(content)) as file:
            check_cells(name, file.metadata.num_rows, file.metadata.num_columns)
            return [frame_grid(file.read().to_pandas(), name, stem)]
    if content.startswith(b"PK\x03\x04"):
        with ZipFile(BytesIO(content)) as archive:
            check_size(f"{name}, unpacked,", sum(member.file_size for member in archive.infolist()))
            if may_be_archive and {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
                return _members(archive, name)
    is_workbook = content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
    return _sheets(content, name, stem) if is_workbook else [text_grid(content, name, stem)]


def _sheets(content: bytes, name: str, stem: str) -> list[Grid]:
    check_size(name, len(content), MOST_WORKBOOK_BYTES)
    workbook = CalamineWorkbook.from_filelike(BytesIO(content))
    is_excel = b"mimetype" not in content[:100]  # calamine cannot list OpenDocument's merged cells
    grids = []
    for sheet in workbook.sheet_names:
        columns = _sheet_columns(workbook.get_sheet_by_name(sheet, load_merged_cells=is_excel))
        is_alone = len(workbook.sheet_names) == 1
        grids.append(Grid(name, stem, columns) if is_alone else Grid(f"{name}, sheet '{sheet}'", sheet, columns))
    return grids


def _members(archive: ZipFile, name: str) -> list[Grid]:
    grids = []
    for member in archive.namelist():
        if is_table_file(path := PurePath(member)):
            grids += _grids(archive.read(member), f"{member} in {name}", stem_of(path), may_be_archive=False)
    if not grids:
        raise NoTable(f"The archive {name} has no CSV, TSV, Excel or Parquet file. Check the path.")
    return grids


def _sheet_columns(sheet: CalamineSheet) -> list[pa.Array]:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    columns = [
        [cell.value if isinstance(cell, CellError) else as_text(cell) for cell in cells]
        for cells in zip(*rows, strict=True)
    ]
    # A ticker or a date that is merged down a column stands for each of those rows.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or []:
        if left == right < len(columns):
            merged = columns[left][top : bottom + 1]
            columns[left][top : bottom + 1] = merged[:1] * len(merged)
    return [pa.array(cells, pa.string()) for cells in columns]
