"""Exports in the styles of many providers, all written from the same made-up bars."""

import numpy as np
import pandas as pd
import pytest

from gantune import UserError

DAYS = pd.bdate_range("2023-12-18", periods=40)
_random = np.random.default_rng(0)
CLOSE = (1500 * np.exp(_random.normal(0, 0.01, 40).cumsum())).round(2)
OPEN = (np.r_[1500, CLOSE[:-1]] + _random.normal(0, 3, 40)).round(2)
HIGH = (np.maximum(OPEN, CLOSE) + _random.uniform(0, 9, 40)).round(2)
LOW = (np.minimum(OPEN, CLOSE) - _random.uniform(0, 9, 40)).round(2)
VOLUME = _random.integers(10_000, 900_000, 40)


def rows(template, *, comma=False):
    """A line for each day. `c` is always the value to be read, and `x` is a decoy that resembles it."""
    lines = []
    for n, (d, o, h, low, c, v) in enumerate(zip(DAYS, OPEN, HIGH, LOW, CLOSE, VOLUME, strict=True)):
        numbers = {"o": o, "h": h, "l": low, "c": c, "m": (h + low) / 2, "x": c + 0.5}
        texts = {name: f"{value:.2f}".replace(".", "," if comma else ".") for name, value in numbers.items()}
        texts["g"] = f"{c:,.2f}".translate(str.maketrans(",.", "\u00a0,") if comma else {})
        lines.append(template.format(d=d, v=v, n=n, e=int(d.timestamp()), **texts) + "\n")
    return "".join(lines)


