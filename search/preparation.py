"""From a config to an experiment, with the prices loaded."""

import pandas as pd

from ..data.loading import Dataset, load_prices
from ..data.splits import FEWEST_ROWS
from ..errors import listing
from .config import Config
from .experiment import Experiment
from .folder import RunFolder
from .plugins import load_plugins
from .resolution import resolve
from .tasks import TASKS


def prepare(config: Config, frame: pd.DataFrame | None, folder: RunFolder | None = None) -> Experiment:
    """Check the config, then the data. Nothing is started or stored."""
    load_plugins(config.plugins)
    config, spaces = resolve(config)
    positive = TASKS[config.task].needs_positive_values
    if folder and config.data.source == "yahoo" and folder.journal.records:
        dataset = _stored_download(config, folder, positive)
    else:
        dataset = load_prices(config.data, frame, positive=positive, min_rows=FEWEST_ROWS)
    return Experiment.on(config, spaces, dataset)


def _stored_download(config: Config, folder: RunFolder, positive: bool) -> Dataset:
    """Yahoo revises its prices, so a resumed run keeps the stored ones and fetches only new tickers."""
    data, before, info = config.data, folder.read_config().data, folder.read_info()
    if before.model_dump(exclude={"assets", "inputs"}) != data.model_dump(exclude={"assets", "inputs"}):
        return load_prices(data, positive=positive, min_rows=FEWEST_ROWS)
    prices, assets = folder.read_prices(), data.assets or []
    suspects = pd.DataFrame(info["suspects"], columns=["asset", "date", "value", "reason"])
    if new := [name for name in dict.fromkeys(assets + (data.inputs or [])) if name not in prices]:
        more = load_prices(
            data.model_copy(update={"assets": new, "inputs": None}), positive=positive, min_rows=FEWEST_ROWS
        )
        prices, suspects = prices.join(more.prices, how="outer"), pd.concat([suspects, more.suspects])
    summary = info["summary"] + (f" Added {listing(new)}." if new else "")
    return Dataset(prices, assets, data.inputs or assets, summary, {}, suspects)
