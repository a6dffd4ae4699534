"""A private Ray without the processes that serve a dashboard, an autoscaler, logs and runtime environments.

A run uses none of them. They take seconds to start, and the two agents outlive a killed driver by a minute.
Ray has no settings for this, which is one reason why it is pinned to a minor version.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import Mock, patch

from .children import same_imports

HOME_VARIABLE, MODULE_VARIABLE = "GANTUNE_WORKER_HOME", "GANTUNE_WORKER_MODULE"
NO_STATISTICS = {
    "RAY_enable_metrics_collection": "0",
    "RAY_event_stats": "0",
    "RAY_task_events_report_interval_ms": "0",
}
# The raylet insists on its agents, and ends if one does. This one waits for the raylet to close its input.
IDLE_AGENT = subprocess.list2cmdline([sys.executable, "-I", "-S", "-c", "open(0).read()"])
AGENT_PORTS = ("metrics-agent-port", "metrics_export_port", "dashboard_agent_listen_port", "runtime_env_agent_port")
NO_AGENTS = [
    f"--dashboard_agent_command={IDLE_AGENT}",
    f"--runtime_env_agent_command={IDLE_AGENT}",
    *(f"--{port}=-1" for port in AGENT_PORTS),
]


@contextmanager
def starting_lean(worker_module: str) -> Iterator[None]:
    """Applies to a Ray that starts in the block. Its workers import `worker_module` before their first task."""
    from ray._private import node, ray_constants, services, utils

    start_process = services.start_ray_process
    for_raylet = same_imports() | {
        "RAY_enable_pipe_based_agent_to_parent_health_check": "1",
        "RAY_preload_python_modules": f"{__package__}.worker_start",
        MODULE_VARIABLE: worker_module,
        HOME_VARIABLE: str(Path.home()),
        # Ray would set it only after the imports. Each job raises it to its share.
        "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1"),
    }

    def start_without_agents(command: list[str], kind: str, **options: Any) -> Any:
        if kind == ray_constants.PROCESS_TYPE_RAYLET:
            command, options["env_updates"] = command + NO_AGENTS, (options["env_updates"] or {}) | for_raylet
        return start_process(command, kind, **options)

    with (
        patch.object(services, "start_ray_process", start_without_agents),
        patch.multiple(node.Node, start_api_server=Mock(), start_monitor=Mock(), start_log_monitor=Mock()),
        # It finds out by importing all that the dashboard needs.
        patch.object(utils, "get_dashboard_dependency_error", lambda: None),
    ):
        yield
