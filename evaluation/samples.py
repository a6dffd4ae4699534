"""Quantiles and distances of many samples at once. A sample is a row."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

CELLS_AT_ONCE = 1 << 17


def one_blas_thread() -> threadpool_limits:
    """A context for statistics, whose matrices are so small that more threads only wait for each other."""
    return threadpool_limits(1, "blas")


def chunks(rows: np.ndarray, *beside: np.ndarray) -> Iterator[list[np.ndarray]]:
    """A few rows of each array at a time, in float64, so that scratch arrays stay small."""
    step = max(1, CELLS_AT_ONCE // max(1, rows.shape[1]))
    for start in range(0, max(1, len(rows)), step):
        yield [np.asarray(array[start : start + step], dtype=float) for array in (rows, *beside)]


def in_chunks(function: Callable[..., np.ndarray], rows: np.ndarray, *beside: np.ndarray) -> np.ndarray:
    return np.concatenate([function(*chunk) for chunk in chunks(rows, *beside)])


def quantiles(ascending: np.ndarray, probabilities: Sequence[float] | np.ndarray) -> np.ndarray:
    """Each row's quantiles, with value i of m standing at (i + 1/2) / m: Hazen's rule."""
    size = ascending.shape[1]
    position = np.clip(np.asarray(probabilities) * size - 0.5, 0, size - 1)
    below = position.astype(int)
    low = ascending[:, below].astype(float)
    return low + (position - below) * (ascending[:, np.minimum(below + 1, size - 1)] - low)


def lower_tail_mean(ascending: np.ndarray, probability: float) -> np.ndarray:
    """The mean of each row's lowest `probability` of values. The last one counts in part."""
    count = probability * ascending.shape[1]
    whole = int(count)
    return (ascending[:, :whole].sum(axis=1, dtype=float) + (count - whole) * ascending[:, whole]) / count


def ks_distances(samples: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The two-sample Kolmogorov-Smirnov distance, sup |F - G|, from each row to `reference`."""
    reference = np.sort(np.asarray(reference, dtype=float))
    steps = np.arange(samples.shape[1] + 1) / samples.shape[1]

    def distances(rows: np.ndarray) -> np.ndarray:
        rows = np.sort(rows, axis=1)
        above = steps[1:] - np.searchsorted(reference, rows, side="right") / len(reference)
        below = np.searchsorted(reference, rows, side="left") / len(reference) - steps[:-1]
        return np.where(np.isfinite(rows).all(axis=1), np.maximum(above, below).max(axis=1), np.nan)

    return in_chunks(distances, samples)
