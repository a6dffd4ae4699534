import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

from gantune import UserError
from gantune.data.loading import load_prices
from gantune.data.reading import cells, formats
from gantune.data.settings import DataSettings

DATES = pd.bdate_range("2024-01-08", periods=6, name="date", unit="us")
WIDE = pd.DataFrame({"A": [1.234, 1.235, np.nan, 1.237, 1.236, 1.231], "B": np.arange(10.0, 16)}, DATES)
LONG = WIDE.reset_index().melt("date", var_name="ticker", value_name="close")


def load(source=None, frame=None, **settings):
    return load_prices(DataSettings(source=source and str(source), **settings), frame)


def assert_is_wide(dataset):
    pd.testing.assert_frame_equal(dataset.prices, WIDE, check_freq=False, check_exact=True)


FRAMES = {
    "indexed": WIDE,
    "date column": WIDE.reset_index(),
    "filtered rows": WIDE.reset_index().set_axis([3, 5, 8, 9, 20, 21]),
    "text dates": WIDE.set_axis(DATES.strftime("%m/%d/%Y")),
    "date objects": WIDE.set_axis(DATES.date),
    "periods": WIDE.to_period("D"),
    "zoned": WIDE.tz_localize("Asia/Tokyo"),
    "newest first": WIDE[::-1],
    "nullable": WIDE.convert_dtypes(),
    "objects": WIDE.astype(object),
    "epoch floats": WIDE.set_axis(pd.Index([stamp.timestamp() for stamp in DATES], name="time")),
    "dates as floats": WIDE.set_axis(pd.Index(DATES.strftime("%Y%m%d").astype(float), name="date")),
    "long": LONG,
    "long, categorical": LONG.astype({"ticker": "category"}),
    "long, indexed": LONG.set_index(["ticker", "date"]),
    "two levels": pd.concat({"Open": WIDE + 1, "Close": WIDE}, axis=1),
}


@pytest.mark.parametrize("shape", FRAMES)
def test_frames_and_their_parquet_files(tmp_path, shape):
    frame = FRAMES[shape]
    untouched = frame.copy()
    assert_is_wide(load(frame=frame))
    pd.testing.assert_frame_equal(frame, untouched)
    frame.to_parquet(tmp_path / "prices.parquet")
    assert_is_wide(load(tmp_path / "prices.parquet"))


def test_frames_with_few_names():
    assert load(frame=WIDE["B"]).assets == ["B"]
    assert load(frame=WIDE["B"].rename(None)).assets == ["asset"]
    assert load(frame=WIDE.set_axis([0, 1], axis=1)).assets == ["0", "1"]
    assert load(frame=WIDE.set_axis(["Close", "Open"], axis=1), assets="AAPL").assets == ["AAPL"]


@pytest.mark.parametrize("frame", [pd.DataFrame(), WIDE.reset_index(drop=True), WIDE[:0], WIDE[[]], [1, 2]])
def test_frames_without_dated_prices_are_refused(frame):
    with pytest.raises(UserError, match="DataFrame"):
        load(frame=frame)


def test_a_workbook_with_notes_before_an_offset_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Notes": ["Made on", pd.Timestamp("2024-06-01")]}).to_excel(book, sheet_name="Notes")
        WIDE.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
    assert_is_wide(load(tmp_path / "book.xlsx"))


