import numpy as np
import pandas as pd
import pytest

from gantune.data.reading.bars import close_of_bars


def bars(seed, days=120):
    """The open, high, low and close of a random walk with 50 ticks a day."""
    ticks = 100 * np.exp(np.random.default_rng(seed).normal(0, 0.002, days * 50).cumsum()).reshape(days, 50)
    return np.array([ticks[:, 0], ticks.max(axis=1), ticks.min(axis=1), ticks[:, -1]])


def test_high_low_and_close_in_an_unknown_language_are_one_asset(read):
    table = pd.DataFrame(bars(0)[1:].T.round(3), pd.bdate_range("2024", periods=120), ["Juu", "Chini", "Mwisho"])
    assert read(table.to_csv()).prices.to_dict("list") == {"prices": table["Mwisho"].tolist()}


@pytest.mark.parametrize("seed", range(10))
def test_the_close_is_found_with_or_without_an_open_and_an_open_is_never_taken_for_it(seed):
    values = bars(seed)
    assert (close_of_bars(values), close_of_bars(values[[3, 1, 2]]), close_of_bars(values[:3])) == (3, 0, None)


@pytest.mark.parametrize("noise", [0, 0.02, 0.2])
def test_three_prices_that_keep_their_order_are_three_assets(noise):
    spreads = np.array([[1], [0], [-1]]) + np.random.default_rng(1).normal(0, noise, (3, 120))
    assert close_of_bars(bars(0)[3] + spreads) is None
