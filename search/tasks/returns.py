"""Task `returns`: the distribution of the next log return."""

import numpy as np
import pandas as pd

from ...data.outliers import within_fences
from .base import Task


def log_returns(prices: pd.Series, filtered: bool = False) -> pd.Series:
    """Between an asset's own observations, dated by the later one."""
    observed = prices.dropna()
    returns = pd.Series(np.diff(np.log(observed.to_numpy())), observed.index[1:])
    return returns[within_fences(returns.to_numpy())] if filtered else returns


class Returns(Task):
    name = "returns"
    objective = "crps"
    loss = "crps"
    baselines = ("historical", "garch", "gjr-garch", "aparch", "fhs")
    incumbent = "fhs"
    default_models = ("bilstm", "fingan-bilstm", "garch-fingan")

    def rows(self, prices: pd.DataFrame, asset: str, filtered: bool) -> tuple[pd.DatetimeIndex, np.ndarray, np.ndarray]:
        returns = log_returns(prices[asset], filtered)
        return returns.index, returns.to_numpy()[:, None], returns.shift(-1).to_numpy()
