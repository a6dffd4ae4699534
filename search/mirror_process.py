"""MLflow's side of a run lives in a process of its own, so that a slow or absent server never stalls training."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Self
from urllib.parse import quote

from ..cluster.children import same_imports
from ..errors import UserError
from .folder import RunFolder

if TYPE_CHECKING:
    from ..progress import Progress

HIDDEN = "***"
FAULT = "fault: "
SECONDS_TO_STOP, SECONDS_BETWEEN_NOTES = 2, 15
# Without the first two, one call to a server that is down blocks for minutes.
MIRROR_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
SECRET_PARTS = re.compile(
    r"(?<=://)(?!/)\S*(?=@)|(?:(?<=password=)|(?<=token=)|(?<=secret=)|(?<=pwd=))[^&;\s]+", re.IGNORECASE
)

# For each recommended model's label, the NumPy kind of each column of its forecast.
ForecastTypes = dict[str, dict[str, str]]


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


def forecast_types(folder: RunFolder, warn: Callable[[str], None]) -> ForecastTypes:
    """A logged model's signature comes from a real forecast, made here, where torch and the plug-ins are loaded."""
    from .trained import TrainedModels

    models, types = TrainedModels(folder), {}
    for asset, label in models.info["recommended"].items():
        if label not in types:
            try:
                table = models.forecast({asset: models.choose(asset, label)[asset][:1]}, models.prices([asset], None))
                types[label] = {str(name): kind.kind for name, kind in table.dtypes.items()}
            except UserError as error:
                warn(f"The model of '{asset}' is not logged to MLflow, as it cannot forecast. {error}")
    return types


class MirrorProcess:
    """Follows the journal while the block runs. It ends when its input closes, and so whenever this process does."""

    def __init__(self, folder: RunFolder, configured_uri: str | None, progress: "Progress") -> None:
        self.folder, self.uri, self.progress = folder, tracking_uri(folder, configured_uri), progress

    def __enter__(self) -> Self:
        # In a variable, since any user of the machine can read a command line.
        variables = same_imports() | {"MLFLOW_TRACKING_URI": self.uri}
        self.errors = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.mirror_main", str(self.folder.path)],
            # Ray may replace a job's working directory, and MLflow needs one. Another store's URI may be relative.
            cwd=self.folder.path if self.uri == local_uri(self.folder) else None,
            env=MIRROR_DEFAULTS | dict(os.environ) | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            bufsize=0,
        )
        self.relay = threading.Thread(target=self._relay_first_fault, daemon=True)
        self.relay.start()
        return self

    def _relay_first_fault(self) -> None:
        assert self.process.stdout
        told = False
        with self.process.stdout as lines:
            for line in lines:
                if not told and (text := line.decode(errors="replace").strip()).startswith(FAULT):
                    told = True
                    self.progress.warn(
                        f"Cannot log to MLflow at {without_credentials(self.uri)}: {text.removeprefix(FAULT)}. "
                        "The run goes on, and MLflow catches up when it can."
                    )

    def finish(self) -> None:
        """Wait until MLflow has everything, or warn that it does not."""
        assert self.process.stdin
        types = forecast_types(self.folder, self.progress.warn)
        with suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps(types).encode() + b"\n")
        while not self._ends_within(SECONDS_BETWEEN_NOTES):
            self.progress.note("The results are saved. Waiting for MLflow to catch up.")
        if code := self.process.returncode:
            self.relay.join()
            self.errors.seek(0)
            lines = self.errors.read().decode(errors="replace").strip().splitlines()
            fault = without_credentials(lines[-1]) if lines and code > 0 else f"its writer ended with code {code}"
            self.progress.warn(f"MLflow is behind: {fault}. The results are safe; the same command will catch it up.")

    def _ends_within(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode is not None

    def __exit__(self, *exception: object) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        try:
            self._ends_within(SECONDS_TO_STOP)
        finally:
            self.process.kill()
            self.process.wait()
            self.errors.close()
