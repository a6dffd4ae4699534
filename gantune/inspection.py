"""`describe` and `evaluate`: statistics of files, with no run."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from .data.loading import Dataset, as_frame, load_prices
from .errors import UserError, listing, unknown
from .printing import MOST_ROWS, print_notes, print_table
from .progress import plain_console
from .search.config_file import Changes, data_settings

Prices: TypeAlias = str | os.PathLike[str] | pd.DataFrame


def _read(source: Prices, changes: Changes, positive: bool) -> Dataset:
    frame = as_frame(source)
    settings = data_settings({"source": None if frame is not None else os.fspath(source)}, changes)
    return load_prices(settings, frame, positive=positive)


def describe(prices: Prices, *, set: Changes = ()) -> pd.DataFrame:
    """A row for each series in a file or frame: its extent, and the statistics of its log returns."""
    from .evaluation import describe as statistics

    return statistics.describe(_read(prices, set, positive=False).prices)


def evaluate(
    real: Prices, synthetic: str | os.PathLike[str], assets: Sequence[str] = (), *, set: Changes = ()
) -> pd.DataFrame:
    """Each stylized fact and distribution score of the synthetic paths, beside the real prices' own."""
    return _evaluate(_read(real, set, positive=True), Path(synthetic), [assets] if isinstance(assets, str) else assets)


def _evaluate(real: Dataset, synthetic: Path, assets: Sequence[str]) -> pd.DataFrame:
    from .evaluation.evaluate import evaluate as score_paths
    from .evaluation.path_files import read_paths
    from .evaluation.samples import one_blas_thread
    from .search.tasks.returns import log_returns

    paths = read_paths(synthetic)
    for asset in assets:
        if asset not in real.assets:
            raise unknown("asset", asset, real.assets)
    if len(paths) == 1 and len(assets or real.assets) == 1 and (None in paths or len(real.assets) == 1):
        paths = {(assets or real.assets)[0]: next(iter(paths.values()))}
    if None in paths:
        raise UserError(f"{synthetic} names no asset. Say which one it imitates with --asset: {listing(real.assets)}.")
    wanted = assets or [*map(str, paths)]
    for asset in wanted:
        if asset not in real.assets or asset not in paths:
            raise UserError(
                f"'{asset}' is not in both files. The real one has {listing(real.assets)}; "
                f"the paths are of {listing(paths)}."
            )
    with one_blas_thread():
        tables = {asset: score_paths(log_returns(real.prices[asset]).to_numpy(), paths[asset]) for asset in wanted}
    return pd.concat(tables, names=["asset"]).reset_index("asset").reset_index(drop=True)


def show_description(path: str, changes: Changes, as_json: bool) -> None:
    from .evaluation import describe as statistics

    dataset, console = _read(path, changes, positive=False), plain_console(stderr=as_json)
    print_notes(console, dataset, dataset.skipped)
    table = statistics.describe(dataset.prices)
    if as_json:
        print(json.dumps({asset: _plain(row) for asset, row in table.to_dict("index").items()}, indent=2))
        return
    extent = ["count", "first_date", "first_value", "last_date", "last_value"]
    print_table(console, table[extent].reset_index(), 5 * MOST_ROWS)
    console.print("\nOf the log returns:")
    print_table(console, table.drop(columns=extent).reset_index(), 5 * MOST_ROWS)


def show_evaluation(real: str, synthetic: Path, assets: Sequence[str], changes: Changes, as_json: bool) -> None:
    dataset, console = _read(real, changes, positive=True), plain_console(stderr=as_json)
    print_notes(console, dataset, dataset.skipped)
    table = _evaluate(dataset, synthetic, assets)
    if as_json:
        print(json.dumps([_plain(row) for row in table.to_dict("records")], indent=2))
    else:
        print_table(console, table)


def _plain(row: dict[str, Any]) -> dict[str, Any]:
    """Ready for JSON. A date is the calendar day, and the time of day has a key of its own."""
    plain = {name: None if pd.isna(value) else value for name, value in row.items()}
    for name, value in row.items():
        if isinstance(value, pd.Timestamp):
            plain[name] = value.date().isoformat()
            if value != value.normalize():
                plain[name.replace("date", "time")] = value.time().isoformat()
    return plain