def test_a_workbook_with_a_sheet_for_each_asset(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name, values in WIDE.items():
            values.rename("Close").to_excel(book, sheet_name=name)
    assert_is_wide(load(tmp_path / "book.xlsx"))


def test_a_workbooks_numbers_keep_their_point_beside_text_with_commas(tmp_path):
    mixed = WIDE.astype(object)
    mixed.iloc[0] = ["1,2340", "10,0"]
    mixed.to_excel(tmp_path / "book.xlsx")
    assert_is_wide(load(tmp_path / "book.xlsx"))


def test_a_folder_has_an_asset_for_each_file(tmp_path):
    WIDE["A"].rename("USD (PM)").to_csv(tmp_path / "A.csv", sep="\t")
    WIDE["B"].rename("Close").to_excel(tmp_path / "B.XLSX")
    (tmp_path / "C.csv").write_text("<html>Too many requests</html>")
    (tmp_path / "._A.csv").write_bytes(b"\0\5\26\7")
    dataset = load(tmp_path)
    assert_is_wide(dataset)
    assert list(dataset.skipped) == ["C"]
    assert load(tmp_path, assets="B").assets == ["B"]
    for assets in (["C"], ["A", "C"]):
        with pytest.raises(UserError, match="web page"):
            load(tmp_path, assets=assets)


def test_a_folders_files_that_share_tickers_are_joined(tmp_path):
    LONG[:8].to_csv(tmp_path / "early.csv", index=False)
    LONG[7:].to_csv(tmp_path / "late.csv", index=False)
    assert_is_wide(load(tmp_path))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("Date,Close\n", "no rows of data"),
        ("a,b\n45000.5,2\n45001.5,4\n45002.5,5\n", "no column of dates"),
        ("Close\n1.5\n1.6\n1.7\n", "no column of dates"),
        ("Date,Note\n2024-01-10,x\n2024-01-11,y\n", "no column of prices"),
        ("Date\n2024-01-10\n2024-01-11\n", "no column of prices"),
        ("Date,A\n2024-01-10,1.5%\n2024-01-11,1.6%\n", "percentages"),
        ("\n<!DOCTYPE html>\n<html><body>404</body></html>", "web page"),
        ('{"Note": "Too many requests"}', "JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\x81\x8d\x90\xff", "not text"),
        (gzip.compress(b"Date,Close\n" * 99, mtime=0)[:30], "damaged"),
        ("Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec\n2020" + 12 * ",1.5", "a column for each month"),
        (b"PAR1 cut short", "damaged"),
        (b"PK\3\4 cut short", "damaged"),
    ],
)
def test_a_file_that_is_no_price_table_is_told_why(read, content, cause):
    with pytest.raises(UserError, match=f"prices.csv.*{cause}"):
        read(content)


def test_paths_that_lead_to_no_table(tmp_path):
    with pytest.raises(UserError, match=r"nowhere\.csv does not exist"):
        load(tmp_path / "nowhere.csv")
    with zipfile.ZipFile(tmp_path / "prices.zip", "w") as archive:
        archive.writestr("prices.pdf", "%PDF")
    (tmp_path / "empty").mkdir()
    for source in ("prices.zip", "empty"):
        with pytest.raises(UserError, match="has no CSV"):
            load(tmp_path / source)


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_alone_and_in_a_folder(tmp_path, suffix, packer):
    for name, values in WIDE.items():
        (tmp_path / f"{name}.csv.{suffix}").write_bytes(packer.compress(values.rename("Close").to_csv().encode()))
    assert load(tmp_path / f"B.csv.{suffix}").assets == ["B"]
    assert_is_wide(load(tmp_path))


def test_an_archive_has_an_asset_for_each_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "prices.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, values in WIDE.items():
            archive.writestr(f"daily/{name}.csv", values.rename("Close").to_csv())
        archive.writestr("__MACOSX/daily/._A.csv", b"\0\5\26\7")
        archive.writestr("readme.txt", "Closing prices")
    assert_is_wide(load(tmp_path / "prices.zip"))


def test_a_workbook_with_tickers_merged_down_a_column(tmp_path):
    LONG.set_index(["ticker", "date"]).to_excel(tmp_path / "book.xlsx", merge_cells=True)
    assert_is_wide(load(tmp_path / "book.xlsx"))


def test_sizes_past_the_limits_are_refused(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(formats.MOST_BYTES + 1)
    for source in (tmp_path / "huge.csv", tmp_path):
        with pytest.raises(UserError, match="over the limit of 1,000 MB"):
            load(source)
    (tmp_path / "small.gz").write_bytes(gzip.compress(b"0" * 5000))
    monkeypatch.setattr(formats, "MOST_BYTES", 1000)
    with pytest.raises(UserError, match="unpacked, is over the limit"):
        load(tmp_path / "small.gz")
    monkeypatch.setattr(cells, "MOST_CELLS", 11)
    with pytest.raises(UserError, match="over the limit of 11 cells"):
        load(frame=WIDE)


def test_a_workbooks_error_cell_is_refused_unless_it_means_missing(tmp_path):
    cells = WIDE.astype(object)
    cells.iloc[2, 0] = "#N/A"
    cells.to_excel(tmp_path / "book.xlsx")
    assert load(tmp_path / "book.xlsx").prices.count().tolist() == [len(WIDE) - 1, len(WIDE)]
    cells.iloc[2, 0] = "#REF!"
    cells.to_excel(tmp_path / "book.xlsx")
    with pytest.raises(UserError, match="row 4: '#REF!' under 'A' is not a number"):
        load(tmp_path / "book.xlsx")
