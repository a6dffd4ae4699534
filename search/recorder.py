"""Storing each job's result as it ends: its files first, then its line in the journal."""

import csv
import io
import json
import time
import uuid
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from ..files import as_cell, write_text
from .folder import RunFolder
from .jobs import Result
from .journal import Record
from .trial_columns import TrialColumns


class Recorder:
    """`metrics` and `settings` name the columns of trials.csv, which gets a row as each trial ends."""

    def __init__(
        self,
        folder: RunFolder,
        metrics: Iterable[str],
        settings: Iterable[str],
        on_stored: Callable[[Record], None],
    ) -> None:
        self.folder, self.on_stored = folder, on_stored
        self.columns = TrialColumns(metrics, settings)

    def start_trials_table(self) -> None:
        lines = [_csv_line(self.columns.names), *map(self._line_of, self.folder.journal.of_kind("trial"))]
        write_text(self.folder.path / "trials.csv", "".join(lines))

    def _line_of(self, trial: Record) -> str:
        return _csv_line(map(self.columns.row(trial).get, self.columns.names))

    def store(self, about: Record, result: Result) -> Record:
        folder = self.folder
        record = {"id": uuid.uuid4().hex, "ended": time.time(), **about, **result.record}
        folder.remove_files(record)
        if result.weights is not None:
            folder.write_weights(record, result.weights)
        if result.weights is not None and record["kind"] == "final":
            described = {key: record[key] for key in ("asset", "name", "settings", "epochs", "seed", "trained_through")}
            write_text(folder.weights_path(record).with_suffix(".json"), json.dumps(described, indent=2) + "\n")
        labels = {"asset": record["asset"], "model": record["model"]}
        if record["kind"] == "final":
            labels["seed"] = record["repeat"]
        for name, columns in result.tables.items():
            folder.write_parquet(folder.part_path(name, record), pd.DataFrame(labels | columns))
        record = folder.journal.append(record | {"curves": result.curves})
        if record["kind"] == "trial":
            with (folder.path / "trials.csv").open("a", encoding="utf-8") as file:
                file.write(self._line_of(record))
        self.on_stored(record)
        return record


def _csv_line(values: Iterable[Any]) -> str:
    """A table of one row would cost pandas more than all else that the driver does for a trial."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(as_cell(value) if value == value else None for value in values)
    return line.getvalue()
