"""Which of the rows above a table are its header. Titles, metadata and units stand there too."""

import unicodedata

from .words import DATE_WORDS, TICKER_WORDS, key, role_of


def column_headings(above: list[list[str]], date: int, numeric: list[bool]) -> list[tuple[str, str]]:
    """Each column's heading, and the ticker that a second header row puts it under; empty where there is none."""
    values = [position for position, is_numeric in enumerate(numeric) if is_numeric and position != date]
    above = [[unicodedata.normalize("NFC", " ".join(cell.split())) for cell in row] for row in above]
    rows = [row for row in above if any(row[position] for position in values or range(len(numeric)))]
    fields = next((row for row in reversed(rows) if _lists_fields(row, values)), None)
    if fields and (owners := _owners([row for row in above if row is not fields], fields, date, values)):
        filled = _spread(fields)
        return [
            (filled[position] if position in values else fields[position], "" if position == date else owner)
            for position, owner in enumerate(owners)
        ]
    best = max(reversed(rows), key=lambda row: _header_merit(row, date, row is fields), default=None)
    if best is None or _is_a_remark(best, date, values):
        return [("", "")] * len(numeric)
    if date == 0 and values and best[0] and key(best[0]) not in DATE_WORDS and _lacks_only_last(best, values):
        best = ["", *best[:-1]]  # R writes no heading over its row names
    return [(heading, "") for heading in best]


def _lacks_only_last(row: list[str], values: list[int]) -> bool:
    return not row[values[-1]] and all(row[: values[-1]])


def _is_a_remark(row: list[str], date: int, values: list[int]) -> bool:
    """Whether the row is metadata over a table with no header, such as `Source:, Somewhere`."""
    return key(row[date]) not in DATE_WORDS and (
        row[0].endswith(":") or 2 * sum(bool(row[position]) for position in values) < len(values)
    )


def _lists_fields(row: list[str], values: list[int]) -> bool:
    """Whether the row is mostly words such as Close and Volume."""
    cells = [row[position] for position in values if row[position]]
    return 2 * sum(role_of(cell) is not None for cell in cells) > len(cells)


def _spread(row: list[str]) -> list[str]:
    """The row with each cell carried over the blanks to its right, as merged cells are meant."""
    spread = row[:1]
    for cell in row[1:]:
        spread.append(cell or spread[-1])
    return spread


def _owners(rows: list[list[str]], fields: list[str], date: int, values: list[int]) -> list[str] | None:
    """The row of tickers that goes with a row of fields: it is labelled so, or it tells repeated fields apart."""
    spread = _spread(fields)
    names = [spread[position] for position in values]
    nearest_first = rows[::-1]
    for row in sorted(nearest_first, key=lambda row: key(row[0]) not in TICKER_WORDS):
        is_labelled = key(row[0]) in TICKER_WORDS and key(row[date]) not in DATE_WORDS
        owners = _spread(["", *row[1:]] if is_labelled else row)
        pairs = {(owners[position], name) for position, name in zip(values, names, strict=True)}
        is_needed = is_labelled or len(set(names)) < len(names)
        if is_needed and len(pairs) == len(values) and all(owner for owner, _ in pairs):
            return owners
    return None


def _header_merit(row: list[str], date: int, lists_fields: bool) -> tuple[bool, int, bool, bool]:
    others = {cell for position, cell in enumerate(row) if cell and position != date}
    corner = key(row[date])
    # `Date, 2024-05-01` is a note of when the file was made.
    heads_dates = corner in DATE_WORDS and not all(cell[0].isdigit() and not cell.isalnum() for cell in others)
    names = sum(cell[0] not in "([" for cell in others)  # a row of units has brackets
    return heads_dates, names, lists_fields, not corner or corner in TICKER_WORDS
