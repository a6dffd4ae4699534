"""Starting a private Ray on this machine, or joining a cluster."""

import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_GRAFANA_HOST": "DISABLED",
    "RAY_PROMETHEUS_HOST": "DISABLED",
}
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# Ray keeps the first token that a process uses, so every private Ray of this process has the same.
PRIVATE_TOKEN = secrets.token_hex(32)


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


@contextmanager
def connected(address: str | None = None) -> Iterator[None]:
    """Use the caller's Ray if there is one, else join `address` or this job's cluster, else start our own."""
    joins = bool(address) or "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ
    private = {} if joins else LOOPBACK_ONLY | {"RAY_AUTH_TOKEN": PRIVATE_TOKEN}
    with (
        environment(QUIET | private),
        tempfile.TemporaryDirectory(prefix="gt", ignore_cleanup_errors=True) as scratch,
    ):
        import ray

        if ray.is_initialized():
            yield
            return
        quiet = {"logging_level": logging.CRITICAL, "log_to_driver": False}
        try:
            if joins:
                ray.init(address=address or "auto", **quiet)
            else:
                # Read on import, which the caller may have done first.
                ray._private.ray_constants.ENABLE_RAY_CLUSTER = False
                with environment(private_home(Path(scratch))):
                    ray.init(address="local", include_dashboard=False, _temp_dir=scratch, **quiet)
            yield
        finally:
            ray.shutdown()
