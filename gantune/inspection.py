"""`describe` and `evaluate`: statistics of files, with no run."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from .data.loading import Dataset, as_frame, load_prices
from .errors import UserError, listing, unknown
from .search.config_file import Changes, data_settings

Prices: TypeAlias = str | os.PathLike[str] | pd.DataFrame


def read_prices(source: Prices, changes: Changes, positive: bool) -> Dataset:
    frame = as_frame(source)
    settings = data_settings({"source": None if frame is not None else os.fspath(source)}, changes)
    return load_prices(settings, frame, positive=positive)


def describe(prices: Prices, *, set: Changes = ()) -> pd.DataFrame:
    """A row for each series in a file or frame: its extent, and the statistics of its log returns."""
    from .evaluation import describe as statistics

    return statistics.describe(read_prices(prices, set, positive=False).prices)


def evaluate(
    real: Prices, synthetic: str | os.PathLike[str], assets: Sequence[str] = (), *, set: Changes = ()
) -> pd.DataFrame:
    """Each stylized fact and distribution score of the synthetic paths, beside the real prices' own."""
    return score_paths(
        read_prices(real, set, positive=True), Path(synthetic), [assets] if isinstance(assets, str) else assets
    )


def score_paths(real: Dataset, synthetic: Path, assets: Sequence[str]) -> pd.DataFrame:
    from .evaluation.evaluate import evaluate as score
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
        tables = {asset: score(log_returns(real.prices[asset]).to_numpy(), paths[asset]) for asset in wanted}
    return pd.concat(tables, names=["asset"]).reset_index("asset").reset_index(drop=True)
