"""Logging each asset's recommended model, so that `mlflow.pyfunc.load_model` forecasts from a frame of prices."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mlflow
import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import LoggedModel
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

from ..files import file_name
from .folder import RunFolder
from .journal import Record

RUN_TAG, RECORDS_TAG = "gantune.run_id", "gantune.records"
MODEL_CODE = Path(__file__).with_name("pyfunc_model.py")
REQUIREMENTS = ("torch", "numpy", "pandas", "scipy", "arch")
DATE_COLUMNS = ("date", "Date")
MLFLOW_TYPES = {"f": "double", "i": "long", "b": "boolean", "M": "datetime", "O": "string"}


def model_name(text: str) -> str:
    """MLflow refuses many characters in a model's name."""
    return text if re.fullmatch(r"[A-Za-z0-9_-]{1,100}", text) else file_name(text)


class ModelLog:
    """One run's logged models. Those that a later result replaced stay, with `recommended` set to false."""

    def __init__(self, client: MlflowClient, experiment: str, folder: RunFolder) -> None:
        self.client, self.experiment, self.folder = client, experiment, folder
        self.config, self.info = folder.read_config(), folder.read_info()
        self.logged: dict[str, LoggedModel] = {}
        self.current: set[str] = set()
        for model in list(self._stored()):
            if model.status == "READY":
                self.logged[model.tags[RECORDS_TAG]] = model
            else:
                client.delete_logged_model(model.model_id)

    def _stored(self) -> Iterator[LoggedModel]:
        token, ours = None, f"tags.`{RUN_TAG}` = '{self.info['id']}'"
        while True:
            page = self.client.search_logged_models([self.experiment], ours, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def add(self, run_id: str, finals: list[Record], forecast_types: dict[str, str]) -> None:
        """`finals` are the seeds of one asset's model, and `run_id` is their study's run."""
        records = file_name(",".join(sorted(record["id"] for record in finals)))
        tags = {"asset": finals[0]["asset"], "model": finals[0]["model"], RUN_TAG: self.info["id"]}
        if records not in self.logged:
            marks = {RECORDS_TAG: records, "recommended": "true"}
            self.logged[records] = self._log(run_id, finals, forecast_types, self.config.tracking.tags | tags | marks)
        self.current.add(records)
        if self.config.tracking.register_models:
            name, source = model_name(f"{self.config.name}-{tags['asset']}"), self.logged[records].model_uri
            if not any(version.source == source for version in self.client.search_model_versions(f"name = '{name}'")):
                mlflow.register_model(source, name, tags=tags)

    def mark_recommended(self) -> None:
        for records, model in self.logged.items():
            if model.tags.get("recommended") != (mark := str(records in self.current).lower()):
                self.client.set_logged_model_tags(model.model_id, {"recommended": mark})

    def _log(self, run_id: str, finals: list[Record], outputs: dict[str, str], tags: dict[str, str]) -> LoggedModel:
        columns = list(dict.fromkeys([tags["asset"], *self.info["inputs"]]))
        versions = self.info["versions"]
        with tempfile.TemporaryDirectory() as scratch:
            _export(self.folder, RunFolder(Path(scratch) / "run"), self.info, finals, columns)
            mlflow.set_experiment(experiment_id=self.experiment)
            with mlflow.start_run(run_id):
                model = mlflow.pyfunc.log_model(
                    name=model_name(tags["asset"]),
                    python_model=str(MODEL_CODE),
                    artifacts={"run": str(Path(scratch) / "run")},
                    signature=_signature(columns, outputs),
                    # gantune is not on an index, so it is installed beforehand.
                    pip_requirements=[f"{name}=={versions[name].split('+')[0]}" for name in REQUIREMENTS],
                    tags=tags,
                )
        return self.client.get_logged_model(model.model_id)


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


def _signature(columns: list[str], outputs: dict[str, str]) -> ModelSignature:
    """Dates come in a column or as the index. MLflow's own date type would refuse time zones, and guess at text."""
    dates = [ColSpec(AnyType(), name, required=False) for name in DATE_COLUMNS if name not in columns]
    return ModelSignature(
        Schema([*dates, *(ColSpec("double", name) for name in columns)]),
        Schema([ColSpec(MLFLOW_TYPES[kind], name) for name, kind in outputs.items()]),
    )
