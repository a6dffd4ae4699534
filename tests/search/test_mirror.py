"""MLflow's layout in a run folder's own store, and the models logged there."""

import json
import math
import shutil
import sqlite3
import sys
import urllib.request
from contextlib import closing

import mlflow
import pandas as pd
import pytest
from mlflow import MlflowClient
from processes import GANTUNE, assert_mirrored, completed, free_port, journal, mlflow_runs, serving
from small_runs import garch_prices, search_here

import gantune
from gantune.progress import Progress
from gantune.search.conclusion import conclude
from gantune.search.folder import RunFolder
from gantune.search.mirror import Mirror
from gantune.search.mirror_process import MirrorProcess, local_uri

pytestmark = pytest.mark.slow

ASSETS = ["EURUSD=X", "BRK/B", "../x", "金"]
ODD_FOLDER = "my runs 100%41 what? #1 a@b"
PRICES = garch_prices(ASSETS, rows=420)
CONFIG = {
    "name": "odd",
    "models": {"bilstm": {"window": 5}},
    "search": {"trials": 2, "epochs": 2},
    "final": {"seeds": 1},
    "tracking": {"tags": {"desk": "fx"}, "register": True},
}


def mirror(folder):
    with MirrorProcess(folder, None, Progress()) as process:
        process.finish()
    assert process.process.returncode == 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.chdir(parent := tmp_path_factory.mktemp("mirror"))
        folder = search_here(PRICES[:400], parent / ODD_FOLDER, **CONFIG)
        conclude(folder)
        mirror(folder)
        patch.setenv("MLFLOW_TRACKING_URI", local_uri(folder))
        yield folder


@pytest.fixture(scope="module")
def runs(folder):
    return mlflow_runs(local_uri(folder), "odd")


def logged_models(folder, condition):
    client = MlflowClient(local_uri(folder))
    return client.search_logged_models([client.get_experiment_by_name("odd").experiment_id], condition)


def test_nothing_is_written_outside_the_folder(folder):
    assert list(folder.path.parent.iterdir()) == [folder.path]


def test_each_study_is_a_parent_of_its_trials_and_final_models(folder, runs):
    assert_mirrored(folder.path, runs)
    assert {(run.data.tags["gantune.run_id"], run.data.tags["desk"]) for run in runs} == {
        (folder.read_info()["id"], "fx")
    }
    for asset in ASSETS:
        study = [run for run in runs if (run.data.tags.get("asset"), run.data.tags.get("model")) == (asset, "bilstm")]
        (parent,) = [run for run in study if run.data.tags["stage"] == "study"]
        children = [run for run in study if run.data.tags.get("mlflow.parentRunId") == parent.info.run_id]
        assert sorted(run.data.tags["stage"] for run in children) == ["final", "search", "search", "validation"]
        complete = [run for run in children if (run.data.tags["stage"], run.info.status) == ("search", "FINISHED")]
        assert parent.data.metrics["best_crps"] == min(run.data.metrics["crps"] for run in complete)


def test_trials_have_their_settings_scores_and_curves(folder, runs):
    by_key, client = {run.data.tags["gantune.key"]: run for run in runs}, MlflowClient(local_uri(folder))
    for trial in journal(folder.path, "trial"):
        run = by_key[trial["id"]]
        assert run.data.params.items() >= {name: str(value) for name, value in trial["settings"].items()}.items()
        for name in ("rmse", "ks", "alpha", "beta", "crps"):
            assert run.data.metrics[name] == trial["scores"][name]
        assert any(name.startswith("loss_") for _, name, _ in trial["curves"])
        for epoch, name, value in trial["curves"]:
            history = client.get_metric_history(run.info.run_id, name.replace("crps", "validation_crps"))
            assert {point.step: point.value for point in history}[epoch] == value


def test_the_quick_writer_stores_what_mlflows_client_does(folder, tmp_path, monkeypatch):
    record = journal(folder.path, "trial")[0] | {"id": "new", "error": "it's odd"}
    record["curves"] += [(7, "loss_odd", math.nan), (8, "loss_odd", -math.inf), (8, "loss_odd", -math.inf)]
    record["curves"] += [(9, "loss_last", math.nan)]

    def rows(way):
        copy = RunFolder(shutil.copytree(folder.path, tmp_path / way, ignore=shutil.ignore_patterns("mlflow-*")))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", local_uri(copy))
        mirror = Mirror(copy.path)
        assert mirror.writer
        if way == "client":
            mirror.writer = None
        mirror.log(record)
        run, _ = mirror.runs["new"]
        with closing(sqlite3.connect(copy.path / "mlflow.db")) as store:
            tables = "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name = 'run_uuid'"
            return sorted(
                json.dumps([table, *row]).replace(run, "RUN").replace(copy.path.as_uri(), "FOLDER")
                for (table,) in store.execute(tables).fetchall()
                for row in store.execute(f"SELECT * FROM {table} WHERE run_uuid = ?", [run])
            )

    assert len(expected := rows("client")) > 20
    assert rows("quick") == expected


