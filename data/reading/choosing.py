"""Which columns are assets. Volumes, flags and a bar's open, high and low are not."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from ...errors import UserError, listing
from .bars import close_of_bars, volumes
from .columns import Column
from .words import CALENDAR_WORDS, Role, key, role_of, split_heading

PRICE_ROLES: tuple[Role, ...] = ("adjusted", "close", "price")
MOST_BAR_COLUMNS = 16
_UNIT = re.compile(r"USDT?|EUR|GB[PXp]|JPY|CHF|CAD|AUD|CNY|HKD|INR|Rs\.?|[A-Z]{0,2}[$€£¥₹]")
_TICKER = re.compile(r"[A-Z0-9]{1,5}([-. ][A-Z]{1,2}( Equity)?)?")


@dataclass(frozen=True)
class Field:
    """A numeric column, with what its heading says it is, and whose."""

    column: Column
    role: Role | None
    rank: int
    owner: str


def choose_assets(
    columns: list[Column], where: str, *, returns: bool, peek: Callable[[list[Column]], np.ndarray]
) -> list[tuple[str, Column]]:
    """The columns that are assets, each with its name: empty where the table does not give one.

    `peek` gives some of the columns' numbers, in time order, for when the headings are of no help.
    """
    fields = _units_apart(_tickers_apart([_field(column) for column in columns if not _is_bookkeeping(column)]))
    wanted = ("return",) if returns and any(field.role == "return" for field in fields) else PRICE_ROLES
    groups = defaultdict(list)
    for field in fields:
        groups[field.owner].append(field)
    best = {owner: found for owner, group in groups.items() if (found := _best(group, wanted))}
    has_unknown = any(field.role is None and field.column.kind != "empty" for field in fields)
    has_range = any({"high", "low"} <= {field.role for field in group} for group in groups.values())

    # Beside unknown headings, a lone NAV or Value is an asset like the others.
    if "" in best and (best[""].role != "price" or has_range or not (has_unknown or len(best) > 1)):
        return [("", field.column) for field in groups[""] if field.column.heading == best[""].column.heading]
    if has_range and best:
        return [(_owner_name(field, alone=len(best) == 1), field.column) for field in best.values()]

    numeric = [field.column for field in fields if field.column.kind == "number"]
    if not returns and 2 <= len(numeric) <= MOST_BAR_COLUMNS:
        values = peek(numeric)
        if (close := close_of_bars(values)) is not None:
            return [("", numeric[close])]
        if has_range:
            raise UserError(
                f"{where} has highs and lows but no close. Name the column to use in data.columns.value: "
                f"{listing(column.label for column in numeric)}."
            )
        counted = list(compress(numeric, volumes(values)))
        fields = [field for field in fields if field.column not in counted]

    chosen = []
    for field in fields:
        if not field.owner or field.owner not in best:
            chosen += (
                [] if _is_an_extra(field) else [(field.column.label if field.column.heading else "", field.column)]
            )
        elif len(groups[field.owner]) == 1 and field.role == "price" and not field.column.owner:
            chosen.append((field.column.label, field.column))  # `Gold Price` is a name as it stands
        elif field is best[field.owner]:
            chosen.append((_owner_name(field, alone=len(best) == 1 and not has_unknown), field.column))
    return chosen if len(chosen) == 1 else [(name or column.label, column) for name, column in chosen]


def _tickers_apart(fields: list[Field]) -> list[Field]:
    """Among many tickers, LOW, PRC and MAX.AX are tickers too."""
    tickers = [field for field in fields if _TICKER.fullmatch(field.column.heading) and not field.column.owner]
    unknown = sum(field.role is None for field in tickers)
    if unknown < max(5, len(fields) / 2) or any(key(field.column.heading) == "close" for field in fields):
        return fields
    words = {field for field in tickers if field.role != "volume"}
    return [Field(field.column, None, 0, "") if field in words else field for field in fields]


def _units_apart(fields: list[Field]) -> list[Field]:
    """Beside a plain High and Low, the brackets of `Adj Close (USD)` hold a unit, not a ticker."""
    if not {"high", "low"} <= {field.role for field in fields if not field.owner}:
        return fields
    return [
        replace(field, owner="")
        if f"({field.owner})" in field.column.heading and _UNIT.fullmatch(field.owner)
        else field
        for field in fields
    ]


def _field(column: Column) -> Field:
    word, owner = (column.heading, column.owner) if column.owner else split_heading(column.heading)
    role, rank = role_of(word) or (None, 0)
    return Field(column, role, rank, owner)


def _best(group: list[Field], wanted: tuple[Role, ...]) -> Field | None:
    return min(
        (field for field in group if field.role in wanted),
        key=lambda field: (field.column.kind == "empty", wanted.index(field.role), field.rank),
        default=None,
    )


def _owner_name(field: Field, *, alone: bool) -> str:
    """The ticker in a heading. In a table's only `Close (USD)`, the brackets hold a unit."""
    is_unit = alone and not field.column.owner and f"({field.owner})" in field.column.heading
    return "" if is_unit else field.owner


def _is_bookkeeping(column: Column) -> bool:
    """Row numbers, parts of the date, 0/1 flags and blank margins."""
    if column.kind == "empty":
        return not column.heading or column.heading.startswith("Unnamed: ")
    if not column.is_whole:
        return False
    heading = key(column.heading)
    if heading in CALENDAR_WORDS or set(column.sample) == {"0", "1"}:
        return True
    return column.position == 0 and heading in ("", "index", "id", "no", "nr", "n", "row", "sno", "srno")


def priced_field(names: list[str]) -> str | None:
    """Where a long table's tickers are really `open`, `high`, `low` and `close`, the one to use."""
    roles = {name: role for name in names if (role := role_of(name))}
    prices = {name: (PRICE_ROLES.index(role), rank) for name, (role, rank) in roles.items() if role in PRICE_ROLES}
    return min(prices, key=prices.__getitem__) if prices and len(roles) == len(names) > 1 else None


def _is_an_extra(field: Field) -> bool:
    """Whether a column of a wide table describes a price and is not one. LOW and `High Yield` are assets."""
    heading = field.column.heading
    if field.role == "volume":  # `Implied Vol` is a volatility
        return field.column.is_whole or not (field.owner and heading.casefold().endswith("vol"))
    if field.role == "return":  # `Total Return` is an index
        return not field.owner or any(cell.startswith("-") for cell in field.column.sample)
    if field.role in ("open", "high", "low", "other") and not field.owner:
        return not (heading.isupper() and len(heading) <= 4)
    return "%" in heading and field.role == "other"
