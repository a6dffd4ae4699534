"""A column of dates and times as naive timestamps. Zones are dropped, not converted, so no row changes day."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import UserError
from .days import day_readings, parse_days

Style = Literal["text", "epoch", "serial", "month", "year"]

SECOND = 1_000_000  # times are in microseconds
HOUR = 3600 * SECOND
DAY = 24 * HOUR
NAT = np.iinfo("int64").min
EXCEL_EPOCH = 25569  # 1970-01-01 as a spreadsheet's serial number

_TIME = r"(?P<clock>\d\d?:\d\d(?::\d\d)?)(?P<fraction>(?:\.\d+)?)(?P<tail>[^0-9:].*|)$"
_STAMP = rf"^(?P<day>[^:]*)[ T_]{_TIME}"
_TAIL = re.compile(r"\s*(?:([ap])\.?\s?m\b\.?)?\s*[a-z_/]*\s*(?:([-+])(\d\d?):?(\d\d)?)?(?:\s*[a-z]*|\s*\(.*\))", re.I)
_DAY = r"((?:19|20)\d\d[01]\d[0-3]\d)"
_CLOCK = r"(\d\d?:\d\d(?::\d\d)?)"
# Other ways to write a moment, each with how to put it as a day and then a time. Both re and Arrow run these.
_RESPELLINGS = [
    (re.compile(f"^{pattern}$"), replacement)
    for pattern, replacement in [
        (rf"{_DAY}[ T]*([0-2]\d)([0-5]\d)(\d\d)(\d{{3}})Z?", r"\1 \2:\3:\4.\5"),
        (rf"{_DAY}[ T]*([0-2]\d)([0-5]\d)(\d\d)Z?", r"\1 \2:\3:\4"),
        (rf"{_DAY}[ T]*([0-2]\d)([0-5]\d)Z?", r"\1 \2:\3"),
        (rf"{_DAY}[ T]*([0-2]\d)", r"\1 \2:00"),
        (rf"{_DAY}[.,]0+", r"\1"),
        (r"(\d{4}-\d\d-\d\d)(?:Z|[-+]\d\d:\d\d)", r"\1"),
        (r"\d{4}-\d\d-\d\d/(\d{4}-\d\d-\d\d)", r"\1"),  # a week, as pandas writes it
        (r"([A-Z][a-z]{2})-(\d\d)", r"01-\1-\2"),  # a month, as Excel writes it
        (rf"(.* \d\d?) {_CLOCK} (?:[A-Z]{{3,4}} |[-+]\d{{4}} )?(\d{{4}})", r"\1 \3 \2"),
        (rf"{_CLOCK},? (\d+[-./]\d+[-./]\d+)", r"\2 \1"),
        (r"(\d+[-./]\d+[-./]\d+) (\d\d?)\.(\d\d)\.(\d\d)", r"\1 \2:\3:\4"),
        (r"(\d+[-./]\d+[-./]\d+) (\d\d?)\.(\d\d)", r"\1 \2:\3"),
        (r"(.*\d) (\d\d?)[- ]?([AP]M)", r"\1 \2:00 \3"),
        (rf"(.*) (?:오전|上午|午前) ?{_CLOCK}", r"\1 \2 AM"),
        (rf"(.*) (?:오후|下午|午後) ?{_CLOCK}", r"\1 \2 PM"),
    ]
]
_RESPELLED = re.compile("|".join(pattern.pattern for pattern, _ in _RESPELLINGS))
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
_NUMBER = r"^-?\d+(\.\d*)?([eE]\+?\d+)?$"
_NUMERIC_STYLES: dict[Style, str] = {
    "year": r"(1[5-9]|20)\d\d",
    "month": r"(1[89]|20)\d\d(0[1-9]|1[0-2])",
    "serial": r"[1-6]\d{4}([.,]\d+(e0)?)?",
    "epoch": r"(-?[1-9]\d{8}|[12]\d{9})(\d{3}){0,3}(\.\d+(e0)?)?",
}


@lru_cache(maxsize=4096)
def date_style(cell: str, date_format: str | None = None) -> Style | None:
    """How a cell gives a date, if it could be one."""
    if date_format and not np.isnat(_formatted([cell], date_format)[0]):
        return "text"
    text = cell
    for pattern, replacement in _respellings([cell]):
        text = pattern.sub(replacement, text)
    stamp = re.match(_STAMP, text) if ":" in text else None
    if day_readings(stamp[1] if stamp else text):
        return "text"
    return next((style for style, pattern in _NUMERIC_STYLES.items() if re.fullmatch(pattern, cell)), None)


def _respellings(texts: list[str]) -> list[tuple[re.Pattern[str], str]]:
    odd = list(filter(_RESPELLED.match, texts))
    return [each for each in _RESPELLINGS if any(map(each[0].match, odd))] if odd else []


def is_clock(cell: str) -> bool:
    return re.match(_TIME, cell) is not None


def parse_dates(cells: pa.Array, style: Style, date_format: str | None, where: str) -> np.ndarray:
    """The cells as datetime64[us], NaT where a cell is no date."""
    if pa.types.is_timestamp(cells.type):
        wall = pc.local_timestamp(cells).cast("int64").fill_null(NAT).to_numpy()
        offsets = wall - cells.cast("int64").fill_null(NAT).to_numpy()
        return _order_repeated_hour(wall, offsets).view("datetime64[us]")
    if style == "text" and not date_format and (stamps := _from_iso(cells)) is not None:
        return stamps
    if style == "text":
        return _from_text(cells, date_format, where).view("datetime64[us]")
    cells = pc.replace_substring(cells, ",", ".")
    numbers = pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, None).cast(pa.float64())
    return _from_numbers(numbers.to_numpy(zero_copy_only=False), style).view("datetime64[us]")


def _from_iso(cells: pa.Array) -> np.ndarray | None:
    """The commonest case, which Arrow reads many times as fast: nothing but ISO dates without zones."""
    if all(_ISO.fullmatch(cells[row].as_py()) for row in (0, -1)):  # failing is slow, so fail early
        with suppress(pa.ArrowInvalid):
            stamps = cells.cast(pa.timestamp("us")).to_numpy()
            if np.datetime64("1500") <= stamps.min() and stamps.max() < np.datetime64("2401"):
                return stamps
    return None


def parse_times(cells: pa.Array) -> np.ndarray:
    """A column of times of day, as 09:30, 930 or 093000, as timedelta64[us]; NaT where a cell is no time."""
    digits = cells.filter(pc.utf8_is_digit(cells))
    if len(digits) > len(cells) / 2:
        length = pc.max(pc.utf8_length(digits)).as_py()
        cells = pc.utf8_rpad(pc.utf8_lpad(cells, length + length % 2, "0"), 6, "0")
        cells = pc.replace_substring_regex(cells, r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3")
    return _times(pc.extract_regex(cells, "^" + _TIME))[0].view("timedelta64[us]")


def _from_numbers(numbers: np.ndarray, style: Style) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        if style == "epoch":
            # Seconds, or thousandths of them and so on: each row's size tells, as Binance changes midway.
            thousands = np.clip((np.log10(np.abs(numbers)) - 7.6) // 3, 0, 3)
            stamps = np.round(numbers * SECOND / 1000**thousands)
        elif style == "serial":
            stamps = np.where(numbers > 366, np.round((numbers - EXCEL_EPOCH) * 86400) * SECOND, np.nan)
        else:
            year, month = np.divmod(numbers, 100) if style == "month" else (numbers, np.ones_like(numbers))
            valid = (year >= 1500) & (year <= 2400) & (month >= 1) & (month <= 12) & (numbers % 1 == 0)
            months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype("int64").view("datetime64[M]")
            stamps = np.where(valid, months.astype("datetime64[us]").view("int64"), np.nan)
        return np.where(np.abs(stamps) < 500 * 365 * DAY, stamps.astype("int64"), NAT)


def _formatted(texts: list[str], date_format: str) -> np.ndarray:
    if "%z" in date_format:
        date_format = date_format.replace("%z", "").strip()
        texts = [re.sub(r"\s*(Z|[-+]\d\d:?\d\d)$", "", text) for text in texts]
    try:
        stamps = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise UserError(f"data.date_format is not valid: {error}. An example is %d/%m/%Y.") from None
    return stamps.tz_localize(None).as_unit("us").to_numpy()


def _from_text(cells: pa.Array, date_format: str | None, where: str) -> np.ndarray:
    if date_format and re.search("%[HI]", date_format):
        return _formatted(cells.to_pylist(), date_format).view("int64")
    for pattern, replacement in _respellings([*cells[:200].to_pylist(), *cells[-200:].to_pylist()]):
        cells = pc.replace_substring_regex(cells, pattern.pattern, replacement)
    parts = pc.extract_regex(cells, _STAMP)
    has_time = parts.is_valid()
    encoded = pc.if_else(has_time, parts.field("day"), cells).dictionary_encode()
    texts = [text.strip(" ,") for text in encoded.dictionary.to_pylist()]
    days = _formatted(texts, date_format) if date_format else parse_days(texts, where)
    if date_format:  # a workbook's real dates need no format
        days = np.where(np.isnat(days), _formatted(texts, "%Y-%m-%d"), days) if "%Y-%d" not in date_format else days
    stamps = days.astype("datetime64[us]")[encoded.indices.to_numpy()]
    times, offsets = _times(parts)
    stamps += np.where(has_time.to_numpy(zero_copy_only=False), times, 0).view("timedelta64[us]")
    return _order_repeated_hour(stamps.view("int64"), offsets)


def _times(parts: pa.StructArray) -> tuple[np.ndarray, np.ndarray]:
    """The time of day and the zone's offset, from the groups of `_TIME`."""
    clocks, tails = parts.field("clock").dictionary_encode(), parts.field("tail").dictionary_encode()
    times = np.array([_clock(text) for text in clocks.dictionary.to_pylist()], "int64")[clocks.indices.to_numpy()]
    meanings = np.array([_tail(text) for text in tails.dictionary.to_pylist()], "int64").reshape(-1, 2)
    half_days, offsets = meanings[tails.indices.to_numpy()].T
    valid = (times != NAT) & (offsets != NAT)
    times = np.where(half_days >= 0, times % (DAY // 2) + half_days * (DAY // 2), times)
    fractions = pc.binary_join_element_wise("0", parts.field("fraction"), "").cast(pa.float64()).to_numpy()
    times += np.minimum(np.round(fractions * SECOND), SECOND - 1).astype("int64")
    return np.where(valid, times, NAT), offsets


def _clock(text: str) -> int:
    if not text:
        return NAT
    hour, minute, second = (*map(int, text.split(":")), 0)[:3]
    return (3600 * hour + 60 * minute + second) * SECOND if hour <= 24 and max(minute, second) < 60 else NAT


def _tail(text: str) -> tuple[int, int]:
    """What follows a time: 0 for AM, 1 for PM or -1 for neither, and the offset."""
    match = _TAIL.fullmatch(text)
    if not match:
        return -1, NAT
    half, sign, hours, minutes = match.groups("")
    offset = (60 * int(hours or 0) + int(minutes or 0)) * 60 * SECOND
    return "ap".index(half.lower()) if half else -1, -offset if sign == "-" else offset


def _order_repeated_hour(wall: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """When clocks go back an hour comes twice. Its second rows are put a microsecond apart after the first."""
    rows = np.flatnonzero(wall != NAT)
    if not len(rows) or np.ptp(offsets[rows]) != HOUR:
        return wall
    instants, first, back = np.unique(wall[rows] - offsets[rows], return_index=True, return_inverse=True)
    changes = instants[1:][np.diff(offsets[rows][first]) != 0]
    if (np.diff(changes) < 20 * DAY).any() or (wall[rows][first][back] != wall[rows]).any():
        return wall  # two exchanges, not one clock
    turn = np.arange(len(first))
    wall = wall.copy()
    wall[rows] = (np.maximum.accumulate(wall[rows][first] - turn) + turn)[back]
    return wall
