"""Prices that ship inside installed packages, so that they need no download."""

import pandas as pd


def ecb_rates() -> pd.DataFrame:
    """The ECB's reference rates, as US dollars per unit, of the euro and each currency it still quotes."""
    from currency_converter import CURRENCY_FILE

    per_euro = pd.read_csv(CURRENCY_FILE, index_col="Date", parse_dates=True).sort_index()
    per_euro = per_euro.loc[:, per_euro.iloc[-1].notna()]
    dollars = per_euro.pop("USD")
    return pd.concat([dollars.rename("EUR"), per_euro.rdiv(dollars, axis=0)], axis=1)


def arch_prices() -> pd.DataFrame:
    """Daily closes of the S&P 500, the Nasdaq Composite, the VIX and WTI crude oil."""
    from arch.data import nasdaq, sp500, vix, wti

    closes = {
        "SP500": sp500.load()["Adj Close"],
        "NASDAQ": nasdaq.load()["Adj Close"],
        "VIX": vix.load()["vix"],
        "WTI": wti.load()["DCOILWTICO"],
    }
    return pd.concat(closes, axis=1, sort=True)
