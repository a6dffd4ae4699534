import pytest

from gantune import UserError
from gantune.cluster import capacity as counting
from gantune.cluster.autoscaling import NODE_TYPES_VARIABLE, Autoscaling, WorkerType, find_autoscaling
from gantune.cluster.capacity import Capacity

FIXED = Autoscaling([], 0)


@pytest.mark.parametrize(
    ("machines", "cpus", "gpus", "share", "slots"),
    [
        ([{"CPU": 8}, {"CPU": 3}], 2, "auto", 0, 5),
        ([{"CPU": 4}, {"CPU": 16, "GPU": 2}], 1, "auto", 0.25, 8),
        ([{"CPU": 4, "GPU": 2}], 1, "auto", 0.5, 4),
        ([{"CPU": 3, "GPU": 1}], 1, "auto", 0.3333, 3),
        ([{"CPU": 2, "GPU": 8}], 1, "auto", 1, 2),
        ([{"CPU": 8}, {"CPU": 2, "GPU": 1}], 4, "auto", 0, 2),
        ([{"CPU": 16, "GPU": 2}], 1, 0.4, 0.4, 4),
        ([{"CPU": 16, "GPU": 2}], 1, 0, 0, 16),
        ([{"CPU": 1}], 0.1, 0, 0, 10),
    ],
)
def test_slots_and_the_share_of_a_gpu(machines, cpus, gpus, share, slots):
    capacity = Capacity(cpus, gpus, lambda: machines, FIXED)
    assert (capacity.per_trial.get("GPU", 0), capacity.slots()) == (share, slots)


@pytest.mark.parametrize(("cpus", "gpus"), [(9, "auto"), (1, 0.5)])
def test_a_request_that_no_machine_can_ever_meet_is_refused(cpus, gpus):
    with pytest.raises(UserError, match=r"No machine has .* the most is 8 CPU"):
        Capacity(cpus, gpus, lambda: [{"CPU": 4}], Autoscaling([WorkerType({"CPU": 8}, 5)], 5))


def test_demand_is_the_most_that_the_autoscaler_may_start():
    types = [WorkerType({"CPU": 2, "GPU": 1}, 10), WorkerType({"CPU": 8, "GPU": 4}, 2), WorkerType({"CPU": 64}, 10)]
    capacity = Capacity(1, "auto", lambda: [{"CPU": 4, "node:__internal_head__": 1}], Autoscaling(types, 3))
    assert capacity.slots() == 2 * 8 + 2
    assert capacity.describe() == "Waiting for a machine with 1 CPU and 0.5 GPU."


def test_slots_follow_machines_that_come_and_go(monkeypatch):
    monkeypatch.setattr(counting, "SECONDS_BETWEEN_COUNTS", -1)
    machines = [{"CPU": 2}]
    capacity = Capacity(1, "auto", lambda: machines, FIXED)
    machines.append({"CPU": 3})
    assert capacity.slots() == 5
    machines.clear()
    assert (capacity.slots(), capacity.up) == (1, 0)


def test_node_types_can_be_described_in_a_variable(monkeypatch):
    monkeypatch.setenv(NODE_TYPES_VARIABLE, "{gpu: {resources: {CPU: 4, GPU: 1}, max_workers: 8}}")
    assert find_autoscaling("") == Autoscaling([WorkerType({"CPU": 4, "GPU": 1}, 8)], 8)
    for wrong in ("8", "{gpu: {resources: {CPU: 4}}}", "{"):
        monkeypatch.setenv(NODE_TYPES_VARIABLE, wrong)
        with pytest.raises(UserError, match="cannot be read"):
            find_autoscaling("")
