"""The real yfinance, with an HTTP session that stands in for Yahoo."""

import json
import os
from datetime import date
from functools import partial
from urllib.parse import unquote

import pandas as pd
import pytest
import requests

from gantune import UserError
from gantune.data import loading, yahoo
from gantune.data.settings import DataSettings

ZONES = {"EURUSD=X": "Europe/London", "7203.T": "Asia/Tokyo", "SPY": "America/New_York"}
DAYS = pd.bdate_range("2024-03-18", "2024-04-12")


class FakeYahoo(requests.Session):
    """Each day's adjusted close is its day of the month, and its raw close twice that."""

    def __init__(self):
        super().__init__()
        self.asked = []
        self.limited = set()
        self.offline = False

    def request(self, method, url, params=None, **_):
        if self.offline:
            raise requests.ConnectionError("no route")
        response = requests.Response()
        response.url, response.status_code, response._content = url, 200, b"crumb"
        if "/chart/" in url:
            ticker = unquote(url.rpartition("/")[2])
            self.asked.append(ticker)
            response.status_code = 429 if ticker in self.limited else 200 if ticker in ZONES else 404
            response._content = json.dumps({"chart": self.chart(ticker, params)}).encode()
        elif "/quote" in url:
            response.status_code, response._content = 404, b"{}"
        return response

    def chart(self, ticker, params):
        if ticker not in ZONES:
            return {"result": None, "error": {"code": "Not Found", "description": "No data found"}}
        days = DAYS.tz_localize(ZONES[ticker])
        days = [day for day in days if params.get("period1", 0) <= day.timestamp() < params.get("period2", 1e12)]
        quote = {field: [2.0 * day.day for day in days] for field in ("open", "high", "low", "close", "volume")}
        meta = {"currency": "USD", "instrumentType": "EQUITY", "exchangeTimezoneName": ZONES[ticker], "validRanges": []}
        indicators = {"quote": [quote], "adjclose": [{"adjclose": [1.0 * day.day for day in days]}]}
        timestamps = [int(day.timestamp()) for day in days]
        return {"result": [{"meta": meta, "timestamp": timestamps, "indicators": indicators}], "error": None}


@pytest.fixture
def server(tmp_path, monkeypatch):
    from yfinance.data import YfData

    server = FakeYahoo()
    server.waits = []
    YfData.cache_get.cache_clear()
    monkeypatch.setenv("GANTUNE_CACHE", str(tmp_path))
    monkeypatch.setattr(loading, "fetch_closes", partial(yahoo.fetch_closes, session=server))
    monkeypatch.setattr(yahoo, "sleep", server.waits.append)
    return server


def load(*tickers, end=date(2024, 4, 10)):
    return loading.load_prices(DataSettings(source="yahoo", assets=tickers or None, start="2024-03-20", end=end))


def test_adjusted_closes_keep_their_exchanges_dates(server):
    prices = load(*ZONES).prices
    assert list(prices.index) == list(pd.bdate_range("2024-03-20", "2024-04-10"))
    for ticker in ZONES:
        assert list(prices[ticker]) == list(prices.index.day)


def test_failed_tickers_are_named_and_only_they_are_fetched_again(server):
    with pytest.raises(UserError, match=r"Could not fetch NOPE \(Yahoo has no such ticker"):
        load("SPY", "NOPE", "7203.T")
    server.asked.clear()
    assert load("SPY", "EURUSD=X", "7203.T").assets == ["SPY", "EURUSD=X", "7203.T"]
    assert set(server.asked) == {"EURUSD=X"}


def test_waiting_on_rate_limits_is_bounded(server):
    server.limited = set(ZONES)
    with pytest.raises(UserError, match=r"EURUSD=X, 7203\.T, SPY \(Yahoo is limiting requests\)"):
        load(*ZONES)
    assert server.waits == list(yahoo.RETRY_WAITS)


def test_a_rate_limit_that_passes_costs_only_a_wait(server, monkeypatch):
    server.limited = {"SPY"}
    monkeypatch.setattr(yahoo, "sleep", lambda _: server.limited.clear())
    assert len(load("SPY").prices) == 16


def test_the_cache_serves_an_ended_period_but_not_a_stale_open_one(server):
    fetched = load("SPY").prices
    load("SPY", end=None)
    for path in yahoo.cache_folder().glob("*.parquet"):
        os.utime(path, (0, path.stat().st_mtime - 2 * yahoo.FRESH_SECONDS))
    server.offline = True
    pd.testing.assert_frame_equal(load("SPY").prices, fetched)
    with pytest.raises(UserError, match=r"Could not fetch SPY \(ConnectionError"):
        load("SPY", end=None)


def test_tickers_are_needed():
    with pytest.raises(UserError, match="needs tickers"):
        load()
