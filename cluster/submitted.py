"""Running inside `ray job submit`, where the working directory is a cache that Ray may empty."""

import json
import os
from pathlib import Path
from typing import Any

from ..errors import UserError

JOB_VARIABLE = "RAY_JOB_CONFIG_JSON_ENV_VAR"
RESULTS_VARIABLE, DEFAULT_RESULTS = "GANTUNE_RESULTS", "~/gantune-results"


def in_job() -> bool:
    return JOB_VARIABLE in os.environ


def job_runtime_env() -> dict[str, Any]:
    return json.loads(os.environ.get(JOB_VARIABLE, "{}")).get("runtime_env") or {}


def results_root() -> Path:
    """What a relative run folder is relative to. In a job, that is a place that outlives the job."""
    if in_job():
        return Path(os.environ.get(RESULTS_VARIABLE) or DEFAULT_RESULTS).expanduser().resolve()
    return Path.cwd()


def check_data_arrived(source: str | None) -> None:
    """`source` is a built-in name or an absolute path."""
    if in_job() and source and Path(source).is_absolute() and not Path(source).exists():
        raise UserError(
            f"{source} is not on the cluster. A job gets the files under --working-dir, but for those that git "
            "ignores. Move the data there, or copy it to the head and give its path on the head."
        )