BARS = "{o},{h},{l},{c},{v}"
SEMICOLON_BARS = "{d:%d.%m.%Y};{o};{h};{l};{c};{v}"
ONE_ASSET = {
    "alpha vantage": (
        "timestamp,open,high,low,close,adjusted_close,volume,dividend_amount,split_coefficient\n"
        + rows("{d:%F},{o},{h},{l},{x},{c},{v},0.0000,1.0")
    ),
    "alpha vantage, numbered": "date,1. open,2. high,3. low,4. close,5. volume\n" + rows("{d:%F}," + BARS),
    "units in headings": "timestamp,open (USD),high (USD),low (USD),close (USD),volume\n" + rows("{d:%F}," + BARS),
    "tiingo": (
        "date,close,high,low,open,volume,adjClose,adjHigh,adjLow,adjOpen,adjVolume,divCash,splitFactor\n"
        + rows("{d:%F}T00:00:00.000Z,{x},{h},{l},{o},{v},{c},{h},{l},{o},{v},0.0,1.0")
    ),
    "kraken": rows("{e}," + BARS + ",{n}7"),
    "kraken api": rows("{e},{o},{h},{l},{c},{m},{v},{n}7"),
    "coinbase": rows("{e},{l},{h},{o},{c},{v}"),
    "tradingview": "time,open,high,low,close,MA,Volume,Volume MA\n" + rows("{e},{o},{h},{l},{c},{x},{v},NaN"),
    "dukascopy": "Local time,Open,High,Low,Close,Volume\n" + rows("{d:%d.%m.%Y} 00:00:00.000 GMT+0900," + BARS),
    "nse": (
        '"Date ","series ","OPEN ","HIGH ","LOW ","PREV. CLOSE ","ltp ","close ","vwap ","52W H ","VOLUME ","VALUE "\n'
        + rows('"{d:%d-%b-%Y}","EQ","{o}","{h}","{l}","{x}","{x}","{g}","{x}","1,900.00","{v}","12,34,56,789.50"')
    ),
    "refinitiv": (
        "Price History\nInterval: Daily\n\nVAP: Total\nPrice,Volume\n1500 - 1550,90000\n\n"
        "Exchange Date,Close,Net,%Chg,Open,Low,High,Volume\n" + rows('{d:%d-%b-%y},"{g}",-1.5,+0.1%,{o},{l},{h},{v}')
    ),
    "wall street journal": "Date, Open, High, Low, Close\n" + rows("{d:%m/%d/%y}, {o}, {h}, {l}, {c}"),
    "yahoo web page": (
        "Date\tOpen\tHigh\tLow\tClose Close price adjusted for splits.\t"
        "Adj Close Adjusted close price adjusted for splits and dividend and/or capital gain distributions.\tVolume\n"
        "Dec 18, 2023\t0.24 Dividend\n" + rows("{d:%b %d, %Y}\t{o}\t{h}\t{l}\t{x}\t{g}\t{v}")
    ),
    "google sheets": "Date,Close\n" + rows("{d.month}/{d.day}/{d.year} 16:00:00,{c}"),
    "coingecko": "snapped_at,price,market_cap,total_volume\n" + rows("{d:%F} 00:00:00 UTC,{c},{v}000,{v}"),
    "histdata": rows("{d:%Y%m%d} 170000;{o};{h};{l};{c};0"),
    "fred api": "realtime_start,realtime_end,date,value\n" + rows("2024-06-01,2024-06-01,{d:%F},{c}"),
    "ecb data portal": (
        "KEY,FREQ,CURRENCY,TIME_PERIOD,OBS_VALUE,OBS_STATUS,DECIMALS,UNIT_MULT\n"
        + rows("EXR.D.USD,D,USD,{d:%F},{c},A,4,0")
    ),
    "row numbers": ",Date,Open,High,Low,Close,Volume\n" + rows("{n},{d:%F}," + BARS),
    "indicators": "Date,Close,SMA_20,RSI,Lag Close\n" + rows("{d:%F},{c},{x},5{n}.5,{o}"),
    "split dates": "Year,Month,Day,Close\n" + rows("{d.year},{d.month},{d.day},{c}"),
    "split dates, named month": "Day,Month,Year,Close\n" + rows("{d.day},{d:%B},{d.year},{c}"),
    "weekday in the date": "Date,Price\n" + rows('"{d:%A, %B %d, %Y}","US${g}"'),
    "serial dates": "Date,Close\n"
    + "".join(f"{(d - pd.Timestamp('1899-12-30')).days},{c}\n" for d, c in zip(DAYS, CLOSE, strict=True)),
    "swiss": "Datum;Schlusskurs\n" + rows("{d:%d.%m.%Y};CHF {g}").replace(",", "'"),
    "french": "Date;Ouverture;Plus haut;Plus bas;Clôture;Volume\n"
    + rows("{d:%d/%m/%Y};{o};{h};{l};{g} €;{v}", comma=True),
    "unknown language": "Dátum;Nyitó;Legmagasabb;Legalacsonyabb;Záró;Forgalom\n" + rows(SEMICOLON_BARS, comma=True),
    "no header": rows("{d:%F},{c}"),
    "no header, a volume": rows("{d:%F},{c},{v}"),
    "no header, a title": "Closing prices\nSource:,Somewhere\n\n" + rows("{d:%F},{c}"),
    "date of export above": "Date,2024-06-01\nRows,40\n\nDay,Close\n" + rows("{d:%F},{c}"),
    "footer": "Time,Last\n" + rows("{d:%m/%d/%Y},{c}") + 'Average,1500.5\n"Downloaded as of 06-01-2024 10:00am CDT"\n',
    "files joined end to end": 2 * ("Date,Close\n" + rows("{d:%F},{c}")),
    "markdown": "| Date | Close |\n|---|---|\n" + rows("| {d:%F} | {c} |"),
    "space before quotes": "Date, Close\n" + rows('{d:%F}, "{g}"'),
    "dates along the top": ",".join(["Date", *DAYS.strftime("%F")]) + "\n" + ",".join(["Close", *map(str, CLOSE)]),
    "spaces": "Date Open High Low Close Volume\n" + rows("{d:%F} {o} {h} {l} {c} {v}"),
    "lined up with spaces": "Title:  Brent, daily\n\n  DATE        CLOSE\n" + rows("  {d:%F}   {c}  "),
    "each line in one cell": '"Date,Price,Open"\n' + rows('"{d:%F},""{g}"",{o}"'),
    "semicolons after each line": "Date,Close;;\n" + rows("{d:%F},{c};;"),
    "cells as formulas": "Date,Close\n" + rows('="{d:%F}",="{c}"'),
    "apostrophes for quotes": "'Date','Close'\n" + rows("'{d:%F}','{c}'"),
    "pence": "Date,Close\n" + rows("{d:%F},{c}p"),
    "polygon": "volume,open,close,high,low,window_start\n" + rows("{v},{o},{c},{h},{l},{e}000000000"),
    "a unit on the adjusted close": "Date,High,Low,Close,Adj Close (USD)\n" + rows("{d:%F},{h},{l},{x},{c}"),
    "german adjusted close": "Datum,Hoch,Tief,Schluss,Ber. Schluss\n" + rows("{d:%F},{h},{l},{x},{c}"),
    "fund": "As Of,NAV per Share,Ex-Dividends,Shares Outstanding\n" + rows('"{d:%b %d, %Y}",{c},--,20{n}000'),
    **{
        f"dates as {form}": "Date,Close\n" + rows(f"{{d:{form}}},{{c}}")
        for form in (
            *("%d%m%Y", "%m%d%Y", "%Y%m%d.0", "%Y%m%d16", "%FZ", "%F+01:00", "%F 08-PM", "%d.%m.%Y 16.00.00"),
            *("16:00 %d/%m/%Y", "%a %b %d 00:00:00 %Y", "%a %b %d 00:00:00 CET %Y"),
        )
    },
    "a row for each field": "date,variable,value\n"
    + rows("{d:%F},open,{o}\n{d:%F},high,{h}\n{d:%F},low,{l}\n{d:%F},close,{c}"),
}
NAMED = {
    "bloomberg": (
        ["AAA US Equity"],
        "Security,AAA US Equity\nStart Date,12/18/2023 0:00\nEnd Date,2/9/2024 0:00\nPeriod,D\nCurrency,USD\n,\n"
        "Date,PX_LAST,PX_VOLUME\n" + rows("{d:%m/%d/%Y},{c},{v}"),
    ),
    "bloomberg, one date column": (
        ["AAA Equity", "BBB Index"],
        ",AAA Equity,BBB Index\n,Last Price,Last Price\nDates,PX_LAST,PX_LAST\n" + rows("{d:%m/%d/%Y},{c},{x}"),
    ),
    "bloomberg, a date column each": (
        ["AAA Equity", "BBB Index"],
        "AAA Equity,,,BBB Index,\nDate,PX_LAST,,Date,PX_LAST\n" + rows("{d:%m/%d/%Y},{c},,{d:%m/%d}/2021,{x}"),
    ),
    "datastream": (
        ["U:AAA(P)", "U:BBB(P)"],
        "Start,18/12/2023,\nName,AAA INC,BBB INC\nCode,U:AAA(P),U:BBB(P)\nCURRENCY,U$,U$\n"
        + rows("{d:%d/%m/%Y},{c},{x}"),
    ),
    "bundesbank": (
        ["BBEX3.D.USD.EUR"],
        '"";BBEX3.D.USD.EUR;BBEX3.D.USD.EUR_FLAGS\n"";Euro-Referenzkurs der EZB / 1 EUR = ... USD;\nEinheit;USD;\n'
        "Dezimalstellen;4;\nStand vom;01.06.2024 15:58:00 Uhr;\n2023-12-17;.;Kein Wert vorhanden\n"
        + rows("{d:%F};{c};", comma=True)
        + '"";"Bemerkung: Kurse, die die EZB feststellt.";\n',
    ),
    "bank of england": (["XUDLUSS", "XUDLERS"], "DATE,XUDLUSS,XUDLERS\n" + rows("{d:%d %b %y},{c},{x}")),
    "bank of canada": (
        ["FXUSDCAD"],
        '"TERMS AND CONDITIONS"\n"https://example.org/terms/"\n\n"SERIES"\n"id","label","description"\n'
        '"FXUSDCAD","USD/CAD","US dollar, daily"\n\n"OBSERVATIONS"\n"date","FXUSDCAD"\n' + rows('"{d:%F}","{c}"'),
    ),
    "finam": (
        ["SBER"],
        "<TICKER>;<PER>;<DATE>;<TIME>;<OPEN>;<HIGH>;<LOW>;<CLOSE>;<VOL>\n"
        + rows("SBER;D;{d:%Y%m%d};000000;{o};{h};{l};{c};{v}"),
    ),
    "cryptodatadownload": (
        ["BTC/USD"],
        "https://example.org\nunix,date,symbol,open,high,low,close,Volume BTC,Volume USD\n"
        + rows("{e},{d:%F} 00:00:00,BTC/USD," + BARS + ",{v}"),
    ),
    "quantmod": (
        ["LOW"],
        '"","LOW.Open","LOW.High","LOW.Low","LOW.Close","LOW.Volume","LOW.Adjusted"\n'
        + rows('"{d:%F}",{o},{h},{l},{x},{v},{c}'),
    ),
    "no mark after the ticker": (["AAPL"], "Date,AAPLOpen,AAPLClose\n" + rows("{d:%F},{o},{c}")),
    "maturities": (["Mar-24", "Jun-24", "Sep-24"], "Date,Mar-24,Jun-24,Sep-24\n" + rows("{d:%F},{c},{x},{x}")),
    "long, by maturity": (["Mar-24", "Jun-24"], "Date,Expiry,Close\n" + rows("{d:%F},Mar-24,{c}\n{d:%F},Jun-24,{x}")),
    "r row names": (["AAA", "BBB"], '"AAA","BBB"\n' + rows('"{d:%F}",{c},{x}')),
    "flattened yfinance": (
        ["AAA", "BBB"],
        "Date,Close_AAA,Close_BBB,Volume_AAA,Volume_BBB\n" + rows("{d:%F},{c},{x},{v},{v}"),
    ),
    "yfinance by ticker": (
        ["AAA", "BBB"],
        "Ticker,AAA,AAA,BBB,BBB\nPrice,Open,Close,Open,Close\nDate,,,,\n" + rows("{d:%F},{o},{c},{o},{x}"),
    ),
    "merged cells": (
        ["AAA", "BBB"],
        "Price,Close,,Volume,\nTicker,AAA,BBB,AAA,BBB\nDate,,,,\n" + rows("{d:%F},{c},{x},{v},{v}"),
    ),
    "tickers that are words": (
        ["LOW", "OPEN", "NAV", "DAY", "TIME", "High Yield", "Gold Price"],
        "Date,LOW,OPEN,NAV,DAY,TIME,High Yield,Gold Price\n" + rows("{d:%F},{c},1{x},2{x},3{x},4{x},5{x},6{x}"),
    ),
    "many tickers": (
        ["PRC", "MAX.AX", "MIN.AX", "NAV.AX", "A", "B", "C", "D", "E"],
        "Date,PRC,MAX.AX,MIN.AX,NAV.AX,A,B,C,D,E\n" + rows("{d:%F},{c}" + 8 * ",{x}"),
    ),
    "names that end in known words": (
        ["World Total Return", "Implied Vol"],
        "Date,World Total Return,Implied Vol\n" + rows("{d:%F},{c},{x}"),
    ),
    "tickers that are numbers": (["0700", "7203"], "Date,0700,7203\n" + rows("{d:%F},{c},{x}")),
    "volumes and flags": (
        ["AAA", "BBB"],
        ",Date,AAA,AAA Volume,BBB,BBB_flag,Year\n" + rows("{n},{d:%F},{c},{v},{x},{d.month},{d.year}"),
    ),
    "units row": (["AAA", "BBB"], "Päivä,AAA,BBB\n,(USD),(EUR)\n" + rows("{d:%F},{c},{x}")),
    "crsp": (["10107", "14593"], "PERMNO,date,PRC,VOL\n" + rows("10107,{d:%Y%m%d},{c},{v}\n14593,{d:%Y%m%d},{x},{v}")),
    "long, no known heading": (["NA", "B"], "wann,wer,wieviel\n" + rows("{d:%F},NA,{c}\n{d:%F},B,{x}")),
    "long bars": (
        ["7203.T", "6758.T"],
        "date,open,high,low,close,volume,Name\n"
        + rows("{d:%F}," + BARS + ",7203.T\n{d:%F},{o},{h},{l},{x},{v},6758.T"),
    ),
}
TRANSLATED = {
    "cp932": "日付,始値,高値,安値,終値,出来高\n" + rows("{d.year}年{d.month}月{d.day}日," + BARS),
    "gbk": "日期,开盘价,最高价,最低价,收盘价,成交量\n" + rows("{d:%Y/%m/%d}," + BARS),
    "cp949": "날짜,시가,고가,저가,종가,거래량\n" + rows("{d:%Y.%m.%d}," + BARS),
    "cp1251": "Дата;Откр.;Макс.;Мин.;Цена;Объём\n" + rows(SEMICOLON_BARS, comma=True),
    "cp1252": "Fecha;Apertura;Máximo;Mínimo;Último;Volumen\n" + rows(SEMICOLON_BARS, comma=True),
    "cp1254": "Tarih;Açılış;Yüksek;Düşük;Şimdi;Hacim\n" + rows(SEMICOLON_BARS, comma=True),
    "cp1250": "Data;Otwarcie;Najwyższy;Najniższy;Zamknięcie;Wolumen\n" + rows(SEMICOLON_BARS, comma=True),
    "utf-16": "Date\tOpen\tHigh\tLow\tClose\tVolume\r\n" + rows("{d:%F}," + BARS + "\r").replace(",", "\t"),
}


