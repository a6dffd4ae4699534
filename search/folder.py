"""The run folder: where each file lies, and who may write there."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from filelock import FileLock, Timeout

from ..cluster.submitted import results_root
from ..errors import UserError
from ..files import file_name, replacing, write_parquet, write_text
from .journal import Journal, Record

if TYPE_CHECKING:
    from ..models.base import Arrays
    from .config import Config

FORMAT_VERSION = 1
# Tables that are folders of Parquet parts, one for each record of a kind.
PART_TABLES = {"validation": ("validation_losses",), "final": ("predictions", "trajectories")}
LOCK_NAME = ".lock"


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = (results_root() / Path(path).expanduser()).resolve()

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "RunFolder":
        folder = cls(path)
        if not folder.holds_a_run:
            # In a job, it may have come with the working directory.
            folder = cls(Path(path).expanduser().absolute())
        if not folder.holds_a_run:
            raise UserError(f"{path} is not a run folder: it has no run.json. `gantune run` prints the folder's path.")
        folder.read_info()
        return folder

    @property
    def holds_a_run(self) -> bool:
        return (self.path / "run.json").is_file()

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.path / "journal.jsonl")

    def reload(self) -> None:
        """Forget the journal that was read, which another process may have added to."""
        vars(self).pop("journal", None)

    def read_info(self) -> dict[str, Any]:
        try:
            info = json.loads((self.path / "run.json").read_bytes())
            version = int(info["format"])
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{self.path / 'run.json'} is damaged, or was not written by gantune.") from None
        if version > FORMAT_VERSION:
            raise UserError(f"{self.path} was written by a newer gantune (format {version}). Upgrade to open it.")
        return info

    def write_info(self, info: dict[str, Any]) -> None:
        write_text(self.path / "run.json", json.dumps(info, indent=2, ensure_ascii=False) + "\n")

    def update_info(self, **changes: Any) -> None:
        self.write_info(self.read_info() | changes)

    def read_config(self) -> "Config":
        import yaml

        from .config_file import validate

        # Written with every value typed and every text quoted where needed, so YAML's own typing is right.
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        try:
            return validate(yaml.load((self.path / "config.yaml").read_bytes(), loader))
        except (FileNotFoundError, yaml.YAMLError, AttributeError):
            raise UserError(f"{self.path / 'config.yaml'} is missing or damaged.") from None

    def read_prices(self) -> pd.DataFrame:
        return pd.read_parquet(self.path / "data.parquet")

    def write_parquet(self, path: Path, table: pd.DataFrame, index: bool = False) -> None:
        write_parquet(self.path / path, table, index)

    def part_path(self, table: str, record: Record) -> Path:
        name = f"{file_name(record['asset'])}.{record['model']}.{record.get('repeat', 0)}.parquet"
        return self.path / f"{table}.parquet" / name

    def part_paths(self, table: str, records: list[Record]) -> list[Path]:
        """Only the parts of `records`, so that a part left by unfinished work is never read."""
        return [path for record in records if (path := self.part_path(table, record)).exists()]

    def weights_path(self, record: Record) -> Path:
        if record["kind"] == "fit":
            return self.path / "fits" / f"{file_name(record['key'])}.safetensors"
        return (
            self.path / "models" / file_name(record["asset"]) / record["model"] / f"seed-{record['repeat']}.safetensors"
        )

    def write_weights(self, record: Record, weights: "Arrays") -> None:
        import numpy as np
        from safetensors.numpy import save

        with replacing(self.weights_path(record)) as scratch:
            scratch.write_bytes(save({name: np.asarray(array, order="C") for name, array in weights.items()}))

    def read_weights(self, record: Record) -> "Arrays":
        from safetensors import SafetensorError
        from safetensors.numpy import load

        path = self.weights_path(record)
        try:
            return load(path.read_bytes())
        except (FileNotFoundError, SafetensorError):
            raise UserError(f"{path} is missing or damaged. Restore it, or delete it and run with --redo.") from None

    def remove_files(self, record: Record) -> None:
        for table in PART_TABLES.get(record["kind"], ()):
            self.part_path(table, record).unlink(missing_ok=True)
        if record["kind"] in ("fit", "final"):
            for suffix in (".safetensors", ".json"):
                self.weights_path(record).with_suffix(suffix).unlink(missing_ok=True)

    def remove_reports(self) -> None:
        """So that no verdict outlives the results that it was drawn from."""
        for name in ("report.html", "summary.csv"):
            (self.path / name).unlink(missing_ok=True)
        for name in ("report", "tables"):
            shutil.rmtree(self.path / name, ignore_errors=True)

    @contextmanager
    def locked(self, wait: float = 1.0) -> Iterator[None]:
        """The system frees the lock when its process ends, however it ends."""
        lock = FileLock(self.path / LOCK_NAME, timeout=wait)
        try:
            lock.acquire()
        except Timeout:
            raise UserError(
                f"Another process is writing to {self.path}. Wait for it, or choose another --out."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def state(self) -> str:
        """`running`, `interrupted`, `incomplete` (an asset has no result) or `complete`."""
        state = self.read_info()["state"]
        if state != "running":
            return state
        try:
            with self.locked(wait=0):
                return "interrupted"
        except (UserError, OSError):
            return "running"
