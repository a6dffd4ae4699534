import csv
import json
import re
import sys
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic_run import AWKWARD_NAMES, bare_run, synthetic_run

from gantune.evaluation.report import views
from gantune.evaluation.report.build import write_report
from gantune.evaluation.report.charts import MOST_POINTS, Axis, Chart, Layer
from gantune.evaluation.report.exports import latex_text
from gantune.evaluation.verdicts import headline
from gantune.files import read_csv

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def words(page):
    """What a reader can see."""
    markup = re.sub(r"<(script|style).*?</\1>", "", page.read_text("utf-8"), flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def charts(page):
    found = re.findall(r'<script type="application/json">(.*?)</script>', page.read_text("utf-8"))
    return {chart["title"]: chart for chart in map(json.loads, found)}


@pytest.fixture(scope="module")
def run():
    run = synthetic_run(assets=["EUR"])
    run.info["skipped"] = {"PEG": "it never changes"}
    run.info["suspects"] = [{"asset": "EUR", "date": "2021-03-01", "value": 9.0, "reason": "undone next day"}]
    return run


@pytest.fixture(scope="module")
def page(run, tmp_path_factory):
    return write_report(run, tmp_path_factory.mktemp("report"))[0]


def test_the_verdict_comes_first(run, page):
    assert " ".join(headline(run)) in words(page)[:800]


def test_it_tells_of_failures_skipped_series_and_suspect_prices(page):
    for text in ("collapsed at epoch", "PEG it never changes", "EUR on 2021-03-01", "undone next day"):
        assert text in words(page)


def test_each_chart_has_every_model_that_it_applies_to(page):
    drawn = {title: [model for model, _ in chart["byModel"]] for title, chart in charts(page).items()}
    of_all = ["Density", "Cumulative distribution", "QQ plot", "The tail of gains", "The tail of losses"]
    of_all += ["Volatility clustering", "Leverage", "VaR breaches", "Calibration (PIT)", "Free-running prices"]
    for title in of_all:
        assert drawn[title] == ["gan", "wide", "fhs", "garch"]
    for title in ("Best value over trials", "Validation score by epoch", "Training losses"):
        assert drawn[title] == ["gan", "wide"]
    assert drawn["Prices"] == drawn["Log returns"] == []


def test_exported_tables_hold_the_runs_numbers(run, page):
    tables, means = page.parent / "tables", run.results.groupby("model").mean(numeric_only=True)
    actual = run.predictions.drop_duplicates("date")["actual"]
    for file, column in {"ks": "ks", "tail-exponent": "alpha", "value-at-risk-95": "generated_var_95"}.items():
        row = read_csv(tables / f"{file}.csv").iloc[0]
        assert dict(row[means.index]) == pytest.approx(dict(means[column]))
    assert read_csv(tables / "expected-shortfall-95.csv").at[0, "real"] == pytest.approx(actual.nsmallest(6).mean())
    assert rf"\textbf{{{means['ks'].min():.4f}}}" in (tables / "ks.tex").read_text("utf-8")


def test_it_says_when_a_model_drifts_or_explodes(run, tmp_path):
    generated = run.trajectories("EUR")
    free = generated["kind"] == "free"
    generated.loc[free & (generated["model"] == "gan"), "return"] += 0.003
    generated.loc[free & (generated["model"] == "wide") & (generated["step"] > 99), "return"] = np.inf
    generated.loc[free & (generated["model"] == "garch") & (generated["path"] == 3), "return"] = np.nan
    text = words(write_report(replace(run, trajectories=lambda asset: generated), tmp_path)[0])
    assert re.search(r"gan [^A-Za-z]+ It drifts up, unlike the history\.", text)
    assert re.search(r"wide [^A-Za-z]+ It explodes on 12 of 12 paths\.", text)
    assert re.search(r"garch [^A-Za-z]+ It explodes on 1 of 12 paths\.", text)
    assert re.search(r"gan \S+ none EUR none wide \S+ EUR none none fhs \S+ none none none", text)
    assert re.search(r"fhs [^A-Za-z]+ It stays realistic\.", text)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["levels", "volatility"])
def test_the_other_tasks_need_no_draws(task, tmp_path):
    run = synthetic_run(assets=["X"], task=task)
    run.objectives = [run.loss, "ks"]
    if task == "levels":
        run.prices -= 1
    page = write_report(run, tmp_path)[0]
    assert {"Best value over trials", "Pareto front", "When the difference arose"} <= set(charts(page))
    assert "Leaderboard" in words(page)
    assert "VaR" not in words(page)


