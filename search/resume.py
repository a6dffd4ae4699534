"""Starting a run in a folder, or checking that a stored run can go on under this config."""

import subprocess
import sys
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from .. import __version__
from ..errors import UserError, listing, unknown
from ..files import write_text
from .config import Config
from .experiment import Experiment
from .folder import FORMAT_VERSION, LOCK_NAME, RunFolder
from .mirror_process import without_credentials
from .plugins import code_hashes

PACKAGES = ("ray", "optuna", "mlflow", "torch", "numpy", "pandas", "scipy", "arch")
# Stored results would be wrong under another value of any of these.
BINDING_KEYS = (
    "task",
    "task_options",
    "data.values",
    "data.outliers",
    "search.method",
    "search.objective",
    "search.epochs",
    "search.seed",
    "risk.levels",
)


def check_is_free(folder: RunFolder) -> None:
    """A run writes files with common names, so it starts only where it can overwrite nothing."""
    if folder.path.is_file():
        raise UserError(f"{folder.path} is a file. Give --out a folder.")
    if folder.path.is_dir() and not folder.holds_a_run:
        others = [path.name for path in folder.path.iterdir() if path.name != LOCK_NAME and path.name[0] != "."]
        if others:
            raise UserError(f"{folder.path} holds other files ({listing(others[:3])}). Choose a new or empty --out.")


def begin(folder: RunFolder, experiment: Experiment, redo: Sequence[str] = (), **facts: Any) -> None:
    """Write what describes the run. Nothing stored is touched unless every check passes."""
    stored = folder.read_info() if folder.holds_a_run else {}
    # A run that stopped before its first result binds nothing.
    has_results = bool(folder.journal.records)
    stored_config = folder.read_config() if has_results else experiment.config
    for label in redo:
        if label not in (known := [*stored_config.models, *experiment.spaces, *experiment.baselines]):
            raise unknown("model after --redo:", label, dict.fromkeys(known))
    if has_results:
        if stored.get("refit_of") != facts.get("refit_of"):
            raise UserError(f"{folder.path} holds another run. Choose another --out.")
        for change in _changes(stored, stored_config, experiment, redo):
            raise UserError(f"{folder.path} holds results that this config would make wrong: {change}")
        experiment.donors = stored["donors"]
        experiment.config.final.seeds = max(experiment.config.final.seeds, stored_config.final.seeds)
    info = _origin() | stored | _description(experiment) | facts | {"state": "running"}
    folder.write_info(info | {"recommended": {}})
    folder.remove_reports()
    _discard(folder, redo)
    config = experiment.config.as_dict()
    config["tracking"]["uri"] = without_credentials(config["tracking"]["uri"])
    write_text(folder.path / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
    folder.write_parquet(folder.path / "data.parquet", experiment.dataset.prices, index=True)


def _discard(folder: RunFolder, labels: Sequence[str]) -> None:
    """Forget these models' results, and any failed shared fit that might be why they are done again."""

    def keep(record: dict[str, Any]) -> bool:
        return record["model"] not in labels and not (
            labels and record["kind"] == "fit" and record["state"] == "failed"
        )

    dropped = [record for record in folder.journal.records.values() if not keep(record)]
    folder.journal.rewrite(keep)
    for record in dropped:
        folder.remove_files(record)


def _changes(stored: dict[str, Any], before: Config, experiment: Experiment, redo: Sequence[str]) -> Iterator[str]:
    afresh = "Undo that, or choose another --out."
    old, new = before.as_dict(), experiment.config.as_dict()
    for key in BINDING_KEYS:
        was, now = _at(old, key), _at(new, key)
        if was != now:
            yield f"`{key}` was {was} and is now {now}. {afresh}"
    if gone := [asset for asset in stored["splits"] if asset not in experiment.splits]:
        yield f"the assets {listing(gone)} are no longer in it. {afresh}"
    if experiment.task.reads_other_series and stored["inputs"] != experiment.dataset.inputs:
        yield f"the inputs were {listing(stored['inputs'])}. Keep them with `data.inputs`, or choose another --out."
    hashes = experiment.data_hashes()
    if changed := [name for name, digest in stored["data_hashes"].items() if hashes.get(name) != digest]:
        yield f"the data of {listing(changed)} has changed. Choose another --out, or use `gantune refit`."
    if moved := [asset for asset, split in stored["splits"].items() if experiment.splits[asset].as_text() != split]:
        yield f"the `split` of {listing(moved)} has changed. {afresh}"
    code = _plugin_code(experiment)
    for name, digest in stored["plugin_code"]["metrics"].items():
        if code["metrics"].get(name) != digest:
            yield f"the plug-in code of the metric `{name}` has changed. {afresh}"
    for label, space in old["models"].items():
        if label in redo or label in experiment.baselines:
            continue
        if label not in new["models"]:
            yield f"the model `{label}` is no longer in it. Put it back, or delete its results with --redo {label}."
        if stored["plugin_code"]["models"].get(label) != code["models"].get(label):
            yield f"the plug-in code of `{label}` has changed. Start it afresh with --redo {label}."
        for name, was in space.items():
            if was != (now := new["models"][label].get(name)):
                yield f"`models.{label}.{name}` was {was} and is now {now}. Start it afresh with --redo {label}."


def _plugin_code(experiment: Experiment) -> dict[str, dict[str, str]]:
    return code_hashes({label: space.spec for label, space in experiment.spaces.items()}, experiment.metrics)


def _at(config: dict[str, Any], key: str) -> Any:
    for name in key.split("."):
        config = config[name]
    return config


def _origin() -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        "id": uuid.uuid4().hex,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": 0.0,
    }


def _description(experiment: Experiment) -> dict[str, Any]:
    dataset, config = experiment.dataset, experiment.config
    suspects = dataset.suspects[dataset.suspects["asset"].isin(dataset.prices.columns)]
    return {
        "name": config.name,
        "task": config.task,
        "summary": dataset.summary,
        "skipped": experiment.skipped,
        "suspects": suspects.astype({"date": str}).to_dict("records"),
        "splits": {asset: split.as_text() for asset, split in experiment.splits.items()},
        "inputs": dataset.inputs if experiment.task.reads_other_series else [],
        "donors": experiment.donors,
        "data_hashes": experiment.data_hashes(),
        "budgets": {label: experiment.budget(label) for label in experiment.spaces},
        "plugin_code": _plugin_code(experiment),
        "objectives": config.search.objective,
        "objective_signs": experiment.signs,
        "trial_metrics": experiment.trial_metrics,
        "trial_settings": experiment.trial_settings,
        "versions": {"python": sys.version.split()[0], "gantune": __version__}
        | {name: version(name) for name in PACKAGES},
        "git_commit": _git_commit(),
    }


def _git_commit() -> str | None:
    """Of gantune itself, when it runs from a checkout."""
    checkout = Path(__file__).parent.parent
    if not (checkout / ".git").exists():
        return None
    try:
        return subprocess.check_output(
            ["git", "rev-parse", "HEAD"], cwd=checkout, text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return None
