"""What a model forecast for some days, beside what happened."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Outcome:
    """The input of every metric. All values are in the data's own units.

    Attributes:
        actual: what happened, shape (days,).
        point: the point forecast, shape (days,).
        center, scale: the mean and standard deviation of the fitted rows, shared by real and generated values.
        span: the largest fitted target less the smallest.
        draws: each day's forecast distribution, shape (days, draws), ascending along each row.
        stratified: the draws are the quantiles at (i + 1/2) / draws, not independent samples.
        trajectories: one independent draw a day, each given the real past, shape (trajectories, days).
        real_windows, generated_windows: an augmenting GAN's changes, shape (windows, steps).
    """

    actual: np.ndarray
    point: np.ndarray
    center: float = 0.0
    scale: float = 1.0
    span: float = 1.0
    draws: np.ndarray | None = None
    stratified: bool = False
    trajectories: np.ndarray | None = None
    real_windows: np.ndarray | None = None
    generated_windows: np.ndarray | None = None
