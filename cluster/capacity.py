"""How many jobs a cluster can run at once, and what each asks for."""

import math
import time
from collections.abc import Callable
from typing import Literal, Self

from ..errors import UserError
from .autoscaling import NODE_TYPES_VARIABLE, Autoscaling, Resources, find_autoscaling

MOST_TRIALS_PER_GPU = 4
SECONDS_BETWEEN_COUNTS = 2.0


def jobs_that_fit(machine: Resources, cpus: float, gpus: float) -> int:
    by_cpu = math.floor(machine.get("CPU", 0) / cpus + 1e-9)
    # A share never spans two GPUs.
    return min(by_cpu, int(machine.get("GPU", 0)) * math.floor(1 / gpus + 1e-9)) if gpus else by_cpu


def gpu_share(machines: list[Resources], cpus: float) -> float:
    """Ray fills one GPU before the next, so too small a share would leave GPUs idle once the CPUs run out."""
    per_gpu = [fit // int(machine["GPU"]) for machine in machines if (fit := jobs_that_fit(machine, cpus, 1e-4))]
    if not per_gpu:
        return 0.0
    # Rounded down to Ray's precision, or three thirds would not fit.
    return math.floor(1e4 / max(1, min(MOST_TRIALS_PER_GPU, *per_gpu))) / 1e4


class Capacity:
    """`machines` gives the resources of each machine that is up."""

    def __init__(
        self,
        cpus: float,
        gpus: float | Literal["auto"],
        machines: Callable[[], list[Resources]],
        autoscaling: Autoscaling,
    ) -> None:
        self.machines, self.autoscaling = machines, autoscaling
        possible = machines() + [kind.resources for kind in autoscaling.types]
        self.cpus, self.gpus = cpus, gpu_share(possible, cpus) if gpus == "auto" else gpus
        self.per_trial = {"CPU": cpus} | ({"GPU": self.gpus} if self.gpus else {})
        if not any(map(self._fit, possible)):
            raise UserError(self._refusal(possible))
        self._count()

    @classmethod
    def of_cluster(cls, cpus: float, gpus: float | Literal["auto"]) -> Self:
        import ray

        def machines() -> list[Resources]:
            return [node["Resources"] for node in ray.nodes() if node["Alive"]]

        return cls(cpus, gpus, machines, find_autoscaling(ray.get_runtime_context().gcs_address))

    def slots(self) -> int:
        """How many jobs to ask for. Those that wait are the demand that an autoscaler answers."""
        if time.monotonic() - self._counted > SECONDS_BETWEEN_COUNTS:
            self._count()
        return max(1, self.up, self.at_full_size)

    def describe(self) -> str:
        share = f", each with {self.gpus:.2g} of a GPU" if self.gpus else ""
        if not self.up:
            return f"Waiting for a machine with {self._wanted()}."
        growth = f"; the cluster can grow to {self.at_full_size}" if self.at_full_size > self.up else ""
        return f"Running {self.up} {'job' if self.up == 1 else 'jobs'} at a time{share}{growth}."

    def _fit(self, machine: Resources) -> int:
        return jobs_that_fit(machine, self.cpus, self.gpus)

    def _count(self) -> None:
        machines = self.machines()
        self.up, self._counted = sum(map(self._fit, machines)), time.monotonic()
        self.at_full_size = sum(self._fit(machine) for machine in machines if "node:__internal_head__" in machine)
        room = self.autoscaling.most_workers
        for kind in sorted(self.autoscaling.types, key=lambda kind: -self._fit(kind.resources)):
            self.at_full_size += min(room, kind.most) * self._fit(kind.resources)
            room -= min(room, kind.most)

    def _wanted(self) -> str:
        return " and ".join(f"{amount:g} {kind}" for kind, amount in self.per_trial.items())

    def _refusal(self, machines: list[Resources]) -> str:
        most = " and ".join(f"{max(each.get(kind, 0) for each in machines):g} {kind}" for kind in self.per_trial)
        return (
            f"No machine has the {self._wanted()} that a trial asks for; the most is {most}. "
            "Lower resources.cpus_per_trial or resources.gpus_per_trial. "
            f"If an autoscaler can add such machines, describe them in {NODE_TYPES_VARIABLE}."
        )
