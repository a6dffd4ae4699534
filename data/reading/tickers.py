"""Telling a long table from a wide one."""

import re

import numpy as np
import pandas as pd

from ..settings import DataSettings
from .columns import Column
from .layout import Table
from .words import GROUP_WORDS, NAME_WORDS, TICKER_WORDS, key


def ticker_column(table: Table, stamps: np.ndarray, settings: DataSettings) -> Column | None:
    """The column that says whose each row is: headed so, or one that tells rows of the same date apart."""
    if "asset" in settings.columns:
        return table.column(settings.columns["asset"])
    labelled, candidates = [], []
    for column in table.columns:
        heading = key(column.heading)
        if column is table.date or column.kind == "empty":
            continue
        is_code = column.kind == "number" and not any(re.search(r"^\d+[.,]\d", cell) for cell in column.sample)
        if heading in TICKER_WORDS and (column.kind == "text" or (is_code and _repeats(column))):
            labelled.append(column)
        elif (
            column.kind == "text"
            or column.repeats_dates
            or (is_code and (heading in GROUP_WORDS or _has_letters(column)))
        ):
            candidates.append(column)
    if len(labelled) == 1 or not labelled + candidates:
        return labelled[0] if labelled else None
    days, distinct = pd.factorize(stamps, use_na_sentinel=False)
    if len(distinct) > 0.75 * len(days):
        # Assets whose dates hardly overlap would otherwise be spliced into one.
        return next(iter(labelled or filter(_names_several, candidates)), None)

    def rows_told_apart(column: Column) -> int:
        codes = column.cells.dictionary_encode(null_encoding="encode").indices.to_numpy()
        return len(pd.unique(codes.astype("int64") * len(distinct) + days))

    best = max(labelled or candidates, key=rows_told_apart)
    return best if labelled or rows_told_apart(best) > 1.2 * len(distinct) else None


def _names_several(column: Column) -> bool:
    return key(column.heading) in NAME_WORDS and len({*column.sample} - {column.heading}) > 1 and _repeats(column)


def _repeats(column: Column) -> bool:
    return len(column.cells.unique()) <= len(column.cells) / 2


def _has_letters(column: Column) -> bool:
    """Tickers such as 7203.T look like a number with a unit."""
    return all(re.search("[A-Za-z]$", cell) for cell in column.sample)
