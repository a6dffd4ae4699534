"""What MLflow is told about one record of the journal."""

import re
from dataclasses import dataclass

from mlflow.entities import Metric

from .journal import Record

STAGES = {"trial": "search", "validation": "validation", "final": "final"}
STATUSES = {"complete": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}
LONGEST_NAME = 250


@dataclass(frozen=True)
class Entry:
    """A whole MLflow run. Times are in milliseconds."""

    name: str
    tags: dict[str, str]
    params: dict[str, str]
    metrics: list[Metric]
    status: str
    started: int
    ended: int

    @classmethod
    def of(cls, record: Record, tags: dict[str, str]) -> "Entry":
        asset, model, kind = record["asset"], record["model"], record["kind"]
        which = {"trial": f"trial {record['trial']}", "final": f"final {record.get('repeat')}"}.get(kind, kind)
        own = {"asset": asset, "model": model, "stage": STAGES[kind], "state": record["state"]}
        given = {key: record[key] for key in ("trial", "seed", "device", "precision") if record.get(key) is not None}
        ended = int(1000 * record["ended"])
        curves = [
            Metric(_key(name if name.startswith("loss_") else f"validation_{name}"), value, ended, epoch)
            for epoch, name, value in record["curves"]
        ]
        return cls(
            name=f"{asset} {model} {which}"[:LONGEST_NAME],
            tags=tags | own | ({"error": record["error"]} if record["error"] else {}),
            params={_key(name): str(value) for name, value in (given | record["settings"]).items()},
            metrics=curves + [Metric(name, value, ended, 0) for name, value in numbers(record).items()],
            status=STATUSES[record["state"]],
            started=ended - int(1000 * record.get("wall_seconds", 0)),
            ended=ended,
        )


def numbers(record: Record) -> dict[str, float]:
    found = {name: record[name] for name in ("epochs", "best_epoch", "steps", "seconds") if name in record}
    if record["state"] != "failed":
        found |= record.get("scores", {}) | {name: record[name] for name in ("value", "loss") if name in record}
    return {_key(name): float(value) for name, value in found.items()}


def _key(name: str) -> str:
    return re.sub(r"[^\w\-. ]", "_", name)
