import pytest

from gantune import UserError


def column(cells, separator=";"):
    return f"Date{separator}A\n" + "".join(f"2024-01-{10 + row}{separator}{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234", "1.235", "1.236,5"], [1234, 1235, 1236.5]),
        (["1.234", "1.235", "1.24"], [1.234, 1.235, 1.24]),
        (["1,234", "1,235", "0,998"], [1.234, 1.235, 0.998]),
        (["998", "1.002", "1.010"], [998, 1002, 1010]),
        (["2", "2,002", "1,998"], [2, 2.002, 1.998]),
        (["1.234.567", "999.000", "998.000"], [1234567, 999000, 998000]),
        (["1,23,456.5", "99,000", "₹ 98,000"], [123456.5, 99000, 98000]),
        (["(1.5)", "−2.5", "-$3.5"], [-1.5, -2.5, -3.5]),
        (["1,5E-03", "2,5E-03", "1E-3"], [0.0015, 0.0025, 0.001]),
        (["\uff11\uff12.5", "13円", "'14.5"], [12.5, 13, 14.5]),
        (["1.5", "-99.99", "n/a", "#N/A N/A", "2.5", "3.5"], [1.5, 2.5, 3.5]),
    ],
)
def test_forms_of_number(read, cells, values):
    assert list(read(column(cells), positive=False).prices["A"]) == values


@pytest.mark.parametrize("form", ["{},5 €", "£{},5"])
def test_currency_signs_in_a_windows_encoding(read, form):
    assert list(read(column(map(form.format, range(1, 20))), encoding="cp1252").prices["A"])[:2] == [1.5, 2.5]


def test_three_decimals_in_a_plain_csv_are_decimals(read):
    assert list(read(column(["3.456", "3.457", "3.458"], ",")).prices["A"]) == [3.456, 3.457, 3.458]


@pytest.mark.parametrize(("mark", "separator"), [(".", ";"), (",", ";"), (",", ",")])
def test_a_mark_that_could_be_either_needs_the_setting(read, mark, separator):
    text = column([f'"1{mark}23{digit}"' for digit in (4, 5, 6)], separator)
    with pytest.raises(UserError, match=r"could be 1234 or 1\.234.*data\.decimal"):
        read(text)
    assert read(text, decimal=mark).prices["A"].iloc[0] == 1.234
    assert read(text, decimal="," if mark == "." else ".").prices["A"].iloc[0] == 1234


def test_one_telling_cell_anywhere_decides(read):
    cells = [f"1.{100 + row}" for row in range(900)]
    cells[451] = "1.551,5"
    text = "Date;A\n" + "".join(f"{1_700_000_000 + 60 * row};{cell}\n" for row, cell in enumerate(cells))
    assert read(text).prices["A"].iloc[0] == 1100


@pytest.mark.parametrize("row", [0, 2, 4])
@pytest.mark.parametrize("cell", ["oops", "1.2.3", "1,5", "inf", "#DIV/0!", "1.5K", "about 2", "1.5%", "1 2", "1€50"])
def test_an_unreadable_cell_is_refused_with_its_row(read, cell, row):
    cells = ["1.5", "1.6", "1.7", "1.8"]
    cells.insert(row, cell)
    with pytest.raises(UserError, match=f"row {row + 4}: '{cell}' under 'A' is not a number"):
        read("A title\n\n" + column(cells))


def test_a_bad_cell_matters_only_in_a_column_that_is_used(read):
    text = "Date,A,B\n2024-01-10,1,oops\n2024-01-11,2,5\n2024-01-12,3,6\n"
    assert read(text, assets="A").assets == ["A"]


@pytest.mark.parametrize("cells", [["1,5", "1,6", "1,7"], ["998.5", "1,002.5", "999.5"]])
def test_unquoted_separators_inside_numbers_are_refused(read, cells):
    with pytest.raises(UserError, match=r"row \d has more cells than the header"):
        read(column(cells, ","))


def test_a_value_without_a_date_is_refused(read):
    with pytest.raises(UserError, match="row 3: '' is not a date"):
        read("Date,A\n2024-01-10,1\n,2\n2024-01-12,3\n2024-01-13,4\n")


def test_a_second_table_below_the_first_is_refused(read):
    with pytest.raises(UserError, match="row 4 starts a second table"):
        read("Date,A,B\n2024-01-10,1,5\n2024-01-11,2,6\nDate,B,A\n2024-01-12,7,3\n2024-01-13,8,4\n")


def test_a_quote_left_open_does_not_swallow_the_rest(read):
    rows = [f"2024-01-{day},{day}.5,fine" for day in range(10, 20)]
    rows[5] = rows[5].replace("fine", '"so-so')
    with pytest.raises(UserError, match="row 7 opens a quote"):
        read("Date,A,Note\n" + "\n".join(rows))


@pytest.mark.parametrize("header", ["Date,A", "Date,A,Ticker"])
def test_duplicates_are_merged_or_refused(read, header):
    tail = ",A" * header.endswith("Ticker")
    text = header + "".join(f"\n2024-01-{day},{day}{tail}" for day in (10, 11, 12, 11))
    dataset = read(text)
    assert list(dataset.prices["A"]) == [10, 11, 12]
    assert "1 duplicate row merged" in dataset.summary
    with pytest.raises(UserError, match="two values for 'A' on 2024-01-12"):
        read(f"{text}\n2024-01-12,12.5{tail}")


def test_a_repeated_heading_must_agree_with_itself(read):
    text = "Date,A,A\n2024-01-10,1,1\n2024-01-11,2,\n2024-01-12,,3\n"
    assert list(read(text).prices["A"]) == [1, 2, 3]
    with pytest.raises(UserError, match="two values for 'A' on 2024-01-13"):
        read(text + "2024-01-13,4,5\n")


def test_a_ticker_in_another_case_is_the_same_asset(read):
    text = "Date,Ticker,Close\n2024-01-10,aapl,1\n2024-01-11,AAPL,2\n2024-01-12,AAPL,3\n"
    assert read(text).prices["AAPL"].tolist() == [1, 2, 3]


def test_columns_are_chosen_by_heading_or_position(read):
    text = "when,who,a,b\n" + "".join(f"2024-01-{day},{who},{day},{2 * day}\n" for day in (10, 11, 12) for who in "XY")
    with pytest.raises(UserError, match=r"data\.columns\.value: a, b"):
        read(text)
    for columns in ("b", {"date": "1", "asset": "2", "value": "4"}):
        assert read(text, columns=columns).prices.to_dict("list") == {"X": [20, 22, 24], "Y": [20, 22, 24]}
    with pytest.raises(UserError, match="Did you mean 'who'"):
        read(text, columns={"asset": "whom"})


def test_a_bar_column_can_be_named_as_an_input(read):
    text = "Date,Open,Close,Volume\n" + "".join(f"2024-01-{day},{day},{day}.5,{day}00\n" for day in (10, 11, 12))
    dataset = read(text, inputs=["prices", "Volume"])
    assert (dataset.assets, list(dataset.prices["Volume"])) == (["prices"], [1000, 1100, 1200])


def test_bars_without_a_close_are_refused(read):
    with pytest.raises(UserError, match="no close"):
        read("Date,Open,High,Low\n" + "".join(f"2024-01-{day},{day},{day + 1},{day - 1}\n" for day in (10, 11, 12)))
