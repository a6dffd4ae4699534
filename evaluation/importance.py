"""Which of a model's settings went with better trials."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from scipy.special import fdtrc

MOST_LEVELS = 4
RANGE_PARTS = 3


@dataclass(frozen=True)
class Effect:
    """`explained` is the share of the variance in rank, less what chance would explain (Kelley's ε²)."""

    setting: str
    explained: float
    p_value: float
    best: str
    worst: str


def setting_text(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def effects(trials: pd.DataFrame) -> list[Effect]:
    """A one-way analysis of variance for each setting that varied, largest effect first.

    `trials` holds one model's asset, settings and value, where lower is better. Values become ranks within
    each asset, so that assets on any scale add up. A setting with many values is cut into thirds.
    """
    trials = trials.dropna(subset=["value", "settings"])
    by_asset = trials.groupby("asset")["value"]
    size = by_asset.transform("size")
    ranks = ((by_asset.rank() - 0.5) / size)[size > 1].to_numpy()
    settings = list(trials["settings"][size > 1])
    found = []
    for name in dict.fromkeys(name for own in settings for name in own):
        groups = pd.Series(ranks).groupby(_levels([own.get(name) for own in settings])).agg(["mean", "size"])
        between_freedom, within_freedom = len(groups) - 1, len(ranks) - len(groups)
        total = ((ranks - ranks.mean()) ** 2).sum()
        if between_freedom < 1 or within_freedom < 2 or not total:
            continue
        between = (groups["size"] * (groups["mean"] - ranks.mean()) ** 2).sum()
        noise = max(total - between, 1e-12) / within_freedom
        explained = max(0.0, (between - between_freedom * noise) / total)
        p_value = float(fdtrc(between_freedom, within_freedom, between / between_freedom / noise))
        found.append(Effect(name, explained, p_value, str(groups["mean"].idxmin()), str(groups["mean"].idxmax())))
    return sorted(found, key=lambda effect: -effect.explained)


def _levels(values: list) -> np.ndarray:
    if not all(isinstance(value, Real) for value in values) or len(set(values)) <= MOST_LEVELS:
        return np.array([setting_text(value) for value in values])
    numbers = pd.Series(values)
    parts = numbers.groupby(pd.qcut(numbers, RANGE_PARTS, labels=False, duplicates="drop"))
    ends = zip(parts.transform("min"), parts.transform("max"), strict=True)
    return np.array([f"{setting_text(low)} to {setting_text(high)}" for low, high in ends])
