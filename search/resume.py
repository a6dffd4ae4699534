"""Starting a run in a folder, or checking that a stored run can go on under this config."""

from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from ..errors import UserError, listing, unknown
from ..files import write_text
from .config import Config
from .description import description, origin, plugin_code
from .experiment import Experiment
from .folder import RunFolder
from .mirror_process import without_credentials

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
        others = [path.name for path in folder.path.iterdir() if path.name[0] != "."]
        if others:
            raise UserError(f"{folder.path} holds other files ({listing(others[:3])}). Choose a new or empty --out.")


def begin(folder: RunFolder, experiment: Experiment, redo: Sequence[str] = (), **facts: Any) -> None:
    """Write what describes the run. Nothing stored is touched unless every check passes."""
    # A run that stopped before its first result binds nothing.
    stored = folder.read_info() if folder.journal.records else {}
    before = folder.read_config() if stored else experiment.config
    for label in redo:
        if label not in (known := [*before.models, *stored.get("redo", ()), *experiment.spaces, *experiment.baselines]):
            raise unknown("model after --redo:", label, dict.fromkeys(known))
    afresh, rescore = list(redo), False
    if stored:
        if stored.get("refit_of") != facts.get("refit_of") or (
            "refit_of" in facts and stored["data_hashes"] != experiment.data_hashes()
        ):
            raise UserError(f"{folder.path} holds another run. Choose another --out.")
        if change := next(_changes(stored, before, experiment, redo), None):
            raise UserError(f"{folder.path} holds results that this config would make wrong: {change}")
        experiment.donors = stored["donors"]
        experiment.config.final.seeds = max(experiment.config.final.seeds, before.final.seeds)
        rescore = stored["plugin_code"]["metrics"] != plugin_code(experiment)["metrics"]
        if stored["state"] == "running":
            # The same command resumes, even with its --redo.
            begun = [
                label for label in stored.get("redo", ()) if not any(_model_changes(stored, before, experiment, label))
            ]
            afresh = [label for label in redo if label not in begun]
    running = {"state": "running", "recommended": {}}
    info = origin() | stored | description(experiment) | facts | running | {"redo": list(redo)}
    # Old results go before the new description comes, so that a crash between leaves none under the wrong one.
    folder.write_info(stored | running | {"redo": []} if stored else info)
    folder.remove_reports()
    _discard(folder, afresh, rescore)
    config = experiment.config.as_dict()
    config["tracking"]["uri"] = without_credentials(config["tracking"]["uri"])
    write_text(folder.path / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
    folder.write_parquet(folder.path / "data.parquet", experiment.dataset.prices, index=True)
    folder.write_info(info)


def _discard(folder: RunFolder, labels: Sequence[str], finals: bool) -> None:
    """Forget these models' results, any failed shared fit that may be why they are redone, and fits that are lost."""

    def keep(record: dict[str, Any]) -> bool:
        if record["kind"] == "fit":
            return not labels if record["state"] == "failed" else folder.weights_path(record).exists()
        return record["model"] not in labels and not (finals and record["kind"] == "final")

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
    code = plugin_code(experiment)
    for name, digest in stored["plugin_code"]["metrics"].items():
        if name in stored["trial_metrics"] and code["metrics"].get(name) != digest:
            yield f"the plug-in code of the metric `{name}` has changed. {afresh}"
    for label in before.models:
        if label not in redo:
            yield from _model_changes(stored, before, experiment, label)


def _model_changes(stored: dict[str, Any], before: Config, experiment: Experiment, label: str) -> Iterator[str]:
    if label in experiment.baselines or label not in before.models:
        return
    if label not in experiment.spaces:
        yield f"the model `{label}` is no longer in it. Put it back, or delete its results with --redo {label}."
        return
    if stored["plugin_code"]["models"].get(label) != plugin_code(experiment)["models"].get(label):
        yield f"the plug-in code of `{label}` has changed. Start it afresh with --redo {label}."
    old, new = experiment.spaces[label].spec.cls.when_absent | before.models[label], experiment.config.models[label]
    for name, was in old.items():
        if was != (now := new.get(name)):
            yield f"`models.{label}.{name}` was {was} and is now {now}. Set it back, or start anew with --redo {label}."


def _at(config: dict[str, Any], key: str) -> Any:
    for name in key.split("."):
        config = config[name]
    return config
