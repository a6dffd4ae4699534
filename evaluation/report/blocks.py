"""What a report is made of: sections of notes, tables and charts. All text in them is plain text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

import numpy as np
import pandas as pd

from .charts import Chart

Tone = Literal["", "good", "bad", "warn", "muted", "best"]
Format = Callable[[float], str]
MISSING = "–"


def digits(count: int) -> Format:
    """A format with `count` significant digits, and an exponent only where that is shorter to read."""

    def text(value: float) -> str:
        size = abs(value)
        if size and not 1e-5 <= size < 1e9:
            return f"{value:.{min(count, 3) - 1}e}"
        places = count - 1 - int(np.floor(np.log10(size))) if size else 0
        return f"{value:,.{max(0, places)}f}"

    return text


def decimals(places: int) -> Format:
    return lambda value: f"{value:z,.{places}f}" if abs(value) < 1e9 else f"{value:.2e}"


def percent(value: float) -> str:
    return f"{value:.2%}"


def change(share: float) -> str:
    """A relative difference: +0.25%, +12.5% or ×31."""
    if share >= 2:
        return f"×{1 + share:,.1f}" if share < 999 else f"×{1 + share:.0e}"
    return f"{share:+z.{2 if abs(share) < 0.1 else 1}%}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def number(value: Any, format: Format) -> str:
    if pd.isna(value):
        return MISSING
    text = format(value) if np.isfinite(value) else str(value)
    return "−" + text[1:] if text.startswith("-") else text


@dataclass
class Cell:
    """A table's value, with what a bare value lacks. `text` replaces the formatted value, except in CSV.

    `mark` follows the value, and `star` marks a recommended model.
    `interval` draws (low, middle, high), each from -1 to 1, around a zero line. `bar` is from 0 to 1.
    """

    value: Any = None
    text: str | None = None
    tone: Tone = ""
    hint: str = ""
    link: str = ""
    mark: str = ""
    star: bool = False
    interval: tuple[float, float, float] | None = None
    bar: float | None = None


@dataclass
class Column:
    """A column of numbers, or of text if `format` is None. Neighbours of one `group` share a heading."""

    title: str
    format: Format | None = field(default_factory=lambda: digits(4))
    group: str = ""
    hint: str = ""

    def show(self, cell: Cell) -> str:
        if cell.text is not None:
            return cell.text
        if self.format is None:
            return "" if pd.isna(cell.value) else str(cell.value)
        return number(cell.value, self.format)


@dataclass
class Table:
    """Rows of values or `Cell`s.

    Attributes:
        file: also write it to `tables/<file>.csv` and `.tex`. Only for the sections of the whole run.
        folded: show only its title until it is clicked.
        model: in an asset's section, show it only while that model is selected.
    """

    title: str
    columns: list[Column]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    file: str = ""
    folded: bool = False
    model: str | None = None

    def groups(self) -> list[tuple[str, int]]:
        """The upper row of headings, each with how many columns it spans. Empty if there is none."""
        groups = [(group, len(list(own))) for group, own in groupby(column.group for column in self.columns)]
        return groups if any(group for group, _ in groups) else []

    def cells(self) -> list[list[Cell]]:
        return [[value if isinstance(value, Cell) else Cell(value) for value in row] for row in self.rows]


@dataclass
class Note:
    """A paragraph. In an asset's section, one with a `model` shows only while that model is selected."""

    text: str
    tone: Tone = ""
    model: str | None = None


Block = Note | Table | Chart


@dataclass
class Section:
    """A heading, a sentence or two on how to read it, and blocks. Charts with nothing to draw are dropped."""

    title: str
    intro: str
    blocks: Sequence[Block]


def text_column(title: str, hint: str = "", group: str = "") -> Column:
    return Column(title, None, group, hint)


def p_cell(value: float, level: float = 0.05) -> Cell:
    """A p-value whose smallness counts against a model."""
    return Cell(value, tone="bad" if value < level else "")
