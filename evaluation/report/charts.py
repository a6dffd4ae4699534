"""Charts as reduced data. `charts.js` draws each one when it scrolls into view."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

MOST_POINTS = 1400
SECONDS_A_DAY = 86_400
BAND_LABEL = "95% of its paths"

Colour = Literal["real", "model", "second", "third", "alert", "guide"]


@dataclass
class Layer:
    """One thing drawn.

    A `line`, `dashes`, `steps`, `dots` or `bars` layer goes through `x` and `y`, and a `band` lies between
    `y` and `high`. An `area` fills its outline. `threads` are thin lines, one for each row of `y`. A `level`
    is a horizontal line at `y`, and a `period` shades from the first `x` to the second. NaN leaves a gap.
    `x` may hold dates.
    """

    kind: Literal["line", "dashes", "steps", "dots", "bars", "band", "area", "threads", "level", "period"]
    x: ArrayLike = ()
    y: ArrayLike = ()
    label: str = ""
    colour: Colour = "model"
    high: ArrayLike = ()


@dataclass
class Axis:
    """`limits` fixes the range, which otherwise fits what is drawn. A `count` axis has whole-number ticks."""

    label: str = ""
    scale: Literal["linear", "log", "date", "count"] = "linear"
    limits: tuple[float, float] | None = None


@dataclass
class Chart:
    """`layers` always show. `by_model` holds more layers for each model, of which the reader selects one.

    `absent` is what it says for a model that is not in `by_model`. `width` is in sixths of the page.
    """

    title: str
    note: str
    x: Axis
    y: Axis
    layers: list[Layer] = field(default_factory=list)
    by_model: dict[str, list[Layer]] = field(default_factory=dict)
    width: Literal[2, 3, 4, 6] = 2
    absent: str = "has nothing to show here"

    def data(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "x": vars(self.x),
            "y": vars(self.y),
            "absent": self.absent,
            "layers": [self._layer(layer) for layer in self.layers],
            "byModel": [[model, [*map(self._layer, layers)]] for model, layers in self.by_model.items()],
        }

    def _layer(self, layer: Layer) -> dict[str, Any]:
        x = _days(layer.x) if self.x.scale == "date" else np.asarray(layer.x, dtype=float)
        y = np.asarray(layer.y, dtype=float)
        high = np.asarray(layer.high, dtype=float)
        if len(x) > MOST_POINTS and y.ndim == 1:
            kept = _extremes(y)
            x, y, high = x[kept], y[kept], high[kept] if len(high) else high
        data = {"kind": layer.kind, "label": layer.label, "colour": layer.colour}
        return data | {"x": _short(x, self.x), "y": _short(y, self.y), "high": _short(high, self.y)}


def band_layers(x: ArrayLike, band: np.ndarray, label: str) -> list[Layer]:
    """The layers for the rows low, median and high of a band."""
    return [Layer("line", x, band[1], label), Layer("band", x, band[0], BAND_LABEL, high=band[2])]


def _days(dates: Any) -> np.ndarray:
    return pd.DatetimeIndex(dates).tz_localize(None).as_unit("s").asi8 / SECONDS_A_DAY


def _extremes(values: np.ndarray) -> np.ndarray:
    """The positions of the ends, and of each stretch's lowest and highest value, so that no spike is lost."""
    size = -(-2 * len(values) // MOST_POINTS)
    stretches = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
    starts = np.arange(len(stretches)) * size
    lowest = np.where(np.isnan(stretches), np.inf, stretches).argmin(axis=1)
    highest = np.where(np.isnan(stretches), -np.inf, stretches).argmax(axis=1)
    return np.unique(np.r_[0, starts + lowest, starts + highest, len(values) - 1])


def _short(values: np.ndarray, axis: Axis) -> list:
    """The values for JSON, with only the digits that a screen can show, and None where none can be drawn."""
    drawable = np.isfinite(values) & ((values > 0) | (axis.scale != "log")) & (np.abs(values) < 1e100)
    if not drawable.any():
        return np.full(values.shape, None).tolist()
    shown = values[drawable]
    if axis.scale == "log":
        places = 2 - np.floor(np.log10(shown))
    else:
        spread = np.ptp(axis.limits or shown) or abs(shown[0]) * 1e-2 or 1
        places = 3 - np.floor(np.log10(spread))
        if axis.scale != "linear":
            places = max(places, 0 if (shown % 1 == 0).all() else 4)
    factor = 10.0 ** np.clip(places, 0, 100)
    rounded = np.round(shown * factor) / factor
    short = np.full(values.shape, None)
    short[drawable] = rounded.astype(int) if (rounded % 1 == 0).all() and abs(rounded).max() < 1e15 else rounded
    return short.tolist()
