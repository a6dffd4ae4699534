"""Starting a private Ray on this machine, or joining a cluster."""

import logging
import os
import secrets
import signal
import site
import socket
import tempfile
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from ..errors import UserError
from .lean import NO_STATISTICS, starting_lean
from .shipping import runtime_env_with_code
from .submitted import in_job

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_GRAFANA_HOST": "DISABLED",
    "RAY_PROMETHEUS_HOST": "DISABLED",
}
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# Tune's actors cannot use the workers that Ray starts ahead of time, which would only compete with them.
NO_SPARE_WORKERS = {"RAY_enable_worker_prestart": "0", "RAY_prestart_worker_first_driver": "0"}
# Ray puts sockets some 70 characters below its temporary folder, and their paths may have about 100.
LONGEST_TEMPORARY_PATH = 20
SECONDS_TO_ANSWER = 5
USE_A_JOB = "From another machine, use `ray job submit --working-dir . -- python -m gantune run ...`."


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def private_home(folder: Path) -> dict[str, str]:
    """Variables under which Ray does not probe cloud metadata addresses. It has no switch for that."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    return {"HOME": str(folder), "PYTHONUSERBASE": site.getuserbase()}


def check_address(address: str) -> None:
    """Ray itself would retry a wrong address for minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise UserError(
            f"--address takes `auto` or the head's HOST:PORT, such as 10.0.0.1:6379, on a machine of the cluster. "
            f"{USE_A_JOB}"
        )
    try:
        socket.create_connection((host, port), SECONDS_TO_ANSWER).close()
    except OSError as error:
        raise UserError(f"No Ray cluster answers at {address} ({error}). Check `ray status` on its head.") from None


@contextmanager
def connected(address: str | None = None, use_gpus: bool = True, worker_module: str | None = None) -> Iterator[bool]:
    """Use the caller's Ray if there is one, else join `address` or this job's cluster, else start our own.

    Yields whether the connection is the caller's, which stays open. The last two arguments apply to our own Ray.
    With `worker_module` it is a lean one, which cannot give a task or an actor a runtime environment.
    """
    with environment(QUIET), _without_chatter():
        import ray

        if ray.is_initialized():
            if ray.util.client.ray.is_connected():
                raise UserError(f"gantune cannot run through a ray:// client connection. {USE_A_JOB}")
            yield True
            return
        short = None if len(tempfile.gettempdir()) <= LONGEST_TEMPORARY_PATH or os.name != "posix" else "/tmp"
        with tempfile.TemporaryDirectory(prefix="gt", dir=short, ignore_cleanup_errors=True) as scratch:
            joins, folder = address or in_job(), Path(scratch)
            with _joined(address or "auto", folder) if joins else _private(folder, use_gpus, worker_module):
                yield False


@contextmanager
def _private(scratch: Path, use_gpus: bool, worker_module: str | None) -> Iterator[None]:
    from ray._private import ray_constants
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    variables = LOOPBACK_ONLY | NO_SPARE_WORKERS | (NO_STATISTICS if worker_module else {})
    # Ray reads the token and the switch for loopback once in a process, which may use other clusters too.
    tokens = AuthenticationTokenLoader.instance()
    try:
        with (
            environment(variables | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}),
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            _own_connection(),
        ):
            tokens.reset_cache()
            with starting_lean(worker_module) if worker_module else nullcontext(), environment(private_home(scratch)):
                _init(
                    address="local", include_dashboard=False, num_gpus=None if use_gpus else 0, _temp_dir=str(scratch)
                )
            yield
    finally:
        tokens.reset_cache()


@contextmanager
def _joined(address: str, scratch: Path) -> Iterator[None]:
    from ray._private.services import find_node_ids
    from ray.exceptions import AuthenticationError

    if not find_node_ids():
        raise UserError(f"--address needs a machine of the cluster, and no Ray runs on this one. {USE_A_JOB}")
    with _own_connection():
        try:
            _init(address=address, runtime_env=runtime_env_with_code(scratch))
        except AuthenticationError:
            raise UserError(
                f"The Ray cluster at {address} needs its token. Put it in RAY_AUTH_TOKEN or ~/.ray/auth_token."
            ) from None
        except (ConnectionError, RuntimeError) as error:
            reason = " ".join(str(error.__cause__ or error).split())[:400]
            raise UserError(f"Cannot join the Ray cluster at {address}: {reason}") from None
        yield


def _init(**options: Any) -> None:
    import ray

    with _keeping_sigterm_handler():
        try:
            ray.init(configure_logging=True, logging_level=logging.CRITICAL, log_to_driver=False, **options)
        except SystemExit:
            # While Ray starts, its own handler answers SIGTERM.
            raise KeyboardInterrupt from None


@contextmanager
def _own_connection() -> Iterator[None]:
    import ray
    from ray._private import worker

    # Whatever its logging settings, Ray prints a page for each lost worker.
    with patch.object(worker, "print_to_stdstream", lambda *message, **options: None):
        try:
            yield
        finally:
            with _keeping_sigterm_handler():
                ray.shutdown()


@contextmanager
def _keeping_sigterm_handler() -> Iterator[None]:
    """Ray replaces it on starting, with one that aborts the process, and again on shutting down."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, signal.SIG_DFL if handler is None else handler)


@contextmanager
def _without_chatter() -> Iterator[None]:
    import ray

    logger = logging.getLogger(ray.__name__)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"ray\.")
            yield
    finally:
        logger.setLevel(level)