def assert_first_asset_is_the_close(dataset):
    series = dataset.prices[dataset.assets[0]].dropna()
    assert list(series.index) == list(DAYS)
    assert list(series) == list(CLOSE)


@pytest.mark.parametrize("provider", ONE_ASSET)
def test_a_file_of_one_asset_is_named_by_its_stem(read, provider):
    dataset = read(ONE_ASSET[provider])
    assert dataset.assets == ["prices"]
    assert_first_asset_is_the_close(dataset)


@pytest.mark.parametrize("provider", NAMED)
def test_a_file_that_names_its_assets(read, provider):
    assets, text = NAMED[provider]
    dataset = read(text)
    assert dataset.assets == assets
    assert_first_asset_is_the_close(dataset)


@pytest.mark.parametrize("encoding", TRANSLATED)
def test_translated_headings_in_old_encodings(read, encoding):
    for each in (encoding, "utf-8"):
        dataset = read(TRANSLATED[encoding], encoding=each)
        assert dataset.assets == ["prices"]
        assert_first_asset_is_the_close(dataset)


def test_each_block_keeps_its_own_dates_and_length(read):
    text = (
        "Date,A,Date,B\n2024-01-15,1,2024-01-12,5\n2024-01-16,2,2024-01-16,6\n2024-01-17,3,2024-01-18,7\n,,2024-01-19,8"
    )
    prices = read(text).prices
    assert dict(zip(prices.index.day, prices["B"].fillna(0), strict=True)) == {12: 5, 15: 0, 16: 6, 17: 0, 18: 7, 19: 8}
    assert list(prices["A"].dropna().index.day) == [15, 16, 17]


