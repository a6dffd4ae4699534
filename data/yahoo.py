"""Daily closes from Yahoo Finance, through yfinance, with a cache for each ticker."""

import os
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from time import sleep, time
from typing import Any

import pandas as pd

from ..errors import UserError
from ..files import file_name, replacing

RETRY_WAITS = (2, 8, 30)  # seconds, for a whole fetch and not for each ticker
FRESH_SECONDS = 12 * 3600
EARLIEST = date(1927, 1, 1)
RATE_LIMITED = "Yahoo is limiting requests"


def cache_folder() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("GANTUNE_CACHE") or user_cache / "gantune") / "yahoo"


def fetch_closes(tickers: list[str], start: date | None, end: date | None, session: Any = None) -> pd.DataFrame:
    """Each ticker's adjusted closes, by its exchange's own dates. `session` replaces yfinance's HTTP session."""
    closes: dict[str, pd.Series] = {}
    failures: dict[str, str] = {}
    waits = list(RETRY_WAITS)
    for ticker in tickers:
        path = cache_folder() / f"{file_name(f'{ticker} {start} {end}')}.parquet"
        if (cached := _cached(path, end)) is not None:
            closes[ticker] = cached
        elif RATE_LIMITED in failures.values():
            failures[ticker] = RATE_LIMITED
        elif isinstance(result := _download(ticker, start, end, session, waits), str):
            failures[ticker] = result
        else:
            closes[ticker] = result
            # A cache that cannot be written costs a download, not the run.
            with suppress(OSError), replacing(path) as scratch:
                result.to_frame("close").to_parquet(scratch)
    if failures:
        by_reason = {why: [name for name in failures if failures[name] == why] for why in failures.values()}
        causes = "; ".join(f"{', '.join(names)} ({why})" for why, names in by_reason.items())
        raise UserError(
            f"Could not fetch {causes}. Check the tickers and the connection, then run again: only these will "
            "be fetched. Or download the prices yourself and pass the file with --data."
        )
    return pd.concat(closes, axis=1, sort=True)


def _cached(path: Path, end: date | None) -> pd.Series | None:
    """The stored closes, if they were fetched after the period had ended everywhere, or lately."""
    with suppress(OSError, ValueError):
        fetched = path.stat().st_mtime
        is_final = end is not None and (date.fromtimestamp(fetched) - end).days > 1
        if is_final or time() - fetched < FRESH_SECONDS:
            return pd.read_parquet(path)["close"]
    return None


def _download(ticker: str, start: date | None, end: date | None, session: Any, waits: list[int]) -> pd.Series | str:
    """The closes, or why there are none. Each rate limit uses up one of `waits`."""
    import yfinance
    from yfinance.exceptions import YFRateLimitError, YFTickerMissingError

    yfinance.config.debug.hide_exceptions = False
    yfinance.set_tz_cache_location(str(cache_folder() / "zones"))
    after_end = min(end or date.max, date.today() + timedelta(days=1)) + timedelta(days=1)
    while True:
        try:
            history = yfinance.Ticker(ticker, session=session).history(
                start=str(start or EARLIEST), end=str(after_end), auto_adjust=True, actions=False
            )
            break
        except YFRateLimitError:
            if not waits:
                return RATE_LIMITED
            sleep(waits.pop(0))
        except Exception as error:  # yfinance passes on whatever its HTTP client or its parsing raises
            status = getattr(getattr(error, "response", None), "status_code", None)
            if isinstance(error, YFTickerMissingError) or status == 404:
                return "Yahoo has no such ticker, or no prices for these dates"
            return f"{type(error).__name__}: {' '.join(str(error).split())[:120]}"
    closes = history["Close"].dropna().astype(float)
    if closes.empty:
        return "Yahoo has no prices for these dates"
    closes.index = closes.index.tz_localize(None).normalize().as_unit("us")
    return closes[~closes.index.duplicated(keep="last")]
