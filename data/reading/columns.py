"""A table's column, and what kind of cells it holds."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .dates import date_style, is_clock
from .numbers import MISSING, is_missing, is_number_like

Kind = Literal["number", "percent", "date", "clock", "text", "empty"]

SAMPLE_CELLS = 40


@dataclass(frozen=True, eq=False)
class Column:
    position: int
    heading: str
    owner: str  # the ticker that another header row puts it under
    cells: pa.Array
    sample: list[str]  # of the cells that are not missing
    kind: Kind

    @property
    def label(self) -> str:
        return f"{self.owner} {self.heading}".strip() or f"column {self.position + 1}"

    @property
    def repeats_dates(self) -> bool:
        """Whether it holds a few dates again and again, as expiries are."""
        return self.kind == "date" and len(set(self.sample)) < len(self.sample) / 2

    @property
    def is_whole(self) -> bool:
        return self.kind == "number" and all(cell.isdigit() for cell in self.sample if is_number_like(cell))


def texts(cells: pa.Array) -> list[str]:
    return (cells if pa.types.is_string(cells.type) else cells.cast(pa.string()).fill_null("")).to_pylist()


def sample_of(cells: pa.Array) -> list[str]:
    """Cells that are not missing, from all along the column."""
    sample = texts(cells.take(_spread(len(cells))))
    if MISSING.isdisjoint(sample):
        return sample
    present = cells.filter(pc.invert(is_missing(cells)))
    return texts(present.take(_spread(len(present))))


@lru_cache(maxsize=64)
def _spread(count: int) -> pa.Array:
    """Uneven steps, so as not to fall in with a table that repeats every few rows."""
    steps = np.arange(count) if count <= SAMPLE_CELLS else np.linspace(0, 1, SAMPLE_CELLS) ** 1.1 * (count - 1)
    return pa.array(steps.astype("int64"))


def kind_of(cells: pa.Array, sample: list[str]) -> Kind:
    if not sample:
        return "empty"
    if not pa.types.is_string(cells.type):
        return "date" if pa.types.is_timestamp(cells.type) else "number"
    counts = Counter(map(cell_kind, sample))
    return "number" if 2 * counts["number"] >= len(sample) else counts.most_common(1)[0][0]


@lru_cache(maxsize=4096)
def cell_kind(cell: str) -> Kind:
    if cell.replace(".", "", 1).isdigit():
        return "number"
    if is_clock(cell):
        return "clock"
    if date_style(cell) == "text":
        return "date"
    return "text" if not is_number_like(cell) else "percent" if cell.endswith("%") else "number"
