"""The record of finished work: one JSON line for each job, and the source of every table."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..files import replacing

# Every record has `id`, `kind` (fit, trial, validation or final), `asset`, `model`, `state` and `error`.
Record = dict[str, Any]


def identity(record: Record) -> tuple[Any, ...]:
    """What a record is of. A later record of the same thing replaces an earlier one."""
    which = {"fit": "key", "trial": "trial", "validation": "model", "final": "repeat"}[record["kind"]]
    return record["kind"], record["asset"], record["model"], record[which]


class Journal:
    """Curves stay on disk, so that memory grows slowly with the number of trials."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.records = {identity(record): _without_curves(record) for record in self._lines(skim=True)}

    def of_kind(self, kind: str) -> list[Record]:
        return [record for record in self.records.values() if record["kind"] == kind]

    def find(self, *what: Any) -> Record | None:
        return self.records.get(what)

    def with_curves(self) -> Iterator[Record]:
        """The current records in full, read from disk."""
        current = {record["id"] for record in list(self.records.values())}
        return (record for record in self._lines() if record["id"] in current)

    def append(self, record: Record) -> Record:
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")
        kept = self.records[identity(record)] = _without_curves(record)
        return kept

    def rewrite(self, keep: Callable[[Record], bool]) -> None:
        """Drop a torn last line, replaced records, and those that `keep` rejects."""
        with replacing(self.path) as scratch, scratch.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(record) + "\n" for record in self.with_curves() if keep(record))
        self.records = {what: record for what, record in self.records.items() if keep(record)}

    def _lines(self, skim: bool = False) -> Iterator[Record]:
        """Curves end a line, and are most of it. Skimming does not parse them."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                start = line.rpartition(b', "curves": ')[0] if skim and line.endswith(b"]}\n") else b""
                try:
                    yield json.loads(start + b"}" if start else line)
                except ValueError:
                    # A line with no end was being written when the run stopped. Its work is done again.
                    if line.endswith(b"\n"):
                        raise UserError(
                            f"Line {number} of {self.path} is damaged. Delete it, and run again to redo its work."
                        ) from None


def _without_curves(record: Record) -> Record:
    return {key: value for key, value in record.items() if key != "curves"}
