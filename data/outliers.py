"""Bad ticks, unadjusted splits and the interquartile filter."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import rank_filter

from .calendar import show_date

SCALE_MOVES = 31
FEWEST_MOVES = 8
JUMP_SIZE = 10  # in usual moves
SMALLEST_JUMP = 0.02  # or a pegged currency would jump whenever it stirs
LONGEST_SPIKE = 3  # rows
LEFT_AFTER_SPIKE = 0.25  # the share of a jump that may remain once the price has come back
CALM_BEFORE_SMALL_SPLIT = 15  # usual moves: a wild market can lose a third in a day by itself
SPLIT_RATIOS = np.array([2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 40, 50, 100, 1000])
SPLIT_TOLERANCE = 0.05  # in log terms: the market moves on the day of a split too


class Suspect(NamedTuple):
    row: int
    kind: str  # tick, split, or jump for a move that is neither
    reason: str


def _usual_moves(moves: np.ndarray) -> np.ndarray:
    """For each move, the upper quartile of the sizes of those before it; the first few share the first window."""
    sizes = np.abs(moves)
    rank = 3 * min(len(sizes), SCALE_MOVES) // 4
    usual = np.full(len(sizes), np.sort(sizes[:SCALE_MOVES])[rank - 1])
    if len(sizes) > SCALE_MOVES:
        trailing = rank_filter(sizes, rank, size=SCALE_MOVES, origin=SCALE_MOVES // 2)
        usual[SCALE_MOVES:] = trailing[SCALE_MOVES - 1 : -1]
    return usual


def _split_reason(move: float, multiple: float) -> str | None:
    ratios = np.append(SPLIT_RATIOS, 1.5) if move < 0 and multiple > CALM_BEFORE_SMALL_SPLIT else SPLIT_RATIOS
    misses = np.abs(np.log(ratios) - abs(move))
    ratio = ratios[misses.argmin()]
    if misses.min() > SPLIT_TOLERANCE and abs(move) < np.log(3):
        return None
    size = f"about {ratio:g}" if misses.min() <= SPLIT_TOLERANCE else f"{np.exp(abs(move)):.3g}"
    verb = "divided" if move < 0 else "multiplied"
    return f"likely an unadjusted split or a change of units: the price is {verb} by {size}"


def _scan(values: np.ndarray) -> list[Suspect]:
    """The jumps in one series. Each verdict rests on the rows before it and the next few, never on later ones."""
    in_logs = bool((values[: SCALE_MOVES + 1] > 0).all())
    with np.errstate(divide="ignore", invalid="ignore"):
        levels = np.log(values) if in_logs else values
        moves = np.diff(levels)
    # Unchanged rows would shrink the scale of a thinly traded asset to nothing.
    moving = np.flatnonzero((moves != 0) & np.isfinite(moves))
    if len(moving) < FEWEST_MOVES:
        return []
    multiples = np.abs(moves[moving]) / _usual_moves(moves[moving])
    jumps = (multiples > JUMP_SIZE) & (np.abs(moves[moving]) > SMALLEST_JUMP * in_logs)
    found: list[Suspect] = []
    settled = 0
    for row, multiple in zip(moving[jumps] + 1, multiples[jumps], strict=True):
        if row <= settled:
            continue
        move = moves[row - 1]
        size = f"{np.expm1(move):+.1%}" if in_logs else f"{move:+.4g}"
        jump = f"a move of {size}, {multiple:.0f} times the usual size"
        back = np.abs(levels[row + 1 : row + 1 + LONGEST_SPIKE] - levels[row - 1]) < LEFT_AFTER_SPIKE * abs(move)
        if back.any():
            settled = row + 1 + back.argmax()
            found += [Suspect(r, "tick", f"likely a bad tick: {jump}, then undone") for r in range(row, settled)]
        elif row == 1:
            found.append(Suspect(0, "tick", f"likely a bad tick: the first row, left by {jump}"))
        elif in_logs and (reason := _split_reason(move, multiple)):
            found.append(Suspect(row, "split", reason))
        else:
            found.append(Suspect(row, "jump", f"possibly a bad tick: {jump}"))
    return found


def _scan_table(prices: pd.DataFrame) -> pd.DataFrame:
    found = []
    for asset, values in zip(prices.columns, prices.to_numpy().T, strict=True):
        rows = np.flatnonzero(~np.isnan(values))
        for row, kind, reason in _scan(values[rows]):
            # Markets do jump, so a jump counts only where no later row can vouch for it.
            if kind != "jump" or row == len(rows) - 1:
                found.append((asset, prices.index[rows[row]], values[rows[row]], reason, kind))
    table = pd.DataFrame(found, columns=["asset", "date", "value", "reason", "kind"])
    return table.astype({"asset": "str", "date": "datetime64[us]", "value": float, "reason": "str"})


def find_suspects(prices: pd.DataFrame) -> pd.DataFrame:
    """Likely bad ticks and unadjusted splits, as rows of `asset, date, value, reason`."""
    return _scan_table(prices).drop(columns="kind")


def drop_bad_ticks(prices: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The prices without the spikes that were undone at once, and all suspects, with those marked as dropped."""
    suspects = _scan_table(prices)
    is_tick = suspects.pop("kind") == "tick"
    prices = prices.copy()
    for asset, ticks in suspects[is_tick].groupby("asset"):
        prices.loc[ticks["date"], asset] = np.nan
    suspects.loc[is_tick, "reason"] += "; dropped"
    return prices.dropna(how="all"), suspects


def recent_suspect(prices: pd.Series, rows: int = 20) -> str | None:
    """Why one of the last `rows` prices looks wrong, if one does."""
    prices = prices.dropna()
    for row, kind, reason in reversed(_scan(prices.to_numpy(dtype=float))):
        if row >= len(prices) - (min(rows, LONGEST_SPIKE) if kind == "jump" else rows):
            return f"{prices.iloc[row]:.6g} on {show_date(prices.index[row])} is {reason}"
    return None


def within_fences(values: np.ndarray) -> np.ndarray:
    """Tukey's filter: True for values within 1.5 interquartile ranges of the quartiles."""
    low, high = np.nanquantile(values, [0.25, 0.75])
    if low == high:  # mostly unchanged prices: the fences would remove every move
        return ~np.isnan(values)
    reach = 1.5 * (high - low)
    return (values >= low - reach) & (values <= high + reach)
