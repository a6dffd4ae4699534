"""Which columns are assets. Volumes, flags and a bar's open, high and low are not."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from ...errors import UserError, listing
from .layout import Column
from .words import CALENDAR_WORDS, Role, key, role_of, split_heading

PRICE_ROLES: tuple[Role, ...] = ("adjusted", "close", "price")
MOST_BAR_COLUMNS = 16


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
    fields = [_field(column) for column in columns if not _is_bookkeeping(column)]
    wanted = ("return",) if returns and any(field.role == "return" for field in fields) else PRICE_ROLES
    groups = defaultdict(list)
    for field in fields:
        groups[field.owner].append(field)
    best = {owner: field for owner, group in groups.items() if (field := _best(group, wanted))}
    unknown = [field for field in fields if field.role is None and field.column.kind != "empty"]
    has_range = any({"high", "low"} <= {field.role for field in group} for group in groups.values())

    # Beside many unknown headings, a lone NAV or LAST is a ticker like the others.
    if "" in best and (best[""].role != "price" or has_range or not (unknown or len(best) > 1)):
        return [("", field.column) for field in groups[""] if field.column.heading == best[""].column.heading]
    if has_range and best:
        return [(_owner_name(field, alone=len(best) == 1), field.column) for field in best.values()]
    numeric = [field.column for field in fields if field.column.kind == "number"]
    if (
        not returns
        and 4 <= len(numeric) <= MOST_BAR_COLUMNS
        and (close := _close_of_bars(peek(numeric))) is not None
    ):
        return [("", numeric[close])]
    if has_range and len(fields) <= MOST_BAR_COLUMNS:
        raise UserError(
            f"{where} has highs and lows but no close. Name the column to use in data.columns.value: "
            f"{listing(column.label for column in numeric)}."
        )
    chosen = []
    for field in fields:
        is_grouped = field.owner and field.owner in best
        if is_grouped and field is best[field.owner]:
            is_whole_name = len(groups[field.owner]) == 1 and field.role == "price" and not field.column.owner
            name = (
                field.column.label
                if is_whole_name
                else _owner_name(field, alone=len(best) == 1 and not unknown)
            )
            chosen.append((name, field.column))
        elif not is_grouped and not _is_an_extra(field):
            chosen.append((field.column.label, field.column))
    if len(chosen) == 1 and not chosen[0][1].heading:
        return [("", chosen[0][1])]
    return chosen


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
    opening = [str(cell) for cell in column.cells[:50].to_pylist() if str(cell).isdecimal()]
    counts_rows = len(opening) > 2 and set(np.diff([float(cell) for cell in opening])) in ({1}, {-1})
    is_numbering = heading in ("", "index", "id", "no", "nr", "n", "row", "sno", "srno")
    return is_numbering and (counts_rows or bool(heading)) and column.position == 0


def _is_an_extra(field: Field) -> bool:
    """Whether a column of a wide table describes a price and is not one. LOW and `High Yield` are assets."""
    heading = field.column.heading
    if field.role in ("volume", "return"):
        return bool(field.owner) or heading not in ("RET", "HAC")
    if field.role in ("open", "high", "low", "other") and not field.owner:
        return not (heading.isupper() and len(heading) <= 4)
    return "%" in heading and field.role == "other"


def _close_of_bars(values: np.ndarray) -> int | None:
    """Which row of `values` is the close, if four of them behave as open, high, low and close.

    The open and the close lie between the high and the low, take turns at being the greater, and each open
    is near the close before it. Four separate assets do not behave so.
    """
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < 5:
        return None
    above = (values[:, None] >= values[None]).mean(axis=2) >= 0.97
    found = []
    for opening, close in permutations(range(len(values)), 2):
        pair = [opening, close]
        highs = [row for row in np.flatnonzero(above[:, pair].all(axis=1)) if row not in pair]
        lows = [row for row in np.flatnonzero(above[pair].all(axis=0)) if row not in pair]
        if not highs or not lows or above[opening, close] or above[close, opening]:
            continue
        span = values[highs].mean(axis=1).min() - values[lows].mean(axis=1).max()
        overnight = np.abs(values[opening, 1:] - values[close, :-1]).mean()
        backwards = np.abs(values[close, 1:] - values[opening, :-1]).mean()
        if overnight < 0.7 * backwards and span < 5 * backwards:
            found.append((overnight, close))
    return min(found)[1] if found else None