@pytest.mark.parametrize("task", ["returns", "volatility"])
def test_a_plug_ins_metric_shows_though_its_code_is_not_loaded(task, tmp_path):
    run = synthetic_run(["X"], {"gan": 1.0}, task, days=200, paths=2, steps=40, seeds=1)
    run.results["width"] = 123.4
    run.info["plugin_code"] = {"metrics": {"width": "its hash"}}
    assert words(write_report(run, tmp_path)[0]).count("123.4") == 2 * len(run.models)
    assert read_csv(tmp_path / "tables/width.csv")["gan"].item() == 123.4


def test_the_returns_report_loads_no_slow_library(run, tmp_path, monkeypatch):
    for library in ("arch", "statsmodels", "scipy.stats"):
        for name in {library, *(name for name in sys.modules if name.startswith(f"{library}."))}:
            monkeypatch.setitem(sys.modules, name, None)
    assert "Calibration (PIT)" in words(write_report(run, tmp_path)[0])


def test_a_run_with_nothing_finished_still_has_a_report(run, tmp_path):
    empty = bare_run(["EUR"], ["gan"], ["fhs"], prices=run.prices)
    assert "No model has a test result" in words(write_report(empty, tmp_path)[0])


@pytest.fixture(scope="module")
def awkward_files(tmp_path_factory):
    run = synthetic_run(AWKWARD_NAMES, {"</script><b>": 1.0}, days=300, paths=3, steps=50, seeds=1)
    folder = tmp_path_factory.mktemp("outer") / "run"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(views, "MOST_ASSETS_IN_ONE_FILE", 2)
        return folder, write_report(run, folder)


@pytest.mark.slow
def test_many_assets_get_a_page_each_and_no_name_escapes_the_folder(awkward_files):
    folder, files = awkward_files
    assert set(files) == {path for path in folder.parent.rglob("*") if path.is_file()}
    assert all(re.fullmatch(r"(report/|tables/)?\w[\w.-]+", path.relative_to(folder).as_posix()) for path in files)
    assert len(list(folder.glob("report/*.html"))) == len(AWKWARD_NAMES)
    assert not charts(files[0])
    for page in (path for path in files if path.suffix == ".html"):
        assert "<b>" not in page.read_text("utf-8")
        for link in re.findall(r'<a href="([^"#]+)"', page.read_text("utf-8")):
            assert (page.parent / link).is_file()


@pytest.mark.slow
def test_pages_that_several_processes_write_are_the_same(tmp_path, monkeypatch):
    run = synthetic_run(["A", "B", "C"], days=300, paths=3, steps=50, seeds=1)
    monkeypatch.setattr(views, "MOST_ASSETS_IN_ONE_FILE", 2)
    alone = write_report(run, tmp_path / "alone")
    monkeypatch.setattr("gantune.evaluation.report.build.FEWEST_ASSETS_FOR_A_PROCESS", 1)
    shared = write_report(run, tmp_path / "shared")
    assert [path.read_bytes() for path in shared] == [path.read_bytes() for path in alone]


@pytest.mark.slow
def test_awkward_names_stay_text_in_the_page_csv_and_latex(awkward_files):
    folder, files = awkward_files
    assert all(name in words(files[0]) for name in AWKWARD_NAMES)
    assert list(read_csv(folder / "tables/ks.csv")["asset"]) == AWKWARD_NAMES
    with (folder / "tables/ks.csv").open(encoding="utf-8") as file:
        assert not any(row[0].startswith("=") for row in csv.reader(file))
    latex = (folder / "tables/ks.tex").read_text("utf-8")
    for escaped in (r"\textasciicircum{}GSPC", r"\$A\$", r"\textless{}b\textgreater{}", "金", "../x"):
        assert f"\n{escaped} & " in latex


@given(st.text(r"\{}$&#%_^~[*-a" + "\n"))
def test_no_text_becomes_a_latex_command(text):
    plain = re.sub(r"\\[&%$#_{}]|\\text[a-z]+\{\}|\{[\[*]?\}", " ", latex_text(text))
    assert set(plain) <= set("-a ")
    assert "--" not in plain


def test_a_long_series_is_thinned_but_keeps_its_spikes():
    values = np.random.default_rng(0).standard_normal(100_001)
    values[[777, 54_321]] = 50, -60
    dates = pd.date_range("2020-01-01", periods=len(values), freq="h")
    layer = Chart("", "", Axis(scale="date"), Axis(), [Layer("line", dates, values)]).data()["layers"][0]
    assert len(layer["x"]) <= MOST_POINTS + 2
    assert (min(layer["y"]), max(layer["y"])) == (-60, 50)
    assert layer["x"][layer["y"].index(50)] == pytest.approx(dates[777].timestamp() / 86_400, abs=1e-3)


def test_rounding_keeps_the_moves_of_a_pegged_price():
    prices = 7.75 + np.arange(5) * 1e-5
    layer = Chart("", "", Axis(), Axis(), [Layer("line", range(5), prices)]).data()["layers"][0]
    np.testing.assert_allclose(layer["y"], prices, rtol=0, atol=1e-8)
