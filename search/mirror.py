"""Copying a run folder into MLflow. Each step can be repeated, so a rerun catches up and duplicates nothing."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run

from .folder import RunFolder
from .journal import Record
from .local_store import artifacts_beside, follow_move, prepare_store
from .local_writer import LocalWriter
from .mirror_entry import LONGEST_NAME, STAGES, Entry, numbers
from .mirror_process import ForecastTypes, local_uri
from .model_logging import RUN_TAG, ModelLog
from .winners import choose_winner

KEY_TAG = "gantune.key"


class Mirror:
    def __init__(self, path: Path) -> None:
        self.folder = RunFolder(path)
        self.config, self.info = self.folder.read_config(), self.folder.read_info()
        uri = os.environ["MLFLOW_TRACKING_URI"]
        if local := uri == local_uri(self.folder):
            prepare_store(self.folder)
            follow_move(self.folder)
        self.client = MlflowClient(uri)
        name = self.config.tracking.experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or self.config.name
        self.experiment = self._experiment(name, artifacts_beside(uri))
        self.runs = {run.data.tags[KEY_TAG]: (run.info.run_id, run.info.status) for run in self._stored_runs()}
        self.writer = LocalWriter(self.folder, self.experiment) if local else None
        self.read_so_far = 0

    def _experiment(self, name: str, location: str | None) -> str:
        if found := self.client.get_experiment_by_name(name):
            if found.lifecycle_stage == "deleted":
                self.client.restore_experiment(found.experiment_id)
            return found.experiment_id
        # The tag marks it as model training, not as the tracing of a language model.
        return self.client.create_experiment(name, location, {"mlflow.experimentKind": "custom_model_development"})

    def _stored_runs(self) -> Iterator[Run]:
        token = None
        while True:
            ours = f"tags.`{RUN_TAG}` = '{self.info['id']}'"
            page = self.client.search_runs([self.experiment], ours, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def _tags(self, key: str) -> dict[str, str]:
        return self.config.tracking.tags | {RUN_TAG: self.info["id"], KEY_TAG: key}

    def _run(self, key: str, name: str, tags: dict[str, str], started: int | None = None) -> tuple[str, bool]:
        """The id of the MLflow run with this key, and whether it is still to be filled in."""
        if key not in self.runs:
            run = self.client.create_run(self.experiment, started, self._tags(key) | tags, name[:LONGEST_NAME])
            self.runs[key] = run.info.run_id, "RUNNING"
        run_id, status = self.runs[key]
        return run_id, status == "RUNNING"

    def _end(self, key: str, status: str = "FINISHED", ended: int | None = None) -> None:
        run_id = self.runs[key][0]
        self.client.set_terminated(run_id, status, ended)
        self.runs[key] = run_id, status

    def parent(self, asset: str, model: str) -> str:
        """Ended at once, so that no way of stopping leaves it running."""
        key = _study_key(asset, model)
        run_id, new = self._run(key, f"{asset} {model}", {"asset": asset, "model": model, "stage": "study"})
        if new:
            self._end(key)
        return run_id

    def new_records(self) -> Iterator[Record]:
        """Those that the journal has gained since the last call."""
        with (self.folder.path / "journal.jsonl").open("rb") as journal:
            journal.seek(self.read_so_far)
            for line in journal:
                if not line.endswith(b"\n"):
                    return
                if (record := json.loads(line))["kind"] in STAGES:
                    yield record
                self.read_so_far += len(line)

    def log(self, record: Record) -> None:
        key, parent = record["id"], self.parent(record["asset"], record["model"])
        entry = Entry.of(record, self._tags(key) | {"mlflow.parentRunId": parent})
        if self.writer and key not in self.runs:
            self.runs[key] = self.writer.add(entry), entry.status
        run_id, new = self._run(key, entry.name, entry.tags, entry.started)
        if new:
            self.client.log_batch(run_id, entry.metrics, [Param(*pair) for pair in entry.params.items()])
            self._end(key, entry.status, entry.ended)

    def conclude(self, forecast_types: ForecastTypes) -> None:
        """Drop runs whose results were replaced, then add the winners, the report and the recommended models."""
        folder = RunFolder(self.folder.path)
        info, studies = folder.read_info(), dict[tuple[str, str], list[Record]]()
        records = [record for record in folder.journal.records.values() if record["kind"] in STAGES]
        for record in records:
            studies.setdefault((record["asset"], record["model"]), []).append(record)
        current = {
            "report",
            *(record["id"] for record in records),
            *(_study_key(*study) for study in studies),
        }
        for key in self.runs.keys() - current:
            if self.runs[key][1] == "RUNNING":
                self._end(key, "KILLED")
            self.client.delete_run(self.runs.pop(key)[0])
        for study, members in studies.items():
            trials = [record for record in members if record["kind"] == "trial"]
            if winner := choose_winner(trials, info["objectives"], info["objective_signs"]):
                best = numbers(winner) | {"trial": winner["trial"]}
                moment = int(1000 * max(trial["ended"] for trial in trials))
                self.client.log_batch(
                    self.parent(*study),
                    [Metric(f"best_{name}", value, moment, 0) for name, value in best.items()],
                )
        if (folder.path / "report.html").exists():
            self._log_report()
        models = ModelLog(self.client, self.experiment, folder)
        for asset, model in info["recommended"].items():
            if model in forecast_types:
                finals = [record for record in studies[asset, model] if record["kind"] == "final"]
                models.add(self.parent(asset, model), finals, forecast_types[model])
        models.mark_recommended()

    def _log_report(self) -> None:
        run_id, _ = self._run("report", f"{self.config.name} report", {"stage": "report"})
        self._end("report")
        for name in ("report.html", "report", "tables", "summary.csv", "results.csv", "config.yaml"):
            if (path := self.folder.path / name).exists():
                self.client.log_artifact(run_id, str(path))


def _study_key(asset: str, model: str) -> str:
    return json.dumps([asset, model])
