"""Text with separators between its cells, such as CSV, as a grid."""

import csv
import re
from collections import Counter
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import CharsetMatch, from_bytes

from ...errors import UserError
from .cells import PADDING, Grid, NoTable, check_cells, trimmed

ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_32"),
    *("cp1252", "cp1250", "cp1251", "cp1254", "cp932", "cp949", "gb18030", "cp950"),
]
SEPARATORS = "\t;|, "  # by preference: commas also occur inside numbers, and spaces inside anything
SNIFFED_LINES, SNIFFED_CHARACTERS = 300, 2_000_000
_LINE = re.compile(r"[^\r\n]+")
_NOT_SEPARATORS = re.compile(r'"[^"]*"|[^"\t;|,]+')
# What a spreadsheet that expects semicolons makes of a comma-separated line when it saves it.
_SEMICOLONS_AFTER = re.compile(r"^([^;,]*,[^;]*);+$")
_IN_ONE_CELL = re.compile(r'"[^",]{6,},([^"]|"")*";*')


def text_grid(content: bytes, name: str, stem: str) -> Grid:
    text = _decoded(content)
    _refuse_other_text(content, text[:100_000].lstrip(PADDING), name)
    line = _typical_line(text)
    if _IN_ONE_CELL.fullmatch(line):
        text = "\n".join("".join(row) for row in csv.reader(text.splitlines(), delimiter=";"))
        line = _typical_line(text)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    separator = sniffer.sniff(_NOT_SEPARATORS.sub("", _SEMICOLONS_AFTER.sub(r"\1", line)) + " ", SEPARATORS).delimiter
    if separator == " ":  # columns are lined up with runs of spaces
        text, line = (re.sub(r"(?m)^ +| +(?= |\r|$)", "", each) for each in (text, line))
    width = re.sub('"[^"]*"', "", line).count(separator) + 1
    columns, short_rows = _split(name, text, separator, width)
    if text.count('"') % 2:
        _refuse_open_quote(name, columns)
    return Grid(name, stem, columns, separator=separator, quoted='"' in line, short_rows=short_rows)


def _decoded(content: bytes) -> str:
    if content.isascii() and b"\0" not in content[:1000]:  # the usual case; UTF-16 has zero bytes
        return content.decode()
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=1, preemptive_behaviour=False)
    return str(min(matches, key=_unlikelihood)) if matches else ""


def _unlikelihood(match: CharsetMatch) -> tuple[bool, bool]:
    """Prices have too few words to rank encodings by. Valid UTF-8 is no accident, nor is a £ beside a digit."""
    return "utf_8" not in match.could_be_from_charset, not re.search(r"[€£¥] ?\d|\d ?€", str(match)[:5000])


def _refuse_other_text(content: bytes, opening: str, name: str) -> None:
    if "\0" in opening[:1000] or (not opening and content.strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe")):
        raise NoTable(f"{name} is not text, a workbook or Parquet. Export it as CSV.")
    if not opening:
        raise NoTable(f"{name} is empty. Download or export it again.")
    if re.match(r"(?i)<(!doctype|!--|html|head|body|table|div|meta|title|script|h1|\?xml)\b", opening):
        raise NoTable(f"{name} is a web page (HTML), not a table: the download probably failed. Download it again.")
    if re.match(r'\{\s*"|\[\s*[\[{]', opening):
        raise NoTable(f"{name} is JSON, not a table. Download it again as CSV.")


def _typical_line(text: str) -> str:
    """A row of data, for the sniffer: titles and footers have a punctuation of their own."""
    opening = (line[0] for line in _LINE.finditer(text, 0, SNIFFED_CHARACTERS))
    lines = list(islice(filter(re.compile(r"\d").search, opening), SNIFFED_LINES)) or [""]
    shapes = [tuple(map(line.count, '\t;|,"')) for line in lines]
    commonest = Counter(reversed(shapes)).most_common(1)[0][0]
    alike = [line for line, shape in zip(lines, shapes, strict=True) if shape == commonest]
    return alike[len(alike) // 2]


def _refuse_open_quote(name: str, columns: list[pa.Array]) -> None:
    """A quote that is never closed makes one cell of all the rows after it."""
    for column in columns:
        for row in range(max(0, len(column) - 2), len(column)):
            if len(column[row].as_py().splitlines()) > 1:
                raise UserError(f"{name}, row {row + 1} opens a quote and never closes it. Remove the quote.")


def _split(name: str, text: str, separator: str, width: int) -> tuple[list[pa.Array], list[int]]:
    """The columns, and the rows that lack cells. Arrow takes rows of the usual width; others are padded."""
    odd_rows: dict[int, list[str]] = {}

    def set_aside(row: Any) -> str:
        cells = csv.reader(row.text.splitlines(keepends=True), delimiter=separator, skipinitialspace=True)
        odd_rows[row.number - 1] = next(cells, [])
        return "skip"

    names = [str(position) for position in range(width)]
    content = (text if text.endswith("\n") else text + "\n").encode()
    table = pyarrow.csv.read_csv(
        pa.py_buffer(content),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=min(len(content), 1 << 26)),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    if not odd_rows:
        return [trimmed(column) for column in table.columns], []
    is_odd = np.zeros(len(table) + len(odd_rows), dtype=bool)
    is_odd[list(odd_rows)] = True
    order = pa.array(np.where(is_odd, len(table) + is_odd.cumsum(), (~is_odd).cumsum()) - 1)
    widest = max(width, *map(len, odd_rows.values()))
    check_cells(name, len(order), widest)
    columns = []
    for position in range(widest):
        usual = table.column(position).chunks if position < width else [pa.nulls(len(table), pa.string())]
        odd = pa.array([row[position] if position < len(row) else "" for row in odd_rows.values()])
        columns.append(trimmed(pa.chunked_array([*usual, odd]).take(order)))
    return columns, [number for number, row in odd_rows.items() if len(row) < width]