@pytest.mark.parametrize("asset", ASSETS)
def test_a_logged_model_forecasts_from_newer_prices(folder, asset, tmp_path):
    (logged,) = logged_models(folder, f"tags.asset = '{asset}' AND tags.recommended = 'true'")
    # MLflow cannot load in place from a path with ?, # or %.
    model = mlflow.pyfunc.load_model(logged.model_uri, dst_path=tmp_path)
    expected = gantune.load(folder.path).forecast(asset, data=PRICES)
    assert expected["last_date"][0] == PRICES.index[-1]
    as_column = PRICES.reset_index()
    for frame in (
        PRICES,
        PRICES.rename_axis(None).tz_localize("Asia/Tokyo"),
        as_column,
        as_column.astype({"date": str}),
        as_column.rename(columns={"date": "Date"})[["Date", asset]].tail(60),
    ):
        pd.testing.assert_frame_equal(model.predict(frame), expected)
    promised, returned = model.metadata.get_output_schema(), mlflow.models.infer_signature(expected).inputs
    assert [(spec.name, spec.type) for spec in promised] == [(spec.name, spec.type) for spec in returned]


def test_a_registered_model_loads_in_a_fresh_process(folder, tmp_path):
    versions = MlflowClient(local_uri(folder)).search_model_versions()
    (name,) = [version.name for version in versions if version.tags["asset"] == "金"]
    assert len(versions) == len(ASSETS)
    script = "import sys, mlflow, pandas; model = mlflow.pyfunc.load_model(sys.argv[1], dst_path=sys.argv[2]); "
    script += "print(model.predict(pandas.read_parquet('data.parquet'))['forecast'][0])"
    words = [sys.executable, "-c", script, f"models:/{name}/latest", tmp_path]
    output = completed(words, cwd=folder.path, env={"MLFLOW_TRACKING_URI": local_uri(folder)})
    assert float(output.splitlines()[-1]) == gantune.load(folder.path).forecast("金")["forecast"][0]


def test_a_copy_that_is_redone_drops_what_was_replaced_and_duplicates_nothing(folder, tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    shutil.copytree(folder.path, tmp_path / "copy")
    original = set(folder.path.rglob("*"))
    replaced = folder.read_info()["recommended"][ASSETS[0]]
    copy = search_here(PRICES[:400], tmp_path / "copy", redo=[replaced], **CONFIG)
    conclude(copy)
    mirror(copy)

    assert_mirrored(copy.path, mlflow_runs(local_uri(copy), "odd"))
    marks = [model.tags["recommended"] for model in logged_models(copy, f"tags.asset = '{ASSETS[0]}'")]
    assert sorted(marks) == ["false", "true"]
    assert len(MlflowClient(local_uri(copy)).search_model_versions()) == len(logged_models(copy, None))
    assert set(folder.path.rglob("*")) == original


def test_the_ui_serves_the_report_of_a_moved_folder(folder, runs, tmp_path):
    moved, port = RunFolder(shutil.copytree(folder.path, tmp_path / f"moved {ODD_FOLDER}")), free_port()
    (report,) = [run.info.run_id for run in runs if run.data.tags["stage"] == "report"]
    (stored,) = moved.path.glob("mlflow-artifacts/**/report.html")
    assert stored.read_bytes() == (moved.path / "report.html").read_bytes()
    stored.write_text("the moved one")
    with serving([*GANTUNE, "ui", moved.path, "--port", port], port, cwd=tmp_path):
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/get-artifact?run_uuid={report}&path=report.html") as page:
            assert page.read() == b"the moved one"
        assert "is in use" in completed([*GANTUNE, "ui", moved.path, "--port", port], code=2)
    assert list(tmp_path.iterdir()) == [moved.path]


def test_the_mirror_outlives_the_working_directory(tmp_path, monkeypatch):
    """Two Ray nodes on one machine unpack a job's files over each other."""
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    folder = search_here(garch_prices("A"), tmp_path / "run", models=["fhs"])
    conclude(folder)
    (doomed := tmp_path / "job").mkdir()
    monkeypatch.chdir(doomed)
    with MirrorProcess(folder, None, Progress()) as process:
        monkeypatch.chdir(tmp_path)
        doomed.rmdir()
        process.finish()
    assert process.process.returncode == 0
