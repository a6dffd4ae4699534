"""Mirroring to a real MLflow server, behind a door that asks for a password and can be shut."""

import base64
import http.client
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import mlflow
import pytest
from mlflow import MlflowClient
from processes import assert_mirrored, free_port, mlflow_runs, serving, wait_for
from small_runs import garch_prices, search_here

from gantune.progress import Progress
from gantune.search.conclusion import conclude
from gantune.search.mirror_process import MirrorProcess, tracking_uri, without_credentials

PASSWORD = "s3cret-word"
PRICES = garch_prices(["A"])
CONFIG = {"models": {"bilstm": {"window": 5}}, "search": {"trials": 3, "epochs": 1}, "final": {"seeds": 1}}


class Door(BaseHTTPRequestHandler):
    """Passes on the server's `calls_left`. The last of them reaches MLflow, but its answer is lost."""

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Authorization"] != "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode():
            return self.send_error(401)
        if not self.server.calls_left:
            return self.send_error(503)
        self.server.calls_left -= self.path.endswith("runs/create")
        behind = http.client.HTTPConnection("127.0.0.1", self.server.behind)
        behind.request(self.command, self.path, body, dict(self.headers))
        answer = behind.getresponse()
        content = answer.read()
        if self.server.calls_left:
            self.send_response(answer.status)
            self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    def log_message(self, *message):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home, port = tmp_path_factory.mktemp("server"), free_port()
    words = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri=sqlite:///mlflow.db", "--workers=1"]
    options = {"cwd": home, "env": {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}}
    with (
        serving([*words, "--host=127.0.0.1", f"--port={port}"], port, **options),
        ThreadingHTTPServer(("127.0.0.1", 0), Door) as door,
    ):
        door.behind, door.calls_left, door.home = port, 10**6, home
        door.uri, door.back_door = f"http://me:{PASSWORD}@127.0.0.1:{door.server_port}", f"http://127.0.0.1:{port}"
        threading.Thread(target=door.serve_forever, daemon=True).start()
        yield door
        door.shutdown()


class Warnings(Progress):
    def __init__(self):
        super().__init__(quiet=True)
        self.given = []

    def warn(self, text):
        self.given.append(text)


def mirror(folder, uri):
    with MirrorProcess(folder, uri, warnings := Warnings()) as process:
        process.finish()
    return warnings.given


def runs_of(folder, server):
    ours = folder.read_info()["id"]
    return [run for run in mlflow_runs(server.back_door, "run") if run.data.tags["gantune.run_id"] == ours]


def assert_no_password(texts, *folders):
    assert PASSWORD not in " ".join(texts)
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        assert PASSWORD.encode() not in path.read_bytes(), path


@pytest.mark.slow
def test_two_runs_catch_up_with_a_server_that_was_down_and_do_not_mix(server, tmp_path, monkeypatch):
    config = CONFIG | {"tracking": {"uri": server.uri}}
    first = search_here(PRICES, tmp_path / "first", most_jobs=8, **config)
    server.calls_left = 3
    with MirrorProcess(first, server.uri, warnings := Warnings()) as process:
        wait_for(lambda: warnings.given)
        assert [run.info.status for run in runs_of(first, server)].count("RUNNING") == 1
        server.calls_left = 10**6
        conclude(search_here(PRICES, first.path, **config))
        first.reload()
        process.finish()
    (down_for_a_while,) = warnings.given
    assert "The run goes on" in down_for_a_while

    conclude(second := search_here(PRICES, tmp_path / "second", **config))
    down_for_good = mirror(second, f"http://me:{PASSWORD}@127.0.0.1:{free_port()}")[-1]
    assert down_for_good.startswith("MLflow is behind: the server does not answer (Connection refused).")
    # The stored config has no password, so the usual variables supply it.
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "me")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
    assert mirror(second, second.read_config().tracking.uri) == []

    client = MlflowClient(server.back_door)
    experiment = client.get_experiment_by_name("run").experiment_id
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.back_door)
    for folder in (first, second):
        runs = runs_of(folder, server)
        assert_mirrored(folder.path, runs)
        assert {run.data.tags.get("mlflow.parentRunId") for run in runs} - {None} <= {run.info.run_id for run in runs}
        (model,) = client.search_logged_models([experiment], f"tags.`gantune.run_id` = '{folder.read_info()['id']}'")
        assert list(mlflow.pyfunc.load_model(model.model_uri).predict(PRICES)["asset"]) == ["A"]
        assert not (folder.path / "mlflow.db").exists()
    assert_no_password([down_for_a_while, down_for_good], tmp_path, server.home)


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        ("https://me:p@ss/word@host/path", "https://***@host/path"),
        ("https://token@host", "https://***@host"),
        ("postgresql://host/db?user=me&password=word&ssl=1", "postgresql://host/db?user=me&password=***&ssl=1"),
        ("sqlite:////home/me@work/mlflow.db", "sqlite:////home/me@work/mlflow.db"),
    ],
)
def test_credentials_are_hidden(uri, shown):
    assert without_credentials(uri) == shown


def test_the_config_outranks_the_variable_unless_that_supplies_its_password(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "https://me:word@host")
    assert tracking_uri(None, None) == tracking_uri(None, "https://***@host") == "https://me:word@host"
    assert tracking_uri(None, "https://other") == "https://other"
