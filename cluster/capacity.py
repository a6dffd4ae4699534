"""How many trials a cluster can run at once, and what each asks for."""

import time
from typing import Literal

import ray

from ..errors import UserError

TRIALS_PER_GPU = 4
SECONDS_BETWEEN_COUNTS = 2.0


class Capacity:
    def __init__(self, cpus: float, gpus: float | Literal["auto"]) -> None:
        if gpus == "auto":
            gpus = 1 / TRIALS_PER_GPU if ray.cluster_resources().get("GPU") else 0.0
        self.per_trial = {"CPU": cpus} | ({"GPU": gpus} if gpus else {})
        self._slots, self._counted = self._count(), time.monotonic()
        if not self._slots:
            raise UserError(
                f"No machine has the {cpus:g} CPUs and {gpus:g} GPUs that a trial asks for. "
                "Lower resources.cpus_per_trial or resources.gpus_per_trial."
            )

    def slots(self) -> int:
        if time.monotonic() - self._counted > SECONDS_BETWEEN_COUNTS:
            self._slots, self._counted = self._count(), time.monotonic()
        return max(1, self._slots)

    def _count(self) -> int:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        return sum(min(int(node.get(kind, 0) / need + 1e-9) for kind, need in self.per_trial.items()) for node in nodes)
