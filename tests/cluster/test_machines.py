"""Runs on several machines, with faked GPUs. The workers can read neither the driver's files nor the checkout."""

import json
import shutil
from pathlib import Path

import pytest
from machines import HEAD_IP, Cluster, pull_the_plug
from processes import GANTUNE, Desk, alive, journal, toy_project, wait_for

import gantune
from gantune.cluster.shipping import SUBPACKAGES

pytestmark = pytest.mark.slow

SOURCES = [Path(__file__).parents[2] / name for name in ("gantune", *SUBPACKAGES)]
ONE_GPU = ["--num-cpus=1", "--num-gpus=1"]


def finish(command, code=0):
    with command:
        assert command.wait() == code, command.output
        return command.output


def test_a_submitted_job_is_stopped_resumed_through_a_lost_machine_and_fetched(tmp_path):
    desk, project = Desk(tmp_path / "desk"), tmp_path / "project"
    toy_project(project, desk, trials=8)
    for source in SOURCES:
        shutil.copytree(source, project / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    hidden = [project, *SOURCES]

    with Cluster() as cluster:
        cluster.start_head("--dashboard-host=127.0.0.1")
        doomed, doomed_address = cluster.start_worker(*ONE_GPU, hidden=hidden)
        cluster.await_ray(doomed)
        results = cluster.home / "gantune-results/runs/toy"

        desk.allow(2)
        submit = ["ray", "job", "submit", "--submission-id=first", "--working-dir", ".", "--"]
        with cluster.as_client([*submit, "python", "-m", "gantune", "run", "toy.yaml"], project) as job:
            wait_for(lambda: len(desk.visits) == 3, job)
            driver = [each for each in cluster.head.family() if alive(each) and "gantune" in each.cmdline()]
            finish(cluster.as_client(["ray", "job", "stop", "first"], project))
            job.wait()
            assert f"gantune fetch {results}\n" in job.output
            assert "Running 1 job at a time, each with 1 of a GPU." in job.output
            assert f"Stopped. Finished work is saved in {results}; the same command resumes." in job.output
        assert driver and not any(map(alive, driver))
        before = journal(results, "trial")
        assert len(before) == 2

        # Outside the project, so that only joining can bring the workers the code.
        resume = [*GANTUNE, "run", project / "toy.yaml", "--out", results, "--address", f"{HEAD_IP}:6379"]
        with cluster.on_head(resume, tmp_path) as joined:
            desk.allow_more(1, joined)
            _, newcomer_address = cluster.start_worker(*ONE_GPU, hidden=hidden)
            wait_for(lambda: newcomer_address in {visit["machine"] for visit in desk.visits}, joined)
            pull_the_plug(doomed)
            desk.allow()
            assert joined.wait() == 0, joined.output
            assert "Running 2 jobs at a time" in joined.output and "Traceback" not in joined.output

        finish(cluster.as_client([*GANTUNE, "fetch", "runs/toy"], tmp_path))

    fetched = gantune.load(tmp_path / "runs/toy")
    assert journal(fetched.folder, "trial")[:2] == before
    assert list(fetched.trials["trial"]) == list(range(8))
    assert set(fetched.trials["state"]) == set(fetched.results["state"]) == {"complete"}
    assert list(fetched.forecast(model="garch")["asset"]) == ["A"]
    assert {visit["machine"] for visit in desk.visits} == {doomed_address, newcomer_address}
    assert {visit["gpus"] for visit in desk.visits} == {"0"}
    assert all("runtime_resources" in visit["code"] for visit in desk.visits)


def test_a_run_asks_an_autoscaler_for_gpus_when_none_is_up(tmp_path):
    desk = Desk(tmp_path / "desk")
    toy_project(tmp_path, desk)
    head_id = "f" * 51 + "00000"
    launch_file = {
        "cluster_name": "fake",
        "max_workers": 1,
        "provider": {
            "type": "external",
            "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
            "gcs_address": f"{HEAD_IP}:6379",
            "head_node_id": head_id,
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
        },
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
            "gpu": {"resources": {"CPU": 2, "GPU": 1}, "node_config": {}, "min_workers": 0, "max_workers": 1},
        },
        "auth": {},
        "idle_timeout_minutes": 5,
        "upscaling_speed": 1,
    }
    commands = ["setup", "head_setup", "worker_setup", "head_start_ray", "worker_start_ray", "initialization"]
    launch_file |= {f"{name}_commands": [] for name in commands} | {"file_mounts": {}, "cluster_synced_files": []}
    (tmp_path / "launch.yaml").write_text(json.dumps(launch_file))
    autoscaler = {
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "1",
        "RAY_CLOUD_INSTANCE_ID": head_id,
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
    }
    with Cluster() as cluster:
        cluster.start_head("--include-dashboard=false", f"--autoscaling-config={tmp_path}/launch.yaml", env=autoscaler)
        with cluster.on_head([*GANTUNE, "run", "toy.yaml", "--address", "auto"], tmp_path) as run:
            desk.allow_more(0, cluster.head, run)
            wait_for(lambda: len(desk.visits) == 2, run)
            desk.allow()
            assert run.wait() == 0, run.output
            assert "Waiting for a machine with 1 CPU and 0.5 GPU." in run.output
    assert {visit["gpus"] for visit in desk.visits} == {"0"}
    assert len({visit["pid"] for visit in desk.visits}) == 2
