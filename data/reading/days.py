"""Calendar days as they are written. Whether the day or the month comes first is decided by the whole column."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache

import numpy as np

from ...errors import UserError
from .words import MONTHS, plain

FORMATS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%y/%m/%d"}
_NUMERIC = re.compile(r"(\d{4})-(\d\d)-(\d\d)|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"([0-3]?\d)([0-3]\d)((?:19|20)\d\d)")  # never a valid 20240131, as no month is 19 or 20
_FILLERS = {"m", "年", "月", "日", "년", "월", "일", "de", "г", "года", "st", "nd", "rd", "th", "er"}
_WEEKDAYS = {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}


@lru_cache(maxsize=1 << 15)  # the files of a folder repeat the same days
def day_readings(text: str) -> dict[str, date]:
    """The days that `text` could mean, by order of its parts. A month or a quarter is dated by its first day."""
    if numeric := _YEAR_LAST.fullmatch(text) or _NUMERIC.fullmatch(text):
        parts, named = [part for part in numeric.groups() if part], None
    else:
        parts, named = _parts(text)
    if len(parts) != 3:
        return {}
    readings = {}
    for order in FORMATS:
        year, month, day = (parts[order.index(letter)] for letter in "ymd")
        if named in (None, order.index("m")) and len(year) in (2, 4) and len(month) <= 2 and len(day) <= 2:
            with suppress(ValueError):
                readings[order] = date(_full_year(year), int(month), int(day))
    # A year in front, or a named month beside a full year, leaves no doubt.
    if readings and (len(parts[0]) == 4 or (named is not None and len(parts[2]) == 4)):
        return dict.fromkeys(FORMATS, *readings.values())
    return readings


def _full_year(year: str) -> int:
    if len(year) == 4:
        return int(year) if 1500 <= int(year) <= 2400 else 0
    return int(year) + (2000 if 2000 + int(year) <= date.today().year + 5 else 1900)


def _parts(text: str) -> tuple[list[str], int | None]:
    """The numbers in a date, a month's name among them as its number, and the place of that name."""
    if len(text) > 50 or re.fullmatch(r"[-+$]?\d*[.,]?\d*(e0)?|\d{1,3}([., ]\d{3})+[.,]\d+", text):
        return [], None
    tokens = re.findall(r"[0-9]+|[^\W\d]+", plain(text))
    if quarter := re.fullmatch(r"(\d{4})q([1-4])|q([1-4])(\d{4})", "".join(tokens)):
        return [quarter[1] or quarter[4], str(3 * int(quarter[2] or quarter[3]) - 2), "1"], None
    parts: list[str] = []
    named, strays = None, []
    names = [token for token in tokens if token[:4] in MONTHS or token[:3] in MONTHS]
    for token in tokens:
        if token.isascii() and token.isdigit():
            parts.append(token)
        elif names and token is names[-1] and len(tokens) - sum(map(str.isalpha, tokens)) < 3:
            named = len(parts)
            parts.append(str(MONTHS.get(token[:4]) or MONTHS[token[:3]]))
        elif token not in _FILLERS:
            strays.append(token)
    if len(parts) == 2 and not strays and 4 in map(len, parts):
        return [*sorted(parts, key=len, reverse=True), "1"], None
    # A short word of its own beside a full date is a weekday, in whichever language.
    words = plain(text).split()
    are_weekdays = all(word in words and (len(word) <= 3 or word in _WEEKDAYS) for word in strays)
    return (parts, named) if are_weekdays else ([], None)


def parse_days(texts: list[str], where: str) -> np.ndarray:
    """Distinct texts, in the order of the file, as datetime64[D]; NaT for those that are no day."""
    if all(len(text) == 10 and text[4] == "-" and "1500" < text < "2400" for text in texts if text):
        with suppress(ValueError):
            return np.array(texts, "datetime64[D]")
    readings = [day_readings(text) for text in texts]
    by_order = {order: _as_days([reading.get(order) for reading in readings]) for order in FORMATS}
    most = max((~np.isnat(days)).sum() for days in by_order.values())
    rivals = {order: days for order, days in by_order.items() if (~np.isnat(days)).sum() == most}
    for is_plausible in (_in_sequence, _finer_than_yearly):
        rivals = {order: days for order, days in rivals.items() if is_plausible(days)} or rivals
    evenest = min(map(_unevenness, rivals.values()))
    (order, days), *others = [rival for rival in rivals.items() if _unevenness(rival[1]) <= 5 * evenest]
    for other_order, other in others:
        differing = np.flatnonzero((days != other) & ~np.isnat(days))
        if len(differing):
            row = differing[0]
            marks = re.findall(r"[-./ ]", texts[row]) or ["/"]
            first, second = (FORMATS[each].replace("/", marks[0]) for each in (order, other_order))
            if not re.search(r"\d{4}", texts[row]):
                first, second = first.replace("%Y", "%y"), second.replace("%Y", "%y")
            raise UserError(
                f"{where}: the date '{texts[row]}' could be {days[row]} or {other[row]}, and the other dates "
                f"do not settle it. Set data.date_format to '{first}' or '{second}'."
            )
    _refuse_half_converted(texts, readings, days, where)
    return days


def _as_days(days: list[date | None]) -> np.ndarray:
    ordinals = np.array([day.toordinal() if day else 0 for day in days], dtype="int64")
    return np.where(ordinals > 0, np.datetime64("0000-12-31") + ordinals, np.datetime64("NaT", "D"))


def _steps(days: np.ndarray) -> np.ndarray:
    return np.diff(days[~np.isnat(days)]).astype(int)


def _in_sequence(days: np.ndarray) -> bool:
    return bool((_steps(days) >= 0).all() or (_steps(days) <= 0).all())


def _finer_than_yearly(days: np.ndarray) -> bool:
    return bool((_steps(np.unique(days)) < 365).any())


def _unevenness(days: np.ndarray) -> float:
    """The longest gap over the usual one. Monthly dates read the wrong way round are 12 days and a long gap."""
    gaps = _steps(np.unique(days))
    return float(gaps.max() / np.median(gaps)) if len(gaps) else 1.0


def _refuse_half_converted(texts: list[str], readings: list[dict[str, date]], days: np.ndarray, where: str) -> None:
    """A spreadsheet set to another country swaps day and month where it can, and leaves the other dates as text."""
    rows = [row for row, reading in enumerate(readings) if reading]
    converted = [row for row in rows if _NUMERIC.fullmatch(texts[row]) and "ymd" in readings[row]]
    could_be_swapped = all(readings[row]["ymd"].day <= 12 for row in converted)
    if 0 < len(converted) < len(rows) and could_be_swapped and not _in_sequence(days):
        left = min(set(rows) - set(converted))
        raise UserError(
            f"{where} mixes dates like '{texts[converted[0]]}' and '{texts[left]}', out of order: a spreadsheet "
            "has probably swapped some days and months. Use the file as it was downloaded."
        )
