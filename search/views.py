"""The run's tables, made from the journal."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ..evaluation.tables import RunTables
from ..files import write_csv
from .config import Config
from .folder import RunFolder
from .journal import Record
from .tasks import TASKS
from .trial_columns import TRIAL_FRONT, TrialColumns
from .winners import choose_winner, pareto_front

COUNTS = ("trial", "epochs", "best_epoch", "steps", "seed")
CURVE_STAGES = {"trial": "search", "final": "final", "fit": "shared"}
CURVE_POINTS = pa.schema({"epoch": pa.int64(), "name": pa.string(), "value": pa.float64()})


def _table(rows: list[dict[str, Any]], columns: Sequence[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=list(columns))
    return table.astype({name: "Int64" for name in COUNTS if name in table and table[name].isna().any()})


def trial_rows(trials: list[Record], metrics: Sequence[str], settings: Sequence[str]) -> pd.DataFrame:
    columns = TrialColumns(metrics, settings)
    return _table([columns.row(trial) for trial in trials], columns.names)


def _scored_rows(records: list[Record], front: Sequence[str], back: Sequence[str]) -> pd.DataFrame:
    metrics = dict.fromkeys(name for record in records for name in record.get("scores", ()))
    rows = []
    for record in records:
        missing = "; ".join(f"{name}: {reason}" for name, reason in record.get("missing", {}).items())
        renamed = {
            "seed": record["repeat"],
            "value": record.get("loss", float("nan")),
            "missing": missing or None,
        }
        rows.append(record | record.get("scores", {}) | renamed)
    return _table(rows, [*front, *metrics, *back])


def curves_table(folder: RunFolder) -> pd.DataFrame:
    """A shared fit's curves go under each model whose winner used it, or else under its own key."""
    frames, users = [], defaultdict(list)
    for winner in folder.journal.of_kind("validation"):
        for fit in winner.get("fits", ()):
            # A pooled fit belongs to no asset.
            for owner in (winner["asset"], ""):
                users[owner, repr(fit)].append((winner["asset"], winner["model"]))
    for record in folder.journal.with_curves():
        if record["kind"] in CURVE_STAGES and record["curves"] and record.get("stage", "search") == "search":
            number = record.get("repeat", record.get("trial", 0))
            studies = [(record["asset"], record["model"])]
            if record["kind"] == "fit":
                studies = users.get((record["asset"], repr(record["settings"])), [(record["asset"], record["key"])])
            stage = CURVE_STAGES[record["kind"]]
            # As Python's lists, the points of a large run would fill the memory.
            curves = pa.table([*map(list, zip(*record["curves"], strict=True))], schema=CURVE_POINTS)
            frames += [((*study, stage, number), curves) for study in studies]
    owners = pd.DataFrame([owner for owner, _ in frames], columns=["asset", "model", "stage", "trial"])
    points = pa.concat_tables([CURVE_POINTS.empty_table(), *(curves for _, curves in frames)]).combine_chunks()
    owners = owners.loc[owners.index.repeat([len(curves) for _, curves in frames])]
    return owners.reset_index(drop=True).join(points.to_pandas())


def _trials_table(trials: list[Record], config: Config, info: dict[str, Any]) -> pd.DataFrame:
    studies = defaultdict(list)
    for trial in trials:
        studies[trial["asset"], trial["model"]].append(trial)
    ranking = config.search.objective, info["objective_signs"]
    front = {trial["id"] for study in studies.values() for trial in pareto_front(study, *ranking)}
    winners = {winner["id"] for study in studies.values() if (winner := choose_winner(study, *ranking))}
    return trial_rows(trials, info["trial_metrics"], info["trial_settings"]).assign(
        pareto=pd.Series([trial["id"] in front for trial in trials], dtype=bool),
        winner=pd.Series([trial["id"] in winners for trial in trials], dtype=bool),
        settings=pd.Series([trial["settings"] for trial in trials], dtype=object),
    )


def _read_parts(paths: list[Path], leave_out: str = "") -> pd.DataFrame:
    """Text comes as categories, since a few names fill millions of rows. `leave_out` matches unwanted columns."""
    if not paths:
        return pd.DataFrame(columns=["asset", "model"])
    names = [name for name in pa.parquet.read_schema(paths[0]).names if not re.fullmatch(leave_out, name)]
    labels = [name for name in names if name in ("asset", "model", "kind")]
    parts = []
    # Read as one dataset, thousands of small files take twice the time and memory.
    for path in paths:
        with pa.parquet.ParquetFile(path, read_dictionary=labels, pre_buffer=False) as file:
            parts.append(file.read(names, use_threads=False))
    return pa.concat_tables(parts, promote_options="permissive").to_pandas(split_blocks=True)


def run_tables(folder: RunFolder) -> RunTables:
    config, info = folder.read_config(), folder.read_info()
    task = TASKS[config.task]
    models = {label: space.get("model", label) for label, space in config.models.items()}
    models |= {name: name for name in task.baselines}
    place = (
        {name: index for index, name in enumerate(info["splits"])},
        {name: index for index, name in enumerate(models)},
    )

    def records(kind: str) -> list[Record]:
        return sorted(
            folder.journal.of_kind(kind),
            key=lambda record: (
                place[0][record["asset"]],
                place[1][record["model"]],
                record.get("repeat", record["trial"]),
            ),
        )

    finals, validated = records("final"), records("validation")
    generated = {
        asset: folder.part_paths("trajectories", list(own)) for asset, own in groupby(finals, itemgetter("asset"))
    }
    return RunTables(
        name=config.name,
        task=task.name,
        loss=task.loss,
        incumbent=task.incumbent,
        baselines=list(task.baselines),
        models=models,
        horizon=int(config.task_options.get("horizon", 1)),
        objectives=config.search.objective,
        config=config.as_dict(),
        info=info,
        prices=folder.read_prices(),
        trials=_trials_table(records("trial"), config, info),
        curves=curves_table(folder),
        validation=_scored_rows(validated, TRIAL_FRONT, ["error"]),
        validation_losses=_read_parts(folder.part_paths("validation_losses", validated)),
        results=_scored_rows(
            finals,
            ["asset", "model", "seed", "state", "loss"],
            ["trial", "epochs", "seconds", "error", "missing"],
        ),
        predictions=_read_parts(folder.part_paths("predictions", finals), leave_out=r"q\d+|es_.*"),
        trajectories=lambda asset: _read_parts(generated.get(asset, []), leave_out="asset|seed"),
    )


def write_tables(folder: RunFolder, tables: RunTables) -> None:
    write_csv(folder.path / "trials.csv", tables.trials.drop(columns="settings"))
    write_csv(folder.path / "validation.csv", tables.validation)
    write_csv(folder.path / "results.csv", tables.results)
    folder.write_parquet(folder.path / "curves.parquet", tables.curves)
