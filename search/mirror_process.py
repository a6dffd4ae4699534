"""MLflow's side of a run lives in a process of its own, so that a slow or absent server never stalls training."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from types import TracebackType
from typing import Self
from urllib.parse import quote

from .folder import RunFolder

FINISH = b"finish\n"
HIDDEN = "***"
# Without these, one call to a server that is down blocks for minutes.
BOUNDED_CALLS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
SECRET_PARTS = re.compile(
    r"(?<=://)[^\s]*(?=@)|(?:(?<=password=)|(?<=token=)|(?<=secret=)|(?<=pwd=))[^&;\s]+", re.IGNORECASE
)


def without_credentials(text: str | None) -> str | None:
    return text and SECRET_PARTS.sub(HIDDEN, text)


def local_uri(folder: RunFolder) -> str:
    return f"sqlite:///{quote(folder.path.joinpath('mlflow.db').as_posix(), safe='/:')}"


def tracking_uri(folder: RunFolder, configured: str | None) -> str:
    """A stored config has lost its credentials: the usual MLflow variables must then supply them."""
    from_environment = os.environ.get("MLFLOW_TRACKING_URI")
    if configured and without_credentials(from_environment) != configured:
        return configured.replace(f"://{HIDDEN}@", "://")
    return from_environment or local_uri(folder)


class MirrorProcess:
    """Follows the journal while the block runs. If this process dies, that one ends too."""

    def __init__(self, folder: RunFolder, configured_uri: str | None) -> None:
        self.folder, self.uri = folder, tracking_uri(folder, configured_uri)

    def __enter__(self) -> Self:
        variables = {
            "MLFLOW_TRACKING_URI": self.uri,
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        }
        self.errors = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.mirror", str(self.folder.path)],
            env=BOUNDED_CALLS | dict(os.environ) | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self.errors,
            cwd=Path.cwd(),
        )
        return self

    def finish(self) -> str | None:
        """Wait until MLflow has everything. Returns what went wrong, if it does not."""
        self.process.communicate(FINISH)
        if self.process.returncode == 0:
            return None
        self.errors.seek(0)
        lines = self.errors.read().decode(errors="replace").strip().splitlines()
        return without_credentials(lines[-1] if lines else f"exit code {self.process.returncode}")

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.process.kill()
        self.process.communicate()
        self.errors.close()
