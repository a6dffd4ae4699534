import pytest

from gantune.data.loading import load_prices
from gantune.data.settings import DataSettings


@pytest.fixture
def read(tmp_path):
    """Save text as a file and load it."""

    def read(text, *, name="prices.csv", encoding="utf-8", positive=True, **settings):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return load_prices(DataSettings(source=str(tmp_path / name), **settings), positive=positive)

    return read