def test_four_assets_that_never_cross_are_not_taken_for_bars(read):
    walks = np.exp(np.random.default_rng(1).normal(0, 0.01, (40, 4)).cumsum(axis=0)) * [1, 9, 0.1, 1]
    assert read(pd.DataFrame(walks, DAYS, list("ABCD")).to_csv()).assets == list("ABCD")


def test_assets_whose_dates_do_not_overlap_are_not_spliced(read):
    lines = rows("{d:%F},Old,{c}").splitlines()[:20] + rows("{d:%F},New,{c}").splitlines()[20:]
    prices = read("\n".join(["Date,Company,Close", *lines])).prices
    assert (list(prices["Old"].dropna()), list(prices["New"].dropna())) == (list(CLOSE[:20]), list(CLOSE[20:]))


@pytest.mark.parametrize(
    ("row", "damage"),
    [(7, lambda text: text.replace(f",{OPEN[5]:.2f},", ",", 1)), (41, lambda text: text.rsplit(",", 1)[0][:-4])],
    ids=["a lost cell", "a download cut short"],
)
def test_a_short_row_whose_number_is_out_of_place_is_refused(read, row, damage):
    with pytest.raises(UserError, match=f"row {row} has fewer cells"):
        read(damage("Date,Open,High,Low,Close,Volume\n" + rows("{d:%F}," + BARS)))


def test_rows_may_leave_out_their_empty_last_cells(read):
    lines = rows("{d:%F},{c}").splitlines()[:15] + rows("{d:%F},{c},{x}").splitlines()[15:]
    dataset = read("\n".join(["Date,A,B", *lines]))
    assert_first_asset_is_the_close(dataset)
    assert dataset.prices["B"].count() == 25
