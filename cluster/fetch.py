"""Copying a run folder from a cluster's head through the Jobs API, which is all that a submitter is sure to reach."""

import json
import logging
import os
import shlex
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any

from ..errors import UserError
from .connect import QUIET, environment
from .submitted import DEFAULT_RESULTS, RESULTS_VARIABLE

DEFAULT_ADDRESS = "http://127.0.0.1:8265"
ANSWER = "gantune answers: "
SECONDS_TO_DOWNLOAD = 3600

# The head may lack gantune, so this needs only Ray. Its log folder is the one place that the API serves files from.
PACK = f"""
import json, os, pathlib, shutil, sys, uuid, filelock, ray
folder = pathlib.Path(os.environ.get("{RESULTS_VARIABLE}") or "{DEFAULT_RESULTS}", sys.argv[1]).expanduser()
if sys.argv[1].startswith("~"):
    folder = pathlib.Path(sys.argv[1]).expanduser()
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
            _download(client.get_address(), answer["node"], Path(answer["archive"]).name, out)
        finally:
            _submit(client, REMOVE, answer["archive"])


def _client(address: str) -> Any:
    from ray.exceptions import AuthenticationError
    from ray.job_submission import JobSubmissionClient

    logging.getLogger("ray").setLevel(logging.CRITICAL)
    try:
        return JobSubmissionClient(address)
    except AuthenticationError:
        raise UserError(f"{address} needs the cluster's token, in RAY_AUTH_TOKEN or ~/.ray/auth_token.") from None
    except (OSError, RuntimeError, ValueError):
        raise UserError(
            f"No Ray Jobs API answers at {address}. Give --address as you would to `ray job submit`."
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


def _download(address: str, node: str, name: str, out: Path) -> None:
    from ray.util.state import get_log
    from ray.util.state.exception import RayStateApiException

    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".fetching-", dir=out.parent) as scratch:
        archive, unpacked = Path(scratch, "run.zip"), Path(scratch, "run")
        try:
            with archive.open("wb") as file:
                file.writelines(get_log(address, node, filename=name, encoding=None, timeout=SECONDS_TO_DOWNLOAD))
            with zipfile.ZipFile(archive) as packed:
                packed.extractall(unpacked)
        except (RayStateApiException, zipfile.BadZipFile) as error:
            raise UserError(f"The download from {address} broke off ({error}). Try again.") from None
        unpacked.replace(out)
