"""What `run.json` says of a run: where it came from, and all that its results depend on."""

import subprocess
import sys
import uuid
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .. import __version__
from .experiment import Experiment
from .folder import FORMAT_VERSION
from .plugins import code_hashes

PACKAGES = ("ray", "optuna", "mlflow", "torch", "numpy", "pandas", "scipy", "arch")


def plugin_code(experiment: Experiment) -> dict[str, dict[str, str]]:
    return code_hashes({label: space.spec for label, space in experiment.spaces.items()}, experiment.metrics)


def origin() -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        "id": uuid.uuid4().hex,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": 0.0,
    }


def description(experiment: Experiment) -> dict[str, Any]:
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
        "plugin_code": plugin_code(experiment),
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
