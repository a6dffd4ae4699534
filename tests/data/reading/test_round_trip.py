"""Random tables, written in random styles, read back as the same numbers."""

import csv
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gantune.data.loading import load_prices
from gantune.data.settings import DataSettings

NAMES = ["EUR", "S&P 500", "0700", "NO", "Öl, leicht", "日経", "BRK.B", "LOW"]
DATE_FORMS = [
    *("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y", "%d-%b-%y"),
    *("%b %d, %Y", "%d %B %Y", "%Y-%m-%dT00:00:00+09:00", "%Y-%m-%d 23:00:00-05:00", "%m/%d/%Y 4:00 PM", "epoch"),
]
STYLES = st.fixed_dictionaries(
    {
        "shape": st.sampled_from(["wide", "long", "bars"]),
        "date": st.sampled_from(DATE_FORMS),
        "marks": st.sampled_from([("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\u00a0", ",")]),
        "places": st.sampled_from([1, 2, 4, 6]),
        "money": st.sampled_from(["{}", "${}", "{} €", "R$ {}"]),
        "missing": st.sampled_from(["", "NA", "#N/A", "null", ".", "-", "ND"]),
        "separator": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "above": st.sampled_from([[], [["Prices, 2024; all markets"], []], [["Made", "2024-06-01"], ["Rows", "9"]]]),
        "below": st.sampled_from([[], [[], ["Source: a bank, 2024"]], [["Total", "123"]]]),
        "newest_first": st.booleans(),
    }
)


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4, unique=True))
    start = pd.Timestamp("1995-01-01") + pd.Timedelta(days=draw(st.integers(0, 10_000)))
    dates = pd.date_range(start, periods=draw(st.integers(35, 70)), freq=draw(st.sampled_from(["B", "D", "W-FRI"])))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    shape = len(dates), len(names)
    values = 10 ** random.uniform(1, 6, len(names)) * np.exp(random.normal(0, 0.02, shape).cumsum(axis=0))
    return pd.DataFrame(np.where(random.random(shape) < 0.1, np.nan, values), dates, names)


def write(table, style):
    def number(value):
        text = f"{value:,.{style['places']}f}".translate(dict(zip(b",.", style["marks"], strict=True)))
        return style["missing"] if np.isnan(value) else style["money"].format(text)

    header = {
        "wide": ["Date", *table.columns],
        "long": ["Date", "Symbol", "Close"],
        "bars": ["Date", "Symbol", "Open", "High", "Low", "Close", "Volume"],
    }[style["shape"]]
    rows = []
    for stamp, values in table.iloc[:: -1 if style["newest_first"] else 1].iterrows():
        day = int(stamp.timestamp()) if style["date"] == "epoch" else stamp.strftime(style["date"])
        if style["shape"] == "wide":
            rows.append([day, *map(number, values)])
        elif style["shape"] == "long":
            rows += [[day, name, number(value)] for name, value in values.items()]
        else:
            rows += [
                [day, name, *(number(value * factor) for factor in (1.01, 1.02, 0.98, 1)), 1000 + stamp.day]
                for name, value in values.items()
            ]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=style["separator"], quoting=style["quoting"], lineterminator=style["line_end"])
    writer.writerows([*style["above"], header, *rows, *style["below"]])
    return text.getvalue().encode(style["encoding"])


@pytest.mark.slow
@settings(max_examples=100)
@given(tables(), STYLES)
def test_any_style_reads_back_as_the_same_numbers(table, style):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "prices.csv"
        path.write_bytes(write(table, style))
        prices = load_prices(DataSettings(source=str(path))).prices
    expected = table.dropna(how="all").map(lambda value: float(f"{value:.{style['places']}f}"))
    assert list(prices.columns) == list(expected.columns)
    assert list(prices.index) == list(expected.index)
    np.testing.assert_array_equal(prices, expected)
