"""Logging an asset's recommended model, so that `mlflow.pyfunc.load_model` forecasts from a frame of prices."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import mlflow
import pandas as pd
from mlflow import MlflowClient
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

from ..files import file_name
from .config import Config
from .folder import RunFolder
from .journal import Record

RECORDS_TAG = "gantune.records"
MODEL_CODE = Path(__file__).with_name("pyfunc_model.py")
REQUIREMENTS = ("torch", "numpy", "pandas", "scipy", "arch")


def log_recommended(
    client: MlflowClient,
    experiment: str,
    run_id: str,
    folder: RunFolder,
    config: Config,
    info: dict[str, Any],
    finals: list[Record],
) -> None:
    asset, label = finals[0]["asset"], finals[0]["model"]
    records = file_name(",".join(sorted(record["id"] for record in finals)))
    logged = client.search_logged_models([experiment], f"tags.`{RECORDS_TAG}` = '{records}'")
    ready = [model.model_id for model in logged if model.status == "READY"]
    if not ready:
        columns = list(dict.fromkeys([asset, *info["inputs"]]))
        with tempfile.TemporaryDirectory() as scratch:
            _export(folder, RunFolder(Path(scratch) / "run"), info, finals, columns)
            mlflow.set_experiment(experiment_id=experiment)
            with mlflow.start_run(run_id):
                model = mlflow.pyfunc.log_model(
                    name=file_name(asset),
                    python_model=str(MODEL_CODE),
                    artifacts={"run": str(Path(scratch) / "run")},
                    signature=_signature(columns),
                    # gantune is not on an index, so it is installed beforehand.
                    pip_requirements=[f"{name}=={info['versions'][name].split('+')[0]}" for name in REQUIREMENTS],
                    tags={"asset": asset, "model": label, RECORDS_TAG: records},
                )
        ready = [model.model_id]
    if config.tracking.register_models:
        name = file_name(f"{config.name} {asset}")
        if not any(
            version.source == f"models:/{ready[0]}" for version in client.search_model_versions(f"name = '{name}'")
        ):
            mlflow.register_model(f"models:/{ready[0]}", name, tags={"asset": asset, "model": label})


def _export(source: RunFolder, copy: RunFolder, info: dict[str, Any], finals: list[Record], columns: list[str]) -> None:
    """A run folder with this one model in it."""
    asset = finals[0]["asset"]
    alone = {"splits": {asset: info["splits"][asset]}, "recommended": {asset: finals[0]["model"]}}
    copy.write_info({key: info[key] for key in ("format", "id", "name", "task", "state", "inputs")} | alone)
    shutil.copy(source.path / "config.yaml", copy.path)
    prices = pd.read_parquet(source.path / "data.parquet", columns=columns)
    copy.write_parquet(copy.path / "data.parquet", prices.dropna(how="all"), index=True)
    (copy.path / "journal.jsonl").write_text("".join(json.dumps(record) + "\n" for record in finals))
    for record in finals:
        if record["state"] == "complete":
            copy.write_weights(record, source.read_weights(record))


def _signature(columns: list[str]) -> ModelSignature:
    """Dates come in a column or as the index."""
    inputs = [ColSpec("datetime", "date", required=False), *(ColSpec("double", name) for name in columns)]
    outputs = [ColSpec("string", "asset"), ColSpec("datetime", "date"), ColSpec("double", "forecast")]
    return ModelSignature(Schema(inputs), Schema(outputs))
