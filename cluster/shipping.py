"""Sending gantune's own code to a cluster, so that workers run the driver's version and need only its libraries."""

import shutil
from importlib import import_module
from pathlib import Path
from typing import Any

from .submitted import job_runtime_env

PACKAGE = Path(import_module("..", __package__).__path__[0])
SUBPACKAGES = ("cluster", "configs", "data", "evaluation", "models", "search")


def runtime_env_with_code(scratch: Path) -> dict[str, Any]:
    given = job_runtime_env()
    # Ray refuses a key that the job also set.
    if given.get("py_modules") or (given.get("working_dir") and PACKAGE.parent == Path.cwd().resolve()):
        return {}
    copy, caches = scratch / "gantune", shutil.ignore_patterns("__pycache__")
    shutil.copytree(PACKAGE, copy, ignore=caches)
    for name in SUBPACKAGES:
        # In a checkout they stand beside the package.
        if not (copy / name).is_dir():
            shutil.copytree(PACKAGE.parent / name, copy / name, ignore=caches)
    return {"py_modules": [str(copy)]}
