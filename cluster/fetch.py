"""Copying a run folder from a cluster's head through the Jobs API, which is all that a submitter is sure to reach."""

import json
import logging
import os
import shlex
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import requests

from ..errors import UserError
from .connect import QUIET, SECONDS_TO_ANSWER, environment
from .submitted import DEFAULT_RESULTS, RESULTS_VARIABLE

DEFAULT_ADDRESS = "http://127.0.0.1:8265"
ANSWER = "gantune answers: "
SECONDS_TO_DOWNLOAD = 3600

# The head may lack gantune, so this needs only Ray. Its log folder is the one place that the API serves files from.
PACK = f"""
import json, os, pathlib, shutil, sys, uuid, filelock, ray
root = pathlib.Path(os.environ.get("{RESULTS_VARIABLE}") or "{DEFAULT_RESULTS}").expanduser()
folder = root / pathlib.Path(sys.argv[1]).expanduser()
answer = dict(folder=str(folder), found=(folder / "run.json").is_file())
if answer["found"]:
    try:
        with filelock.FileLock(folder / ".lock", timeout=1):
            head = ray.init().address_info
            base = pathlib.Path(head["session_dir"], "logs", "gantune-" + uuid.uuid4().hex)
            answer.update(archive=shutil.make_archive(str(base), "zip", folder), node=head["node_id"])
    except filelock.Timeout:
        pass
print("{ANSWER}" + json.dumps(answer))
"""
REMOVE = "import os, sys; os.remove(sys.argv[1])"


def fetch(remote: str, out: Path, address: str | None = None) -> None:
    """`remote` is the run folder as the job named it. `out` must be new or empty."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out} is there already. Choose a new or empty --out.")
    given = address or os.environ.get("RAY_API_SERVER_ADDRESS") or os.environ.get("RAY_ADDRESS") or DEFAULT_ADDRESS
    # The variable outranks the client's own argument.
    with environment(QUIET | {"RAY_API_SERVER_ADDRESS": given}):
        client = _client(given)
        answer = _pack(client, remote)
        try:
            _download(client, answer["node"], Path(answer["archive"]).name, out)
        finally:
            # A connection that broke has been reported.
            with suppress(OSError, RuntimeError):
                _submit(client, REMOVE, answer["archive"])


def _client(address: str) -> Any:
    from ray.exceptions import AuthenticationError
    from ray.job_submission import JobSubmissionClient

    logging.getLogger("ray").setLevel(logging.CRITICAL)
    try:
        # Ray's client would ask for a token even where nothing answers.
        requests.get(f"{address.rstrip('/')}/api/version", timeout=SECONDS_TO_ANSWER)
        return JobSubmissionClient(address)
    except AuthenticationError:
        raise UserError(f"{address} needs the cluster's token, in RAY_AUTH_TOKEN or ~/.ray/auth_token.") from None
    except (OSError, RuntimeError, ValueError):
        raise UserError(
            f"No Ray Jobs API answers at {address}. Give --address its URL, such as {DEFAULT_ADDRESS}, "
            "with `ray dashboard` or `kubectl port-forward` running."
        ) from None


def _submit(client: Any, code: str, argument: str) -> str:
    return client.submit_job(entrypoint=shlex.join(["python", "-c", code, argument]))


def _pack(client: Any, remote: str) -> dict[str, Any]:
    job = _submit(client, PACK, remote)
    while not client.get_job_status(job).is_terminal():
        time.sleep(0.3)
    lines = client.get_job_logs(job).splitlines()
    client.delete_job(job)
    answers = [json.loads(line.removeprefix(ANSWER)) for line in lines if line.startswith(ANSWER)]
    if not answers:
        raise UserError(f"The head could not pack {remote}: {lines[-1] if lines else 'its job left no log'}")
    answer = answers[-1]
    if not answer["found"]:
        raise UserError(f"The head has no run at {answer['folder']}. The job's log gives the folder.")
    if "archive" not in answer:
        raise UserError(f"The run in {answer['folder']} is still going. Wait for it, or end it with `ray job stop`.")
    return answer


def _download(client: Any, node: str, name: str, out: Path) -> None:
    """Ray's own `get_log` would need to reach the head's other ports too."""
    url = f"{client.get_address()}/api/v0/logs/file"
    query = {"node_id": node, "filename": name, "lines": "-1", "timeout": str(SECONDS_TO_DOWNLOAD)}
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".fetching-", dir=out.parent) as scratch:
        archive, unpacked = Path(scratch, "run.zip"), Path(scratch, "run")
        try:
            with requests.get(url, query, headers=client._headers, stream=True, timeout=60) as answer:
                answer.raise_for_status()
                with archive.open("wb") as file:
                    file.writelines(answer.iter_content(2**20))
            with zipfile.ZipFile(archive) as packed:
                packed.extractall(unpacked)
        except (requests.RequestException, zipfile.BadZipFile) as error:
            raise UserError(f"The download from {client.get_address()} broke off ({error}). Try again.") from None
        unpacked.replace(out)
