"""Running a model on its own output."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from ..data.calendar import future_dates
from ..data.problem import Problem
from .returns import ReturnsModel, select
from .volatility_process import decayed_sum

PILOT_PATHS, PILOT_STEPS, PILOT_BURN_IN = 400, 250, 5
RANK_DECAY = 0.94


def run_paths(
    model: ReturnsModel,
    problem: Problem,
    dates: np.ndarray,
    paths: int,
    rng: np.random.Generator,
    ranks: Iterable[np.ndarray] | None = None,
) -> Iterator[np.ndarray]:
    """Yield each step's returns, shape (paths,), continuing from the problem's last row.

    `dates` has a date for each step. `ranks` gives each step's ranks, which tie assets together.
    """
    context = select(model.context(problem, np.array([len(problem.dates) - 1])), np.zeros(paths, np.intp))
    steps = None if ranks is None else iter(ranks)
    for step in range(1, len(dates) + 1):
        returns = model.sample(context, 1, rng)[:, 0] if steps is None else model.draw_at(context, next(steps), rng)
        yield returns
        if step < len(dates):
            context = model.advance(context, returns, dates[step])


def long_run_mean(model: ReturnsModel, problem: Problem) -> float:
    """The mean return of the model's own paths, from a pilot simulation that is the same every time."""
    rng = np.random.default_rng(0)
    dates = future_dates(pd.DatetimeIndex(problem.dates), PILOT_STEPS).to_numpy()
    # Ranks spread evenly over the paths take most of the noise out of the mean.
    even = ((rng.permutation(PILOT_PATHS) + rng.random(PILOT_PATHS)) / PILOT_PATHS for _ in dates)
    steps = run_paths(model, problem, dates, PILOT_PATHS, rng, even if model.takes_ranks else None)
    return float(np.mean(list(steps)[PILOT_BURN_IN:]))


def past_ranks(returns: Mapping[str, pd.Series]) -> pd.DataFrame:
    """On the dates that all assets share, each one's rank, from 0, of its return over its recent volatility."""
    standardized = {}
    for asset, series in returns.items():
        squares = series.to_numpy() ** 2
        variance = decayed_sum((1 - RANK_DECAY) * squares, RANK_DECAY, squares.mean())[:-1]
        standardized[asset] = series / np.sqrt(variance + 1e-6 * squares.mean())
    return pd.concat(standardized, axis=1, join="inner").rank(method="first").astype(int) - 1
