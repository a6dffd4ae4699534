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
    from .inspection import describe, evaluate

__all__ = ["Run", "RunIncomplete", "UserError", "describe", "evaluate", "load", "plan", "run"]

_HOMES = {
    "Run": "api",
    "RunIncomplete": "errors",
    "UserError": "errors",
    "describe": "inspection",
    "evaluate": "inspection",
    "load": "api",
    "plan": "api",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    """Import the public names on first use, which keeps `gantune --help` instant."""
    if name not in _HOMES:
        raise AttributeError(f"module 'gantune' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
