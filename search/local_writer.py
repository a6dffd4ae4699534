"""Adding whole runs to the run folder's own MLflow store, in one transaction each.

MLflow's client takes six transactions for a run and builds an object for each point of a curve, on the CPUs that
the trials need. A test checks that both store the same.
"""

import math
import sqlite3
import sys
import uuid

from mlflow.entities import Metric

from .folder import RunFolder
from .local_store import local_artifacts
from .mirror_entry import Entry

RUN = """
INSERT INTO runs (
    run_uuid, name, status, start_time, end_time, artifact_uri, experiment_id,
    user_id, lifecycle_stage, source_type, source_name, entry_point_name, source_version
) VALUES (?, ?, ?, ?, ?, ?, ?, 'unknown', 'active', 'UNKNOWN', '', '', '')
"""
PAIRS = "INSERT INTO {} (run_uuid, key, value) VALUES (?, ?, ?)"
POINTS = "INSERT OR REPLACE INTO {} (run_uuid, key, step, timestamp, value, is_nan) VALUES (?, ?, ?, ?, ?, ?)"
SECONDS_TO_WAIT_FOR_THE_UI = 20


class LocalWriter:
    def __init__(self, folder: RunFolder, experiment: str) -> None:
        self.store = sqlite3.connect(folder.path / "mlflow.db", SECONDS_TO_WAIT_FOR_THE_UI)
        self.experiment, self.artifacts = int(experiment), local_artifacts(folder)

    def add(self, entry: Entry) -> str:
        """Returns the new run's id."""
        run = uuid.uuid4().hex
        artifacts = f"{self.artifacts}/{run}/artifacts"
        points = sorted((run, *_point(metric)) for metric in entry.metrics)
        with self.store as store:
            store.execute(RUN, (run, entry.name, entry.status, entry.started, entry.ended, artifacts, self.experiment))
            for table, pairs in (("tags", entry.tags | {"mlflow.runName": entry.name}), ("params", entry.params)):
                store.executemany(PAIRS.format(table), [(run, *pair) for pair in pairs.items()])
            store.executemany(POINTS.format("metrics"), points)
            store.executemany(POINTS.format("latest_metrics"), {point[1]: point for point in points}.values())
        return run


def _point(metric: Metric) -> tuple[str, int, int, float, bool]:
    """MLflow stores NaN as a flag, and infinity as the largest float."""
    is_nan, most = math.isnan(metric.value), sys.float_info.max
    return metric.key, metric.step, metric.timestamp, 0.0 if is_nan else min(max(metric.value, -most), most), is_nan
