"""Writing files so that a crash loses nothing and users' text stays text."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import pandas as pd

from .errors import UserError

# A spreadsheet runs a cell that starts with one of these. The apostrophe is listed so that escaping can be undone.
FORMULA_STARTS = tuple("=+-@\t\r'")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def file_name(text: str) -> str:
    """A name that is safe on any file system and differs for texts that differ, even only in case."""
    readable = re.sub(r"[^A-Za-z0-9-]+", "_", text).strip("_-")[:40] or "x"
    return f"{readable}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def as_cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def csv_text(table: pd.DataFrame) -> str:
    """The table as CSV, with an apostrophe before any text that a spreadsheet would run."""
    table = table.copy(deep=False)
    for column, dtype in table.dtypes.items():
        if dtype.kind == "O" and any(as_cell(value) is not value for value in table[column].tolist()):
            table[column] = table[column].map(as_cell)
    return table.to_csv(index=False, header=[as_cell(name) for name in table], lineterminator="\n")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_text(path, csv_text(table))


def table_format(path: Path) -> Literal["csv", "parquet"]:
    """By the file's extension."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise UserError(f"Cannot tell the format of {path}. End its name in .csv or .parquet.")
    return "csv" if path.suffix.lower() == ".csv" else "parquet"


def write_parquet(path: Path, table: pd.DataFrame, index: bool = False) -> None:
    with replacing(path) as scratch:
        table.to_parquet(scratch, index=index)


def write_table(path: Path, table: pd.DataFrame) -> None:
    (write_csv if table_format(path) == "csv" else write_parquet)(path, table)


def read_csv(path: Path) -> pd.DataFrame:
    """Undo `write_csv`. An asset called NA or 0700 stays text."""
    table = pd.read_csv(
        path,
        dtype={"asset": "str", "model": "str"},
        keep_default_na=False,
        na_values=[""],
    )
    for column in table.select_dtypes(include="str"):
        table[column] = table[column].str.removeprefix("'")
    return table.rename(columns=lambda name: name.removeprefix("'"))
