import json

import pytest
from typer.testing import CliRunner

from gantune.cli import app

SEVERAL_ASSETS = {"yfinance-multi.csv": 3, "long-tidy.csv": 5, "fed-h10.csv": 2, "ecb-eurofxref-hist.csv": 31}


@pytest.mark.slow
def test_describe_gives_the_known_values_with_no_option(reference_data):
    folder = reference_data / "as-downloaded"
    known = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    assert len(known) == 20
    for name, expected in known.items():
        result = CliRunner().invoke(app, ["describe", str(folder / name), "--json"])
        assert result.exit_code == 0, name
        assets = json.loads(result.stdout)
        assert len(assets) == SEVERAL_ASSETS.get(name, 1), name
        found = assets[expected.get("ticker", next(iter(assets)))]
        for key in ("count", "first_date", "first_value", "last_date", "last_value"):
            assert found[key] == expected[key], (name, key)
