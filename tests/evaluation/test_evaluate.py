import numpy as np
import pandas as pd
import pytest
from scipy import stats
from synthetic_run import garch

from gantune.errors import UserError
from gantune.evaluation.evaluate import evaluate
from gantune.evaluation.path_files import read_paths
from gantune.files import write_csv

RETURNS = np.random.default_rng(0).normal(0, 0.01, (3, 40))
PRICES = 100 * np.exp(np.pad(RETURNS, ((0, 0), (1, 0))).cumsum(axis=1))


def wide(values, dated=False):
    table = pd.DataFrame(values.T)
    return table.set_axis(pd.date_range("2024-01-01", periods=len(table))) if dated else table


def long(asset):
    path, day = np.indices(RETURNS.shape).reshape(2, -1)
    dates = pd.date_range("2024-01-01", periods=40)[day]
    columns = {"path": path, "date": dates, "return": RETURNS.ravel(), "price": PRICES[:, 1:].ravel()}
    return pd.DataFrame({"asset": asset} | columns)


WRITERS = {
    "row numbers.csv": lambda values, path: wide(values).to_csv(path),
    "numbered paths.csv": lambda values, path: wide(values).to_csv(path, index=False),
    "named paths.csv": lambda values, path: wide(values).add_prefix("sim").to_csv(path, index=False, sep=";"),
    "newest first.csv": lambda values, path: wide(values, True)[::-1].to_csv(path, index_label="Date"),
    "dates and no header.csv": lambda values, path: wide(values, True).to_csv(path, header=False),
    "day first.csv": lambda values, path: wide(values, True).to_csv(path, date_format="%d/%m/%Y"),
    "german.csv": lambda values, path: wide(values, True)[::-1].to_csv(
        path, sep=";", decimal=",", date_format="%d.%m.%Y"
    ),
    "title and total.csv": lambda values, path: path.write_text(f"Paths\n\n{wide(values, True).to_csv()}Total,1,2,3"),
    "title and no dates.csv": lambda values, path: path.write_text(f"Seed,7\n\n{wide(values).to_csv(index=False)}\n"),
    "packed.csv.gz": lambda values, path: wide(values).to_csv(path),
    "book.xlsx": lambda values, path: wide(values).to_excel(path),
    "undated.parquet": lambda values, path: wide(values).rename(columns=str).to_parquet(path),
    "numpy.txt": lambda values, path: np.savetxt(path, values.T),
    "numpy.csv": lambda values, path: np.savetxt(path, values.T, delimiter=","),
    "dated.parquet": lambda values, path: wide(values, True).rename(columns=str).to_parquet(path),
}


@pytest.mark.parametrize("values", [RETURNS, PRICES], ids=["returns", "prices"])
@pytest.mark.parametrize("name", WRITERS)
def test_a_column_for_each_path(tmp_path, name, values):
    WRITERS[name](values, tmp_path / name)
    paths = read_paths(tmp_path / name)
    assert list(paths) == [None]
    np.testing.assert_allclose(paths[None], RETURNS, atol=1e-12)


@pytest.mark.parametrize("name", ["paths.csv", "paths.parquet"])
def test_simulates_own_format_in_any_row_order(tmp_path, name):
    assets = ["=1+1", "NA", "0700"]
    table = pd.concat(map(long, assets)).sort_values("date", ascending=False, kind="stable")
    write_csv(tmp_path / name, table) if name.endswith("csv") else table.to_parquet(tmp_path / name)
    paths = read_paths(tmp_path / name)
    assert list(paths) == assets
    np.testing.assert_allclose(paths["NA"], RETURNS)


def test_long_prices_without_an_asset(tmp_path):
    long("x")[["path", "price"]].to_csv(tmp_path / "paths.csv", index=False)
    np.testing.assert_allclose(read_paths(tmp_path / "paths.csv")[None], RETURNS[:, 1:])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (b"\0\1\2\x81\0\0", "is not text"),
        (b"a,b\n", "has no rows"),
        (b"date\n2024-01-01\n", "dates but no paths"),
        (b"a,b\n0.1,-0.2\n0.3,oops\n", "row 3: 'oops' under 'b' is not a number"),
        (b"a,b\n0.1,-0.2\n-0.3,\n", "1 of the 2 paths"),
        (b"step,a,b\n1,0.1,-0.2\n2,-0.3,0.1\nTotal,-0.2,-0.1\n", "'Total' under 'step'"),
        (b"date,a\n01/02/2024,0.1\n02/02/2024,-0.1\n", "write dates as 2024-01-31"),
        (b"a,b\n0.1,-0.2\n0,3,0.1\n0.2,0.1\n", "row 3 has more cells"),
        (b"path,value\n0,1\n", "no return or price"),
        (b"path,return\n0,0.1\n0,0.2\n1,0.1\n", "1 to 2 rows"),
        (b"path,price\n0,1\n0,-1\n", "at or below zero"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    if content is not None:
        (tmp_path / "paths.csv").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_paths(tmp_path / "paths.csv")


def test_the_true_process_holds_the_real_facts_and_white_noise_does_not():
    rng = np.random.default_rng(0)
    paths = garch(rng, 70, 1000, alpha=0.15, beta=0.8)[0]
    within = [evaluate(real, paths[10:])["within"].mean() for real in paths[:10]]
    assert np.mean(within) > 0.88
    noise = evaluate(paths[0], rng.normal(0, 0.01, (60, 1000))).set_index("statistic")
    assert not noise.loc[["kurtosis", "clustering"], "within"].any()


def test_distances_match_scipy():
    real = np.random.default_rng(1).normal(0, 0.01, 70)
    table = evaluate(real, RETURNS).set_index("statistic")
    tests = [stats.ks_2samp(path, real, method="asymp") for path in RETURNS]
    expected = {
        "ks": np.median([test.statistic for test in tests]),
        "ks_p": np.median([test.pvalue for test in tests]),
        "wasserstein": np.median([stats.wasserstein_distance(path, real) for path in RETURNS]),
    }
    assert dict(table.loc[list(expected), "median"]) == pytest.approx(expected)
    assert table["within"].isna().all(), "three paths make no band"


def test_one_long_path_is_cut_to_the_real_length():
    real = RETURNS[0]
    table = evaluate(real, np.tile(real, 12)).set_index("statistic")
    assert table.at["ks", "high"] == 0
    assert table.at["kurtosis", "median"] == pytest.approx(pd.Series(real).kurt())


@pytest.mark.parametrize(
    ("real", "paths", "message"),
    [
        (RETURNS[0], RETURNS.T, "at least 30 returns, not 3"),
        (np.zeros(40), RETURNS, "never changes"),
        (RETURNS[0], RETURNS * np.inf, "finite returns"),
    ],
)
def test_unusable_returns_are_refused(real, paths, message):
    with pytest.raises(UserError, match=message):
        evaluate(real, paths)
