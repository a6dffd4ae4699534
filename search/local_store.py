"""The MLflow store inside a run folder, and its UI."""

import socket
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, create_engine, make_url

from ..errors import UserError
from ..files import replacing
from .folder import RunFolder
from .mirror_process import local_uri

ARTIFACTS = "mlflow-artifacts"
# MLflow stores these as absolute locations.
LOCATION_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def local_artifacts(folder: RunFolder) -> str:
    return (folder.path / ARTIFACTS).as_uri()


def artifacts_beside(uri: str) -> str | None:
    """A SQLite store keeps its artifacts beside it, not in the current folder. Other stores choose for themselves."""
    if not uri.startswith("sqlite:///"):
        return None
    return Path(make_url(uri).database or "").absolute().with_name(ARTIFACTS).as_uri()


def prepare_store(folder: RunFolder) -> None:
    """Build the schema aside and move it in, since a migration that is cut short leaves a store unusable."""
    from mlflow.store.db.utils import _initialize_tables

    if not (path := folder.path / "mlflow.db").exists():
        for abandoned in folder.path.glob(f".{path.name}.*"):
            abandoned.unlink()
        with replacing(path) as scratch:
            engine = create_engine(URL.create("sqlite", database=str(scratch)))
            _initialize_tables(engine)
            engine.dispose()


def follow_move(folder: RunFolder) -> None:
    """Point the store at this folder's artifacts, wherever the folder was when they were logged."""
    here = local_artifacts(folder)
    with closing(sqlite3.connect(folder.path / "mlflow.db")) as store, store:
        for (location,) in store.execute("SELECT DISTINCT artifact_location FROM experiments").fetchall():
            if location != here and location.endswith(f"/{ARTIFACTS}"):
                for table, column in LOCATION_COLUMNS:
                    store.execute(
                        f"UPDATE {table} SET {column} = :here || substr({column}, length(:old) + 1) "
                        f"WHERE substr({column}, 1, length(:old)) = :old",
                        {"here": here, "old": location},
                    )


def ui_command(folder: RunFolder, port: int) -> tuple[list[str], dict[str, str]]:
    if not (folder.path / "mlflow.db").exists():
        uri = folder.read_config().tracking.uri or "the store that MLFLOW_TRACKING_URI named"
        raise UserError(f"{folder.path} has no mlflow.db. Its trials were logged to {uri}; open that instead.")
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:
            raise UserError(f"Port {port} is in use. Choose another with --port.")
    follow_move(folder)
    store = ["--backend-store-uri", local_uri(folder), "--default-artifact-root", local_artifacts(folder)]
    listen = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    quiet = ["--uvicorn-opts=--log-level warning"]
    # Its job runner would take over 2 GB.
    variables = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "PYTHONWARNINGS": "ignore", "PYTHONSAFEPATH": "1"}
    return [sys.executable, "-m", "mlflow", "server", *store, *listen, *quiet], variables


def ui_page(folder: RunFolder, port: int) -> str:
    """The table of runs. The UI's front page is for language models."""
    with closing(sqlite3.connect(folder.path / "mlflow.db")) as store:
        (experiment,) = store.execute("SELECT coalesce(max(experiment_id), 0) FROM experiments").fetchone()
    return f"http://127.0.0.1:{port}/#/experiments/{experiment}/runs?workflowType=machine_learning"
