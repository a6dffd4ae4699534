"""Numbers as they are written: decimal commas, thousands marks, currency signs and missing markers."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_MARKERS = (
    "na|n/a|n.a.|n.a|#n/a|#na|#n/a n/a|<na>|nan|null|none|nil|nd|n.d.|n/d|nc|#nv|#n/d|#н/д|missing|no data|holiday|"
    "#n/b|#i/t|#saknas!|#puuttuu!|#yok|#n/a invalid security|#n/a field not applicable|#n/a history|#n/a review|"
    "bank holiday|closed|\\n|.|..|...|…|-|--|---|–|—|?|:|"
)
MISSING = {spell(marker) for marker in _MARKERS.split("|") for spell in (str.lower, str.upper, str.title)}
MISSING |= {"NaN", "NaT", "Bank holiday", "No data"}
_MISSING = pa.array(sorted(MISSING))
SENTINELS = [-99.99, -999.0, -999.9, -999.99, -9999.0, -99999.0]

_CURRENCY = (
    "(?:[A-Z]{0,2}[$]|[€£¥₩₹₽₺₪₫฿₿円元원]|zł|Kč|kr[.]?|Rs[.]?|Rp|Fr[.]?|руб[.]?|TL|GB[Xp]|USDT?|EUR|GBP|JPY|CHF|CAD|"
    "AUD|NZD|CNY|RMB|HKD|SGD|INR|KRW|BRL|MXN|ZAR|SEK|NOK|DKK|PLN|CZK|HUF|RUB|TRY|BTC)"
)
_NUMBER_LIKE = re.compile(rf"[-+−(']?(?:{_CURRENCY}\s?)?[-+−]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?\s?\S{{0,4}}")
_ONE_POINT = re.compile(r"\.(\d\d?|\d{4,})( |$)")
_TWO_POINTS = re.compile(r"\.\d+\.")
_EXPONENT = r"\d+\.\d+[eE][-+]?\d+"


def _pattern(decimal: str) -> str:
    """A number with this decimal mark. Thousands come in threes, or in India in twos before the last three."""
    if decimal == ".":
        whole = r"(?:\d+|[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})"
    else:
        whole = r"(?:\d+|[1-9]\d{0,2}(?:[. '’]\d{3})+)"
    return rf"^[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?$|^[-+]?{_EXPONENT}$"


def is_number_like(cell: str) -> bool:
    """Whether a cell is a number under some convention, perhaps with a short unit."""
    return _NUMBER_LIKE.fullmatch(cell) is not None


def is_missing(cells: pa.Array) -> pa.Array:
    return pc.is_in(cells, _MISSING) if pa.types.is_string(cells.type) else cells.is_null()


def _bare(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells without currency signs, with ordinary digits, spaces and minus signs."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    if pc.any(pc.match_substring_regex(cells, r"^'|[^-+0-9.,' eE]")).as_py():
        cells = pc.replace_substring_regex(cells, rf"^'?([-+(]?)(?: ?{_CURRENCY} ?)?", r"\1")
        cells = pc.replace_substring_regex(cells, rf" ?(?:{_CURRENCY}|p)(\)?)$", r"\1")
        cells = pc.replace_substring_regex(cells, r"^\((.*)\)$", r"-\1")
    return cells


def shows_decimal_point(cells: list[str]) -> bool:
    """Whether these are plain numbers like 12.5, which no point between thousands looks like."""
    text = " ".join(cells)
    return "," not in text and _ONE_POINT.search(text) is not None and not _TWO_POINTS.search(text)


def decimal_votes(columns: list[pa.Array]) -> tuple[int, int, str | None]:
    """How many cells make sense only with a decimal point, how many only with a comma, and one that fits both."""
    cells = pa.chunked_array([column for column in columns if pa.types.is_string(column.type)], pa.string())
    cells = cells.filter(pc.match_substring_regex(cells, "[.,]"))
    cells = pc.utf8_rtrim(_bare(cells), "%KMBkmb ")
    cells = cells.filter(pc.invert(pc.match_substring_regex(cells, _EXPONENT)))
    point, comma = (pc.match_substring_regex(cells, _pattern(mark)).to_numpy() for mark in ".,")
    doubtful = np.flatnonzero(point & comma)
    example = cells[doubtful[0]].as_py() if len(doubtful) else None
    return int((point & ~comma).sum()), int((comma & ~point).sum()), example


def decimal_by_continuity(column: pa.Array, mark: str) -> str | None:
    """The decimal mark, where `mark` could be either: 998 beside 1.002 means thousands, and 2 beside 1.998 not."""
    if not pa.types.is_string(column.type):
        return None
    unmarked = np.flatnonzero(pc.utf8_is_digit(column).to_numpy(zero_copy_only=False))
    beside = np.minimum(unmarked + 1, len(column) - 1)
    has_mark = pc.match_substring(column.take(beside), mark).to_numpy(zero_copy_only=False)
    pairs = [column.take(rows[has_mark]) for rows in (unmarked, beside)]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.divide(*parse_numbers(pairs, mark)[0])
    if len(ratios) and (ratios > 300).all():
        return "," if mark == "." else "."
    return mark if len(ratios) and (ratios < 3).all() else None


def parse_numbers(columns: list[pa.Array], decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """Columns of equal length as rows of floats, NaN where missing, and a mask of the cells that are unreadable."""
    values = np.full((len(columns), len(columns[0])), np.nan)
    unreadable = np.zeros(values.shape, dtype=bool)
    texts = [index for index, column in enumerate(columns) if pa.types.is_string(column.type)]
    for index, column in enumerate(columns):
        if pa.types.is_floating(column.type):
            values[index] = column.to_numpy(zero_copy_only=False)
    # Many columns go through together, since compiling a pattern costs more than matching a short column.
    batch = max(1, 2_000_000 // max(1, values.shape[1]))
    for start in range(0, len(texts), batch):
        indices = texts[start : start + batch]
        cells = pa.chunked_array([pa.concat_arrays([columns[index] for index in indices])])
        missing = pc.is_in(cells, _MISSING)
        values[indices] = _floats(pc.if_else(missing, None, cells), decimal).reshape(len(indices), -1)
        unreadable[indices] = np.isnan(values[indices]) & ~missing.to_numpy().reshape(len(indices), -1)
    unreadable |= np.isinf(values)
    values[unreadable | np.isin(values, SENTINELS)] = np.nan
    return values, unreadable


def _floats(cells: pa.ChunkedArray, decimal: str) -> np.ndarray:
    if decimal == "." or not pc.any(pc.match_substring(cells, ".")).as_py():
        with suppress(pa.ArrowInvalid):
            plain = cells if decimal == "." else pc.replace_substring(cells, ",", ".")
            plain[:100].cast(pa.float64())  # failing is slow, so fail early
            return plain.cast(pa.float64()).to_numpy()
    cells = _bare(cells)
    cells = pc.if_else(pc.match_substring_regex(cells, _pattern(decimal)), cells, None)
    digits = cells
    for mark in (" ", "'", "’", "," if decimal == "." else "."):
        digits = pc.replace_substring(digits, mark, "")
    if decimal == ",":
        has_point = pc.match_substring_regex(cells, _EXPONENT)
        digits = pc.if_else(has_point, cells, pc.replace_substring(digits, ",", "."))
    return digits.cast(pa.float64()).to_numpy()
