import pandas as pd
import pytest

from gantune import UserError


def dated(texts, header="Date;Close"):
    return header + "\n" + "".join(f"{text};{10 + row}\n" for row, text in enumerate(texts))


@pytest.mark.parametrize(
    ("texts", "first", "last"),
    [
        (["11/01/2024", "12/01/2024", "15/01/2024"], "2024-01-11", "2024-01-15"),
        (["1/11/2024", "1/12/2024", "1/15/2024"], "2024-01-11", "2024-01-15"),
        (["24/01/30", "24/01/31", "24/02/01"], "2024-01-30", "2024-02-01"),
        (["30-Dec-99", "31-Dec-99", "03-Jan-00"], "1999-12-30", "2000-01-03"),
        (["15-Jan-24", "16-Jan-24", "17-Jan-24"], "2024-01-15", "2024-01-17"),
        (["28 févr. 2024", "3 juin 2024", "1 juil. 2024"], "2024-02-28", "2024-07-01"),
        (["mar. 5 mars 2024", "mar. 2 avr. 2024", "mar. 6 août 2024"], "2024-03-05", "2024-08-06"),
        (["1. März 2024", "2. Mai 2024", "3. Dez. 2024"], "2024-03-01", "2024-12-03"),
        (["9 мая 2024 г.", "10 июня 2024 г.", "11 июля 2024 г."], "2024-05-09", "2024-07-11"),
        (["May 1st, 2024", "May 2nd, 2024", "May 3rd, 2024"], "2024-05-01", "2024-05-03"),
        (["2023-12", "2024-01", "2024-02"], "2023-12-01", "2024-02-01"),
        (["Dec 2023", "Jan 2024", "Feb 2024"], "2023-12-01", "2024-02-01"),
        (["2023M12", "2024M01", "2024M02"], "2023-12-01", "2024-02-01"),
        (["202312", "202401", "202402"], "2023-12-01", "2024-02-01"),
        (["2023Q4", "2024-Q1", "Q2 2024"], "2023-10-01", "2024-04-01"),
        (["Nov-23", "Dec-23", "Jan-24"], "2023-11-01", "2024-01-01"),
        (["2024-01-01/2024-01-07", "2024-01-08/2024-01-14", "2024-01-15/2024-01-21"], "2024-01-07", "2024-01-21"),
        (
            ["2024. 1. 2 오전 9:00", "2024. 1. 2 오후 12:00", "2024. 1. 2 오후 3:00"],
            "2024-01-02 09:00",
            "2024-01-02 15:00",
        ),
        (["2021", "2022", "2023"], "2021-01-01", "2023-01-01"),
        (["45292,5", "45292,75", "45293,25"], "2024-01-01 12:00", "2024-01-02 06:00"),
        (["1735686000000", "1735689600000000", "1735693200000000"], "2024-12-31 23:00", "2025-01-01 01:00"),
        (["315532800", "1000080000", "1200009600"], "1980-01-01", "2008-01-11"),
        (["202401020930", "202401020931", "202401020932"], "2024-01-02 09:30", "2024-01-02 09:32"),
        (["1/15/2024 12:30 AM", "1/15/2024 12:30 PM", "1/15/2024 1:30 PM"], "2024-01-15 00:30", "2024-01-15 13:30"),
        (
            ["2024-01-02 09:30:00.25", "2024-01-02 09:30:00.5", "2024-01-02 09:30:01"],
            "2024-01-02 09:30:00.25",
            "2024-01-02 09:30:01",
        ),
        (["2024-03-29T00:00+01:00", "2024-04-02T00:00+02:00", "2024-04-03T00:00+02:00"], "2024-03-29", "2024-04-03"),
    ],
)
def test_forms_of_date(read, texts, first, last):
    index = read(dated(texts)).prices.index
    assert (len(index), index[0], index[-1]) == (len(texts), pd.Timestamp(first), pd.Timestamp(last))


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_monthly_dates_are_told_by_their_spacing(read, form):
    months = pd.date_range("2020-01-01", periods=30, freq="MS")
    assert list(read(dated(months.strftime(form))).prices.index) == list(months)


def test_dates_that_fit_both_orders_need_the_setting(read):
    text = dated(["01/02/2024", "02/02/2024", "03/02/2024"])
    with pytest.raises(UserError, match=r"could be 2024-02-01 or 2024-01-02.*date_format to '%d/%m/%Y' or"):
        read(text)
    assert list(read(text, date_format="%d/%m/%Y").prices.index.month) == [2, 2, 2]
    assert list(read(text, date_format="%m/%d/%Y").prices.index.month) == [1, 2, 3]


def test_a_format_reads_what_is_not_recognised(read):
    text = dated(["2020-03-13 at 11h", "2020-03-13 at 12h", "2020-03-13 at 13h"])
    assert list(read(text, date_format="%Y-%m-%d at %Hh").prices.index.hour) == [11, 12, 13]
    assert read(dated(["240102", "240103", "240104"]), date_format="%y%m%d").prices.index[0].year == 2024


def test_a_format_that_does_not_fit_is_refused(read):
    with pytest.raises(UserError, match=r"row 3: '13/02/2024' is not a date and time in the form %m/%d/%Y"):
        read(dated(["12/02/2024", "13/02/2024", "14/02/2024"]), date_format="%m/%d/%Y")


@pytest.mark.parametrize("row", [0, 2, 5])
@pytest.mark.parametrize("typo", ["2024-02-30", "2024-01-1O", "2024-01-20 25:61"])
def test_a_mistyped_date_is_refused_with_its_row(read, row, typo):
    texts = [f"2024-01-{day}" for day in range(10, 15)]
    texts.insert(row, typo)
    with pytest.raises(UserError, match=f"row {row + 2}: '{typo}' is not a date"):
        read(dated(texts))


def test_dates_half_converted_by_a_spreadsheet_are_refused(read):
    with pytest.raises(UserError, match="swapped some days and months"):
        read(dated(["2024-11-01", "2024-12-01", "15/01/2024", "16/01/2024"]))


@pytest.mark.parametrize(
    ("header", "times"),
    [("Time", ["9:00", "10:00", "11:00"]), ("<TIME>", [90000, 100000, 110000]), ("Hour", [9, 10, 11])],
)
def test_times_in_a_column_of_their_own(read, header, times):
    index = read(dated([f"2024-01-02;{time}" for time in times], f"Date;{header};Close")).prices.index
    assert list(index) == list(pd.date_range("2024-01-02 09:00", periods=3, freq="h"))


def test_the_hour_that_comes_twice_keeps_its_rows_in_order(read):
    stamps = pd.date_range("2023-11-04 22:00", periods=24, freq="15min", tz="America/New_York")
    prices = read(dated(stamps.astype(str))).prices
    assert list(prices["prices"]) == list(range(10, 34))
    assert list(prices.index.date) == list(stamps.date)


def test_daily_closes_at_different_hours_share_a_row(read):
    rows = [
        f"2024-01-{day} {time};{name}"
        for day in (15, 16, 17)
        for time, name in [("15:00+09:00", "A"), ("16:00-05:00", "B")]
    ]
    prices = read(dated(rows, "Date;Ticker;Close")).prices
    assert list(prices.index) == list(pd.date_range("2024-01-15", periods=3))
    assert prices.notna().all(axis=None)
