"""A user's file, workbook, folder or DataFrame as named series."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ...errors import UserError
from ..settings import BUILT_IN_SOURCES, DataSettings
from .cells import NoTable, frame_grid
from .formats import check_size, is_table_file, read_grids, stem_of
from .merging import merge_rows
from .series import Reading, read_series

MOST_THREADS = 4


def read_frame(frame: pd.DataFrame | pd.Series, settings: DataSettings) -> Reading:
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("" if frame.name is None else frame.name)
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"The data must be a pandas DataFrame with dates, not a {type(frame).__name__}.")
    reading = read_series(frame_grid(frame), settings)
    return _renamed(reading, {"": next(iter(settings.assets or []), "asset")})


def read_path(path: Path, settings: DataSettings) -> Reading:
    if not path.exists():
        raise UserError(
            f"{path} does not exist. Give the path of a file or folder, or one of {', '.join(BUILT_IN_SOURCES)}."
        )
    return _read_folder(path, settings) if path.is_dir() else _read_file(path, settings)


def _renamed(reading: Reading, names: dict[str, str]) -> Reading:
    if all(names.get(name, name) == name for name in (*reading.assets, *reading.values)):
        return reading
    values = reading.values.set_axis([names.get(name, name) for name in reading.values], axis=1)
    if not values.columns.is_unique:  # the new name was also asked for as a column
        values = values.loc[:, ~values.columns.duplicated()]
    assets = [names.get(name, name) for name in reading.assets]
    return replace(reading, values=values, assets=assets)


def _read_file(path: Path, settings: DataSettings) -> Reading:
    grids = read_grids(path)
    parts, refusals = [], []
    for grid in grids:
        try:
            parts.append((grid.stem, read_series(grid, settings)))
        except NoTable as refusal:
            refusals.append((sum(map(len, grid.columns)), refusal))
    if not parts:
        raise max(refusals, key=lambda each: each[0])[1]
    if len(parts) == 1:
        return _renamed(parts[0][1], {"": stem_of(path)})
    return _combined(path.name, parts, "tables")


def _read_folder(folder: Path, settings: DataSettings) -> Reading:
    paths = [path for path in sorted(folder.iterdir()) if is_table_file(path) and path.is_file()]
    if not paths:
        raise UserError(f"The folder {folder} has no CSV, TSV, Excel or Parquet file. Check the path.")
    if settings.assets:
        named = {*settings.assets, *(settings.inputs or [])}
        if named <= {stem_of(path) for path in paths}:
            paths = [path for path in paths if stem_of(path) in named]
    check_size(f"The folder {folder}", sum(path.stat().st_size for path in paths))
    # Arrow does most of the work, and lets other threads run meanwhile.
    with ThreadPoolExecutor(min(pa.cpu_count(), MOST_THREADS)) as threads:
        read = dict(zip(paths, threads.map(partial(_read_member, settings), paths), strict=True))
    files = [(path.name, reading) for path, reading in read.items() if isinstance(reading, Reading)]
    skipped = {stem_of(path): reason for path, reason in read.items() if isinstance(reason, str)}
    if not files:
        raise UserError(f"No file in {folder} holds prices. {next(iter(skipped.values()))}")
    return replace(_combined(folder.resolve().name, files, "files"), skipped=skipped)


def _read_member(settings: DataSettings, path: Path) -> Reading | str:
    """One file of a folder, or why it is skipped."""
    try:
        reading = _read_file(path, settings)
    except NoTable as refusal:
        return str(refusal)
    if len(reading.assets) == 1 and not reading.has_tickers:
        reading = _renamed(reading, {reading.assets[0]: stem_of(path)})
    return replace(reading, has_tickers=True)


def _combined(name: str, parts: list[tuple[str, Reading]], kind: str) -> Reading:
    """Files or sheets as one. The same ticker in several is one series; the same heading in several is not."""
    uses = Counter(asset for _, reading in parts for asset in reading.assets)
    readings = []
    for part, reading in parts:
        unclear = [asset for asset in reading.assets if not asset or (uses[asset] > 1 and not reading.has_tickers)]
        names = {asset: part if len(reading.assets) == 1 else f"{part} {asset}" for asset in unclear}
        readings.append(_renamed(reading, names))
    notes = list(dict.fromkeys(note for reading in readings for note in reading.notes))[:5]
    values = merge_rows([reading.values for reading in readings], name, notes)
    assets = list(dict.fromkeys(asset for reading in readings for asset in reading.assets))
    hows = " or ".join(list(dict.fromkeys(reading.how for reading in readings))[:5])
    return Reading(name, values, assets, f"{len(parts):,} {kind}, {hows}", notes)
