"""The machines that a cluster's autoscaler could start. Ray's API tells only of those that are up."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import yaml

from ..errors import UserError

NODE_TYPES_VARIABLE = "GANTUNE_NODE_TYPES"
CONFIG_OPTION = "--autoscaling-config="

Resources = dict[str, float]


@dataclass(frozen=True)
class WorkerType:
    resources: Resources
    most: int


@dataclass(frozen=True)
class Autoscaling:
    types: list[WorkerType]
    most_workers: int

    @classmethod
    def from_launch_file(cls, config: dict[str, Any]) -> "Autoscaling":
        kinds = config.get("available_node_types") or {}
        overall, types = config.get("max_workers"), []
        for name, kind in kinds.items():
            most = int(kind.get("max_workers", 0 if name == config.get("head_node_type") else overall))
            resources = {key: float(amount) for key, amount in (kind.get("resources") or {}).items()}
            if most:
                types.append(WorkerType(resources, most))
        return cls(types, sum(kind.most for kind in types) if overall is None else int(overall))


def find_autoscaling(gcs_address: str) -> Autoscaling:
    """From the variable if it is set, else from the launch file of an autoscaler on this machine."""
    if text := os.environ.get(NODE_TYPES_VARIABLE):
        try:
            return Autoscaling.from_launch_file({"available_node_types": yaml.safe_load(text)})
        except (yaml.YAMLError, AttributeError, TypeError, ValueError):
            raise UserError(
                f"{NODE_TYPES_VARIABLE} cannot be read. Write it like "
                "{gpu: {resources: {CPU: 4, GPU: 1}, max_workers: 8}}."
            ) from None
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        paths = [word.removeprefix(CONFIG_OPTION) for word in words if word.startswith(CONFIG_OPTION)]
        if paths and f"--gcs-address={gcs_address}" in words:
            try:
                path = Path(process.cwd(), Path(paths[0]).expanduser())
                return Autoscaling.from_launch_file(yaml.safe_load(path.read_bytes()))
            except (OSError, psutil.Error):
                break
    return Autoscaling([], 0)
