"""Hyperparameter search for GAN-plus-predictor models of financial time series."""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# In a checkout the subpackages stand beside this folder, so that a submitted job runs with nothing installed.
_checkout = Path(__file__).resolve().parent.parent
if (_checkout / "search" / "tasks").is_dir():
    __path__.append(str(_checkout))

# MLflow reads these once, on import.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")

if TYPE_CHECKING:
    from .api import Run, load, plan, run
    from .errors import RunIncomplete, UserError
    from .evaluation.outcome import Outcome
    from .evaluation.registry import Undefined, register_metric
    from .inspection import describe, evaluate
    from .models.base import Model, Prediction, setting
    from .models.registry import register_model
    from .models.returns import ReturnsModel

__all__ = [
    "Model",
    "Outcome",
    "Prediction",
    "ReturnsModel",
    "Run",
    "RunIncomplete",
    "Undefined",
    "UserError",
    "describe",
    "evaluate",
    "load",
    "plan",
    "register_metric",
    "register_model",
    "run",
    "setting",
]

_HOMES = {
    "api": ("Run", "load", "plan", "run"),
    "errors": ("RunIncomplete", "UserError"),
    "evaluation.outcome": ("Outcome",),
    "evaluation.registry": ("Undefined", "register_metric"),
    "inspection": ("describe", "evaluate"),
    "models.base": ("Model", "Prediction", "setting"),
    "models.registry": ("register_model",),
    "models.returns": ("ReturnsModel",),
}


def __getattr__(name: str) -> Any:
    """Import the public names on first use, which keeps `gantune --help` instant."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{home}", __name__), name)
    raise AttributeError(f"module 'gantune' has no attribute {name!r}")
